//! Reads a table with a row for each POD.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use thresher_kernels::xenon::{LAST_SAMPLE, Pod, append_frame_time};
use thresher_layout::FrameId;

use crate::import::FRAME_NAMES;
use crate::import::wrap::WrapDetector;
use crate::table::{Rows, RunColumn, Table, TextRow};

/// So many different starts are not all multiples of a sample's ns by chance.
const TELLING_STARTS: usize = 30;

struct Columns {
    run: RunColumn,
    frame: usize,
    channel: usize,
    start: usize,
    samples: usize,
    frame_time: Option<usize>,
    /// As strax has them: how many of a record's samples count, and the ns between them.
    length: Option<usize>,
    dt: Option<usize>,
    sample_ns: f32,
}

#[derive(Default)]
struct Batch {
    words: Vec<u32>,
    /// Rows of one frame that follow each other: how many of the words are theirs, and a bit for each channel.
    extents: Vec<(FrameId, usize, u64)>,
    pods: u64,
    samples: usize,
    starts: BTreeSet<u32>,
}

/// Gives `add` whole PODs of one frame at a time, and returns how many there were.
pub(super) fn read_pod_table(
    name: &str,
    table: Table,
    sample_ns: f32,
    mut add: impl FnMut(FrameId, &[u32]) -> Result<()>,
) -> Result<u64> {
    let columns = Columns::find(&table, sample_ns)?;
    let (mut all, mut wraps, mut has_rows) = (Batch::default(), WrapDetector::default(), false);
    table.map_blocks(
        |rows| columns.read_all(rows),
        |Batch { words, extents, pods, samples, starts }| {
            let mut words = &words[..];
            for (id, length, channels) in extents {
                has_rows = true;
                wraps.see(id, channels);
                let own = words.split_off(..length).expect("the extents add up");
                add(id, own).with_context(|| format!("cannot import {name}"))?;
            }
            (all.pods, all.samples) = (all.pods + pods, all.samples + samples);
            all.starts.extend(starts.into_iter().take((4 * TELLING_STARTS).saturating_sub(all.starts.len())));
            Ok(())
        },
    )?;
    ensure!(has_rows, "{name} holds no frames");
    ensure!(all.samples > 0 || all.pods == 0, "{name}: the column `samples` is blank in every row");
    wraps.check(name)?;
    // A digitiser's clock may tick every 2, 4 or 8 samples.
    let step = sample_ns as u32;
    if !step.max(1).is_power_of_two()
        && all.starts.len() >= TELLING_STARTS
        && all.starts.iter().all(|start| start % step == 0)
    {
        log::warn!("{name}: every `start` is a multiple of {step}. It must count samples, and not ns");
    }
    Ok(all.pods)
}

impl Columns {
    fn find(table: &Table, sample_ns: f32) -> Result<Self> {
        let samples =
            table.column("samples").context("--preset xenon takes PODs: frame,channel,start,samples")?;
        let (frame, channel, start) =
            (table.any_column(FRAME_NAMES)?, table.column("channel")?, table.column("start")?);
        let (frame_time, length) = (table.find_column("frame_time_ns")?, table.find_column("length")?);
        let dt = table.find_any(&["sample_ns", "dt_ns", "dt"])?;
        Ok(Self {
            run: table.find_run_column()?,
            frame,
            channel,
            start,
            samples,
            frame_time,
            length,
            dt,
            sample_ns,
        })
    }

    fn read_all(&self, mut rows: Rows) -> Result<Batch> {
        let (mut batch, mut samples) = (Batch::default(), Vec::new());
        while rows.advance()? {
            let (row, before) = (rows.row(), batch.words.len());
            let given = |column: Option<usize>| column.filter(|&column| !row.is_blank(column));
            let id = FrameId { run: self.run.read(&row)?, frame: row.whole(self.frame, u64::MAX / 2)? };
            if batch.extents.last().is_none_or(|last| last.0 != id) {
                batch.extents.push((id, 0, 0));
                if let Some(column) = given(self.frame_time) {
                    append_frame_time(row.whole(column, u64::MAX / 2)?, &mut batch.words);
                }
            }
            let (_, length, channels) = batch.extents.last_mut().expect("there is one");
            // A row with no POD says only that its frame exists.
            if ![self.channel, self.samples].into_iter().all(|column| row.is_blank(column)) {
                read_samples(&row, self.samples, &mut samples)?;
                if let Some(column) = given(self.length) {
                    samples.truncate(row.whole(column, samples.len() as u64)? as usize);
                }
                if let Some(column) = given(self.dt) {
                    let (ns, set): (f32, _) = (row.number(column, "a number of ns")?, self.sample_ns);
                    ensure!(
                        ns == set,
                        row.error(format_args!(
                            "its samples are {ns} ns apart, and pods.sample_ns is {set}: set that"
                        ))
                    );
                }
                let channel = row.whole(self.channel, u64::from(u32::MAX) - 1)? as u32;
                let start = row.whole(self.start, u64::from(LAST_SAMPLE) - samples.len() as u64)? as u32;
                Pod { channel, start, samples: &samples }.append_to(&mut batch.words);
                (batch.pods, batch.samples) = (batch.pods + 1, batch.samples + samples.len());
                *channels |= 1 << (channel % u64::BITS);
                batch.starts.extend((batch.starts.len() < 4 * TELLING_STARTS).then_some(start));
            }
            *length += batch.words.len() - before;
        }
        Ok(batch)
    }
}

/// They may also stand as Python prints a list, and be written as floats.
fn read_samples(row: &TextRow, column: usize, samples: &mut Vec<u16>) -> Result<()> {
    samples.clear();
    if let Some(bytes) = row.shorts(column) {
        samples.extend(bytes.as_chunks().0.iter().map(|&count| u16::from_ne_bytes(count)));
        return Ok(());
    }
    for number in row.list(column).into_iter().flatten() {
        let count = number.whole().and_then(|count| count.try_into().ok());
        samples.push(count.ok_or_else(|| row.bad_field(column, "counts from 0 to 65535"))?);
    }
    let field = row.field(column);
    let list = field.strip_prefix(b"[").and_then(|rest| rest.strip_suffix(b"]")).unwrap_or(field);
    let as_float =
        |text| fast_float2::parse(text).ok().filter(|&count: &f64| f64::from(count as u16) == count);
    for text in list.split(u8::is_ascii_whitespace).filter(|text| !text.is_empty()) {
        let text = text.strip_suffix(b",").unwrap_or(text);
        let count = btoi::btou(text).ok().or_else(|| as_float(text).map(|count| count as u16));
        samples.push(count.ok_or_else(|| {
            let text = format!("{:.40}", String::from_utf8_lossy(text));
            row.error(format_args!(
                "`samples` holds {text:?}: give counts from 0 to 65535, with spaces between them"
            ))
        })?);
    }
    Ok(())
}
