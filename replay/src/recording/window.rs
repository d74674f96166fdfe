//! Looks ahead in a stream of bytes, so that a reader can try an event before it takes it.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use thresher_layout::event::Event;
use thresher_layout::midas::{self, BadEvent};

/// The unread bytes of a source, as far as they have been looked at.
pub struct Window {
    source: Box<dyn Read + Send>,
    bytes: Vec<u8>,
    start: usize,
    /// Where `bytes[start]` stands in the source.
    pub offset: u64,
    /// What ended the source early.
    pub error: Option<io::Error>,
}

impl Window {
    pub fn new(source: Box<dyn Read + Send>) -> Self {
        Self { source, bytes: Vec::new(), start: 0, offset: 0, error: None }
    }

    /// At least `wanted` bytes, unless the source ends first.
    pub fn peek(&mut self, wanted: usize) -> &[u8] {
        if self.bytes.len() - self.start < wanted {
            self.bytes.drain(..std::mem::take(&mut self.start));
            let lacking = (wanted - self.bytes.len()) as u64;
            if let Err(error) = self.source.by_ref().take(lacking).read_to_end(&mut self.bytes) {
                self.source = Box::new(io::empty());
                self.error = Some(error);
            }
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
    }
}

/// Counts what is read through it, where a decompressor hides that.
pub struct Counted<R>(pub R, pub Arc<AtomicU64>);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&bytes| _ = self.1.fetch_add(bytes as u64, Ordering::Relaxed))
    }
}
