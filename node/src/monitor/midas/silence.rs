//! The alarm that MIDAS raises by itself when this process has crashed, hangs or is cut off.
//!
//! It is a periodic alarm whose time of the last check is cleared every round. MIDAS then starts the period anew by
//! its own clock, so the two clocks need not agree.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::client::Client;

const ALARM: &str = "/Alarms/Alarms/Thresher silent";
const MESSAGE: &str = "silent: thresher has failed or cannot reach MIDAS";
/// MIDAS looks every 11 s, and raises the alarm at its second look.
const PERIOD_SECONDS: u64 = 10;

// From midas.h.
const AT_PERIODIC: u64 = 4;
const TID_DWORD: u64 = 6;
const TID_INT: u64 = 7;
const TID_BOOL: u64 = 8;
const TID_STRING: u64 = 12;
/// An alarm's keys in their order, each with its type and the length of a string.
const KEYS: [(&str, u64, usize); 10] = [
    ("Active", TID_BOOL, 0),
    ("Triggered", TID_INT, 0),
    ("Type", TID_INT, 0),
    ("Check interval", TID_INT, 0),
    ("Checked last", TID_DWORD, 0),
    ("Time triggered first", TID_STRING, 32),
    ("Time triggered last", TID_STRING, 32),
    ("Condition", TID_STRING, 256),
    ("Alarm Class", TID_STRING, 32),
    ("Alarm Message", TID_STRING, 80),
];

/// A process that is stopped on purpose leaves it switched off. What the crew has set in an existing one stays.
pub(super) fn postpone(client: &mut Client, is_last: bool) -> Result<()> {
    if client.call("db_get_values", json!({ "paths": [path("Type")] }))?["data"][0] != AT_PERIODIC {
        let keys = KEYS
            .map(|(key, kind, length)| json!({ "path": path(key), "type": kind, "string_length": length }));
        client.call("db_create", json!(keys))?;
        // The type comes last, as the sign that all is set.
        let values = [json!(true), json!("Alarm"), json!(MESSAGE), json!(AT_PERIODIC)];
        set(client, ["Active", "Alarm Class", "Alarm Message", "Type"], values)?;
    }
    set(
        client,
        ["Checked last", "Check interval"],
        [0, if is_last { 0 } else { PERIOD_SECONDS }].map(Value::from),
    )
}

fn set<const N: usize>(client: &mut Client, keys: [&str; N], values: [Value; N]) -> Result<()> {
    ensure!(client.paste(&keys.map(path), &values)?, "{ALARM} cannot be written");
    Ok(())
}

fn path(key: &str) -> String {
    format!("{ALARM}/{key}")
}
