//! Kept frames as the tree `mu3e` of the collaboration's ROOT files.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Result, ensure};
use serde::Deserialize;
use thresher_kernels::mu3e::pixels::{self, SENSORS, Sensor, Sensors, UNJUDGED_GROUP, hits_of};
use thresher_layout::{FrameId, KeptFrame};

use super::import::{RootReader, RootTable};
use crate::columns::{Batch, Schema};
use crate::dump::{DumpJob, Records};
use crate::import::is_root;
use crate::input::{InputFaults, InputFile, ensure_recordings, kept_in, read_distinct};
use crate::plural::counted;
use crate::recording::Header;
use crate::root::RootWriter;

const TREE: &str = "mu3e";
/// The step of the collaboration's time stamps. Finer stamps are written in ns.
const STAMP_NS: u32 = 8;

/// The kept frames that a ROOT file has, each with the number of its entry, in the order of that file.
pub fn entries_in(source: &Path, files: &[InputFile]) -> Result<(Vec<(u64, FrameId)>, InputFaults)> {
    let name = source.display();
    ensure!(is_root(source), "{name} is no ROOT file, so it has no entries");
    let mut kept = HashSet::new();
    let input_faults = for_each_kept(files, |frame, _| {
        kept.insert(frame.id);
        Ok(())
    })?;
    let (table, mut entries, mut entry) =
        (RootReader::open(source, &[RootTable::Entries], None)?.last_table()?, Vec::new(), 0);
    let (run, frame) = (table.column("run")?, table.column("frame")?);
    table.for_each_row(|row| {
        let id = FrameId { run: row.whole(run, u32::MAX.into())? as u32, frame: row.whole(frame, u64::MAX)? };
        entries.extend(kept.remove(&id).then_some((entry, id)));
        entry += 1;
        Ok(())
    })?;
    if let Some(FrameId { run, frame }) = kept.iter().min() {
        let lacking = format!(
            "{name} lacks {}, such as frame {frame} of run {run}",
            counted(kept.len() as u64, "kept frame")
        );
        ensure!(
            !entries.is_empty(),
            "{lacking}: is it the file that was replayed, under its own run numbers?"
        );
        log::warn!("{lacking}");
    }
    Ok((entries, input_faults))
}

/// Copies the entries of the kept frames, with all their branches.
pub fn copy_entries(source: &Path, files: &[InputFile], out: &mut RootWriter) -> Result<()> {
    let (entries, _) = entries_in(source, files)?;
    ensure!(!entries.is_empty(), "no frame has been kept, so there is nothing to copy");
    let schema = Schema::<(u64, FrameId)>::default()
        .column("runId", |row| row.1.run)
        .column("frameId", |row| row.1.frame)
        .column("entry", |row| row.0);
    out.write(TREE, &schema.batch(&entries))
}

/// Writes the raw hits of the kept frames, and the sensor table.
pub fn write_hits(files: &[InputFile], out: &mut RootWriter) -> Result<()> {
    let (mut table, mut stamp_ns) = (None, STAMP_NS);
    for_each_kept(files, |kept, header| {
        if let Some(sensors) = header.and_then(|header| header.tables.get(SENSORS)) {
            // The latest copy is held, so that the next comparison is one of addresses.
            ensure!(
                table.replace(sensors.clone()).is_none_or(|earlier| earlier == *sensors),
                "these recordings have different sensor tables, and a ROOT file has one: export each alone"
            );
        }
        if hits_of(kept.chunk(pixels::SHAPE)?.words())
            .iter()
            .any(|hit| !hit.time_ns().is_multiple_of(STAMP_NS))
        {
            stamp_ns = 1;
        }
        Ok(())
    })?;
    if let Some(table) = table {
        out.write("alignment/sensors", &sensor_branches(&Sensors::deserialize(&*table)?))?;
    }
    out.write_text(
        "config_all",
        serde_json::json!({ "digi": { "tsBinSize": stamp_ns.to_string() } }).to_string(),
    )?;

    let schema = Schema::<Entry>::default()
        .column("hit_pixelid", |entry| Vec::from_iter(entry.hits.iter().map(|hit| hit.pixel_id)))
        .column("hit_timestamp", move |entry| {
            Vec::from_iter(entry.hits.iter().map(|hit| hit.time_ns() / stamp_ns))
        })
        .column("hit_tot", |entry| Vec::from_iter(entry.hits.iter().map(|hit| hit.carried())))
        .column("other_words", |entry| entry.other_words.clone());
    let sink = &mut |mut batch: Batch| {
        (batch.columns[0].name, batch.columns[1].name) = ("runId".into(), "frameId".into());
        out.write(TREE, &batch)
    };
    let job = DumpJob { records: Records::Files(files), sink, progress: &mut |_| {} };
    job.table(schema, |record, _, out| {
        kept_in(record).try_for_each(|kept| out.extend(kept.id, [Entry::of(kept)?]))
    })
    .map(drop)
}

fn sensor_branches(sensors: &Sensors) -> Batch {
    let axes = |vector: &str| ["x", "y", "z"].map(|axis| format!("{vector}{axis}"));
    // Through text, where an f32 has no more digits than it needs.
    let wide = |number: f32| number.to_string().parse::<f64>().expect("it is a number");
    let schema = Schema::<Sensor>::default()
        .column("id", |sensor| sensor.id)
        .columns(axes("v"), move |sensor, axis| wide(sensor.corner[axis]))
        .columns(axes("row"), move |sensor, axis| wide(sensor.row[axis]))
        .columns(axes("col"), move |sensor, axis| wide(sensor.column[axis]))
        .column("time_offset_ns", move |sensor| wide(sensor.time_offset_ns));
    schema.batch(&Vec::from_iter(sensors.iter().copied()))
}

fn for_each_kept(
    files: &[InputFile],
    mut take: impl FnMut(KeptFrame, Option<&Header>) -> Result<()>,
) -> Result<InputFaults> {
    ensure_recordings(files)?;
    read_distinct(files, |_| {}, |record, header| kept_in(&record).try_for_each(|kept| take(kept, header)))
}

struct Entry {
    hits: Vec<pixels::RawHit>,
    /// Of the unjudged group, the pairs that would pass for hits of the central station.
    other_words: Vec<u32>,
}

impl Entry {
    fn of(kept: KeptFrame) -> Result<Self> {
        let chunk = kept.chunk(pixels::SHAPE)?;
        let mut entry = Self { hits: Vec::with_capacity(chunk.words().len() / 2), other_words: Vec::new() };
        for (group, words) in chunk.frame(0).groups().enumerate() {
            for &hit in hits_of(words) {
                if group == UNJUDGED_GROUP && hit.layer().is_some() {
                    entry.other_words.extend([hit.pixel_id, hit.word]);
                } else {
                    entry.hits.push(hit);
                }
            }
        }
        Ok(entry)
    }
}
