//! Reads recordings record by record, for work that wants their outcomes and not their chunks.

use anyhow::{Result, ensure};

use super::{Blemishes, InputFile};
use crate::recording::{Reader, Record};

pub fn ensure_recordings(files: &[InputFile]) -> Result<()> {
    for InputFile { path, is_recording, .. } in files {
        ensure!(is_recording, "{} is not a recording: make one with `thresher replay --out`", path.display());
    }
    Ok(())
}

/// Hands over every sound record, and reports the faults between them.
pub fn read_records(
    files: &[InputFile],
    mut progress: impl FnMut(u64),
    mut take: impl FnMut(Record) -> Result<()>,
) -> Result<Blemishes> {
    let (mut blemishes, mut bytes_before) = (Blemishes::default(), 0);
    for file in files {
        let mut reader = Reader::open(&file.path)?;
        while let Some(record) = reader.next() {
            match record {
                Record::Fault(fault) => blemishes.report(&fault),
                record => take(record)?,
            }
            progress(bytes_before + reader.file_bytes_read());
        }
        bytes_before += file.bytes;
    }
    Ok(blemishes)
}
