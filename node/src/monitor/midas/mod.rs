//! Shows the monitor's figures, problems and runs in MIDAS, where the shift crew looks.
//!
//! Once a second it makes MIDAS agree with the monitor, whatever MIDAS holds by then. So a server that was slow,
//! absent or restarted is caught up by the next round that succeeds.

mod client;
mod silence;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use crossbeam_channel::RecvTimeoutError;
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::run_control::RunState;
use super::watch::{Monitor, unix_seconds};
use crate::problem::{Problem, Severity, Symptom};
pub(super) use client::Client;
use client::SUCCESS;

const ROUND: Duration = Duration::from_secs(1);
/// How long the end of the process waits for the last round.
const LAST_ROUND_TIMEOUT: Duration = Duration::from_secs(2);
const VARIABLES: &str = "/Equipment/Thresher/Variables";
/// Every alarm whose name begins so is ours to reset.
const ALARM_PREFIX: &str = "Thresher ";

// From midas.h.
const STATE_RUNNING: u64 = 3;
const TID_DOUBLE: u64 = 10;
const AT_INTERNAL: u64 = 1;
const MT_ERROR: u64 = 1;
const MT_INFO: u64 = 2;
const MAX_NAME_BYTES: usize = 31;
const MAX_ALARM_BYTES: usize = 79;
/// Of 255, where MIDAS puts some words of its own first.
const MAX_MESSAGE_BYTES: usize = 210;

pub(super) fn start(client: Client, monitor: Arc<Monitor>) -> Result<()> {
    let ((ask_for_end, end), (finish, finished)) =
        (crossbeam_channel::bounded(1), crossbeam_channel::bounded(1));
    monitor.before_concluding(move || {
        let _ = ask_for_end.send(());
        if finished.recv_timeout(LAST_ROUND_TIMEOUT) != Ok(true) {
            log::warn!("MIDAS lacks the last totals");
        }
    });
    let mut midas = Midas { client, monitor, logged: BTreeSet::new() };
    thread::Builder::new().name("monitor-midas".into()).spawn(move || {
        loop {
            let state =
                midas.round(false).unwrap_or_else(|error| RunState::Unreachable(format!("{error:#}")));
            midas.monitor.set_run_state(state);
            if end.recv_timeout(ROUND) != Err(RecvTimeoutError::Timeout) {
                break;
            }
        }
        let _ = finish.send(midas.round(true).is_ok());
    })?;
    Ok(())
}

struct Midas {
    client: Client,
    monitor: Arc<Monitor>,
    /// The problems that its log has: the alarm's name, and the bits of the time at which it began.
    logged: BTreeSet<(String, u64)>,
}

impl Midas {
    fn round(&mut self, is_last: bool) -> Result<RunState> {
        let problems = self.monitor.health().problems();
        let open = Vec::from_iter(problems.iter().filter(|it| it.ended.is_none()).map(|it| &it.symptom));
        self.write_variables(&open, is_last)?;
        silence::postpone(&mut self.client, is_last)?;
        self.set_alarms(&open)?;
        self.log_problems(&problems)?;
        while let Some(ending) = self.monitor.status.run_endings.oldest() {
            self.log(MT_INFO, &ending)?;
            self.monitor.status.run_endings.remove(&ending);
        }
        let answer = self
            .client
            .call("db_get_values", json!({ "paths": ["/Runinfo/State", "/Runinfo/Run number"] }))?;
        let [state, run] = [0, 1].map(|place| answer["data"][place].as_u64());
        let (state, run) = state.zip(run).context("it has no /Runinfo")?;
        Ok(if state == STATE_RUNNING { RunState::Running(run as u32) } else { RunState::Stopped })
    }

    fn write_variables(&mut self, open: &[&Symptom], is_last: bool) -> Result<()> {
        let [frames, kept_frames, bytes] =
            if is_last { [0.0; 3] } else { self.monitor.health().flow.rates() };
        let status = self.monitor.status.snapshot();
        let totals = &status.process_totals.totals;
        let worst = open.iter().map(|symptom| symptom.severity.level()).max().unwrap_or(0);
        let variables = [
            ("health", if is_last { -1.0 } else { worst.into() }),
            ("problems", open.len() as f64),
            ("run", status.run.map_or(-1.0, f64::from)),
            ("frames_per_second", frames),
            ("kept_frames_per_second", kept_frames),
            ("bytes_per_second", bytes),
            ("frames", totals.frames as f64),
            ("kept_frames", totals.kept_frames() as f64),
            ("dropped", totals.dropped as f64),
            ("damaged_frames", totals.damaged_frames() as f64),
            ("bytes", totals.bytes as f64),
            ("kept_bytes", totals.kept_bytes as f64),
            ("chunks", totals.chunks as f64),
            ("damaged_chunks", totals.damaged_chunks as f64),
            ("lost_chunks", totals.lost_chunks as f64),
            ("unix_seconds", unix_seconds().round()),
        ];
        let paths = variables.map(|(name, _)| format!("{VARIABLES}/{name}"));
        let values = variables.map(|(_, value)| Value::from(value));
        if !self.client.paste(&paths, &values)? {
            let keys = paths.each_ref().map(|path| json!({ "path": path, "type": TID_DOUBLE }));
            self.client.call("db_create", json!(keys))?;
            ensure!(self.client.paste(&paths, &values)?, "{VARIABLES} cannot be written");
        }
        Ok(())
    }

    fn set_alarms(&mut self, open: &[&Symptom]) -> Result<()> {
        let mut due = BTreeMap::from_iter(open.iter().map(|&symptom| (alarm_name(symptom), symptom)));
        let answer = self.client.call("get_alarms", json!({}))?;
        let raised = answer["alarms"].as_object().into_iter().flat_map(|alarms| alarms.keys());
        let over = Vec::from_iter(
            raised.filter(|name| name.starts_with(ALARM_PREFIX) && due.remove(*name).is_none()),
        );
        if !over.is_empty() {
            self.client.call("al_reset_alarm", json!({ "alarms": over }))?;
        }
        for (name, symptom) in due {
            let class = if symptom.severity == Severity::Critical { "Alarm" } else { "Warning" };
            let message = plain(&format!("{}: {}", symptom.kind, describe(symptom)), MAX_ALARM_BYTES);
            let alarm = json!({ "name": name, "message": message, "class": class, "condition": name, "type": AT_INTERNAL });
            let status = &self.client.call("al_trigger_alarm", alarm)?["status"];
            ensure!(*status == SUCCESS, "it answers the alarm {name} with the status {status}");
        }
        Ok(())
    }

    /// An alarm has no room for the advice. Those that came and went while the server was away are logged too.
    fn log_problems(&mut self, problems: &[Problem]) -> Result<()> {
        let key = |problem: &Problem| (alarm_name(&problem.symptom), problem.began.unix_seconds.to_bits());
        for problem in problems.iter().rev() {
            if !self.logged.contains(&key(problem)) {
                let (symptom, tense) = (&problem.symptom, problem.ended.map_or("", |_| ", which has ended"));
                let kind = if symptom.severity == Severity::Info { MT_INFO } else { MT_ERROR };
                self.log(kind, &format!("problem {}{tense}: {}", symptom.kind, describe(symptom)))?;
                self.log(MT_INFO, &format!("advice on {}: {}", symptom.kind, symptom.advice))?;
                self.logged.insert(key(problem));
            }
        }
        self.logged = problems.iter().map(key).collect();
        Ok(())
    }

    fn log(&mut self, kind: u64, text: &str) -> Result<()> {
        let message = plain(&format!("thresher: {text}"), MAX_MESSAGE_BYTES);
        self.client.call("cm_msg1", json!({ "user": "thresher", "type": kind, "message": message })).map(drop)
    }
}

fn describe(Symptom { text, node, .. }: &Symptom) -> String {
    node.as_ref().map_or(text.clone(), |node| format!("{text}, on {node}"))
}

/// Such as `Thresher dead_region 3`. A hash stands for what does not fit.
fn alarm_name(Symptom { kind, part, node, .. }: &Symptom) -> String {
    let words = [Some(kind.clone()), part.as_ref().map(|part| part.label().1), node.clone()];
    let name = format!("{ALARM_PREFIX}{}", Vec::from_iter(words.into_iter().flatten()).join(" "));
    if name == plain(&name, MAX_NAME_BYTES) && !name.contains('/') {
        return name;
    }
    let start = plain(&format!("{ALARM_PREFIX}{kind}"), MAX_NAME_BYTES - 5).replace('/', " ");
    format!("{start} {:04x}", xxh3_64(name.as_bytes()) as u16)
}

/// MIDAS puts an alarm's text into shell commands and into HTML as it is, and a text may quote a user's file.
fn plain(text: &str, max_bytes: usize) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || ".,:-_=+%/".contains(letter);
    let text = text.replace('\'', "");
    let words = text.split(|letter| !is_plain(letter)).filter(|word| !word.is_empty());
    let mut text = Vec::from_iter(words).join(" ");
    if text.len() > max_bytes {
        text.replace_range(max_bytes - 3.., "...");
    }
    text
}
