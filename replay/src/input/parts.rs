//! Takes apart the files that are several recordings joined with `cat`, so that each can be read as if alone.

use std::fs::File;
use std::io::{BufReader, Read};

use anyhow::Result;
use thresher_layout::midas;

use super::files::InputFile;
use crate::recording::{PartStart, Reader};

/// A raw dump, or one recording.
#[derive(Clone)]
pub(crate) struct Part {
    /// With the header of this part, and its share of the bytes.
    pub file: InputFile,
    start: PartStart,
    /// In unpacked bytes.
    end: u64,
}

impl Part {
    /// The reader of the part before is used again, so that a compressed file is unpacked only once.
    pub fn reader(&self, before: Option<Reader>) -> Result<Reader> {
        Reader::open_part(&self.file.path, &self.start, self.end, before)
    }

    /// How many of its bytes lie behind the reader.
    pub fn bytes_read(&self, reader: &Reader) -> u64 {
        reader.file_bytes_read().saturating_sub(self.start.file_bytes_read).min(self.file.bytes)
    }

    pub fn is_configured_as(&self, other: &Self) -> bool {
        match [self, other].map(|part| part.file.header.as_ref()) {
            [Some(one), Some(other)] => one.is_configured_as(other),
            [Some(only), None] | [None, Some(only)] => only.settings.is_none() && only.tables.is_empty(),
            [None, None] => true,
        }
    }

    pub fn is_whole_file(&self) -> bool {
        self.start.offset == 0 && self.end == u64::MAX
    }
}

pub(crate) fn parts_of(files: &[InputFile]) -> Result<Vec<Part>> {
    let mut parts = Vec::<Part>::new();
    for file in files {
        parts.push(Part { file: file.clone(), start: PartStart::default(), end: u64::MAX });
        if !file.is_recording || is_one_plain_recording(file).is_some() {
            continue;
        }
        let mut reader = Reader::open(&file.path)?;
        reader.by_ref().for_each(drop);
        for (start, header) in reader.into_later_parts() {
            let before = parts.last_mut().expect("the first has been pushed");
            // Parts may share a compressed block, and yet each needs a position of its own.
            before.file.bytes = (start.file_bytes_read - before.start.file_bytes_read).max(1);
            before.end = start.offset;
            let bytes = file.bytes.saturating_sub(start.file_bytes_read).max(1);
            let header = header.map(|header| header.sharing_tables_with(before.file.header.as_ref()));
            parts.push(Part { file: InputFile { header, bytes, ..file.clone() }, start, end: u64::MAX });
        }
    }
    Ok(parts)
}

/// The usual case, found by hopping from event to event without reading their data.
fn is_one_plain_recording(file: &InputFile) -> Option<()> {
    let mut source = BufReader::new(File::open(&file.path).ok()?);
    let (mut prefix, mut offset) = ([0; midas::PREFIX_BYTES], 0);
    loop {
        source.read_exact(&mut prefix).ok()?;
        let bytes = midas::event_bytes(&prefix).ok()?;
        match u16::from_le_bytes([prefix[0], prefix[1]]) {
            midas::OPENING if offset > 0 => return None,
            midas::CLOSING => return (offset + bytes as u64 == file.bytes).then_some(()),
            _ => offset += bytes as u64,
        }
        source.seek_relative((bytes - prefix.len()) as i64).ok()?;
    }
}
