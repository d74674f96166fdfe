//! Looks ahead in the unpacked bytes of a file, so that a reader can try an event before it takes it.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use thresher_layout::event::{Event, foreign};
use thresher_layout::midas::{self, BadEvent};

use crate::unpack::{Entry, Unpacked, is_compressed};

/// The buffer of a larger event is freed once that is read, since two more copies of it follow.
const MAX_IDLE_BYTES: usize = 16 << 20;

/// The unread bytes of a source, as far as they have been looked at.
pub struct Window {
    pub source: Unpacked<File>,
    bytes: Vec<u8>,
    start: usize,
    /// Where `bytes[start]` stands in the source.
    pub offset: u64,
    failed: bool,
    /// What ended the source early.
    pub error: Option<io::Error>,
}

impl Window {
    /// `entry` lies at or before `offset`.
    pub fn open(path: &Path, entry: Entry, offset: u64) -> io::Result<Self> {
        let mut file = File::open(path)?;
        // A pipe cannot seek, even to where it stands.
        if entry.file_offset > 0 {
            file.seek(SeekFrom::Start(entry.file_offset))?;
        }
        let mut source = Unpacked::standing_at(file, entry);
        io::copy(&mut (&mut source).take(offset - entry.unpacked_offset), &mut io::sink())?;
        Ok(Self { source, bytes: Vec::new(), start: 0, offset, failed: false, error: None })
    }

    /// At least `wanted` bytes, unless the source ends first.
    pub fn peek(&mut self, wanted: usize) -> &[u8] {
        if self.bytes.len() - self.start < wanted && !self.failed {
            self.bytes.drain(..std::mem::take(&mut self.start));
            let lacking = (wanted - self.bytes.len()) as u64;
            self.error = self.source.by_ref().take(lacking).read_to_end(&mut self.bytes).err();
            self.failed = self.error.is_some();
        }
        &self.bytes[self.start..]
    }

    pub fn peek_event(&mut self) -> Result<(Event, usize), BadEvent> {
        let bytes = midas::event_bytes(self.peek(midas::PREFIX_BYTES))?;
        Event::parse(self.peek(bytes))
    }

    pub fn advance(&mut self, bytes: usize) {
        self.start += bytes;
        self.offset += bytes as u64;
        if self.start > MAX_IDLE_BYTES {
            self.bytes = self.bytes.split_off(std::mem::take(&mut self.start));
        }
    }

    /// Passes over an event of other equipment, if one stands here.
    pub fn skip_foreign_event(&mut self) -> bool {
        let claimed = foreign::claimed_bytes(self.peek(midas::PREFIX_BYTES));
        let bytes = claimed.filter(|&bytes| self.peek(bytes).get(..bytes).is_some_and(foreign::is_event));
        bytes.map(|bytes| self.advance(bytes)).is_some()
    }

    /// Goes on inside the compressed file that has been joined on here, if one has.
    pub fn enter_compressed(&mut self) -> bool {
        let ahead = &self.bytes[self.start..];
        let entered = is_compressed(ahead) && self.source.end_plain_member(ahead);
        if entered {
            self.bytes.truncate(self.start);
        }
        entered
    }
}
