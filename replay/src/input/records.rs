//! Reads recordings record by record, for work that wants their outcomes and not their chunks.

use anyhow::{Result, ensure};
use thresher_layout::{KeptFrame, KeptFrames, Outcome};

use super::deduplicate::{Deduplicator, InputFaults};
use super::files::InputFile;
use crate::plural::counted;
use crate::recording::{Header, Reader, Record};

pub fn ensure_recordings(files: &[InputFile]) -> Result<()> {
    for InputFile { path, is_recording, .. } in files {
        ensure!(is_recording, "{} is not a recording: make one with `thresher replay --out`", path.display());
    }
    Ok(())
}

pub fn kept_in(record: &Record) -> impl Iterator<Item = KeptFrame<'_>> {
    let kept = match record {
        Record::Outcome(Outcome { content, .. }) | Record::Remains(content) => Some(&content.kept),
        _ => None,
    };
    kept.into_iter().flat_map(KeptFrames::iter)
}

/// Hands over each sound record once, with the header that it stands under. Reports the faults between
/// them, and the runs that are incomplete.
pub fn read_distinct(
    files: &[InputFile],
    mut progress: impl FnMut(u64),
    mut take: impl FnMut(Record, Option<&Header>) -> Result<()>,
) -> Result<InputFaults> {
    let (mut deduplicator, mut bytes_before) = (Deduplicator::default(), 0);
    for file in files {
        let mut reader = Reader::open(&file.path)?;
        while let Some(record) = deduplicator.next(&mut reader) {
            match record {
                Record::Fault(fault) => deduplicator.input_faults.report(&fault),
                record => take(record, reader.header())?,
            }
            progress(bytes_before + reader.file_bytes_read());
        }
        bytes_before += file.bytes;
    }
    if let repeats @ 1.. = deduplicator.input_faults.repeated_chunks {
        log::info!("passed over {}", counted(repeats, "repeated chunk"));
    }
    deduplicator.shortfalls().for_each(|shortfall| log::warn!("{shortfall}"));
    Ok(deduplicator.input_faults)
}
