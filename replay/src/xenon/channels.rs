//! Reads and writes the channel table.

use std::io::Write;
use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};
use thresher_kernels::xenon::{Array, Channel, Channels, LowGain};

use crate::import::open_table;
use crate::table::{Expected, TextRow};

const EXPECTED: Expected = Expected { keys: &["channel"], headless: None };
const GAIN: &str = "a number of photoelectrons for a count and sample";

pub fn read_channels(path: &Path) -> Result<Channels> {
    let table = open_table(path, &EXPECTED)?;
    let (id, array, gain) = (table.column("channel")?, table.column("array")?, table.column("gain")?);
    let (x, y) = (table.column("x")?, table.column("y")?);
    let (group, low_id) = (table.find_column("group")?, table.find_column("low_channel")?);
    let low_gain = table.find_column("low_gain")?;
    let is_like_low =
        |name: &str| low_id.is_none() && ["low", "lg", "partner"].iter().any(|word| name.contains(word));
    let (like_low, mut channels) = (table.unused_columns(is_like_low), Vec::new());
    table.for_each_row(|row| {
        let advice = "no low gain would stand in. Name the columns `low_channel` and `low_gain`";
        row.refuse_unused(&like_low, |_| true, advice)?;
        let [group, low_id, low_gain] =
            [group, low_id, low_gain].map(|at| at.filter(|&at| !row.is_blank(at)));
        let number = |at| row.whole(at, u16::MAX.into()).map(|id| id as u16);
        let array = array_in(&row, array)?;
        let place = |at| if array != Array::Top && row.is_blank(at) { Ok(0.0) } else { row.length(at) };
        let low = match (low_id, low_gain) {
            (Some(id), Some(gain)) => Some(LowGain { id: number(id)?, gain: row.number(gain, GAIN)? }),
            (None, None) => None,
            _ => bail!(row.error("a low-gain partner needs both `low_channel` and `low_gain`")),
        };
        let group = group.map(|at| row.whole(at, u32::MAX.into())).transpose()?.map(|group| group as u32);
        let (x, y) = (place(x)?, place(y)?);
        channels.push(Channel { id: number(id)?, array, gain: row.number(gain, GAIN)?, x, y, group, low });
        ensure!(channels.len() <= 1 << u16::BITS, row.error("there are more rows than channel numbers"));
        Ok(())
    })?;
    Channels::new(channels).map_err(|why| anyhow!("{}: {why}", path.display()))
}

fn array_in(row: &TextRow, column: usize) -> Result<Array> {
    let is_named = |array: &Array| row.field(column).eq_ignore_ascii_case(array.to_string().as_bytes());
    Array::ALL.into_iter().find(is_named).ok_or_else(|| row.bad_field(column, "top, bottom, skin or od"))
}

pub(super) fn write_channels(channels: &Channels, mut out: impl Write) -> Result<()> {
    writeln!(out, "channel,array,gain,x,y,group,low_channel,low_gain")?;
    for Channel { id, array, gain, x, y, group, low } in channels.iter() {
        let group = group.map_or(String::new(), |group| group.to_string());
        let low = low.map_or(",".into(), |LowGain { id, gain }| format!("{id},{gain}"));
        writeln!(out, "{id},{array},{gain},{x},{y},{group},{low}")?;
    }
    Ok(())
}
