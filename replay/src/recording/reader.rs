//! Reads a recording. Damage is reported and stepped over, so that all that is whole can be used.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result, bail, ensure};
use lz4_flex::frame::FrameDecoder;
use thresher_layout::event::{Assembler, Event};
use thresher_layout::midas::{self, BadEvent};
use thresher_layout::{Content, Histogram, LAYERS, Outcome, WholeChunk, chunk};

use super::window::{Counted, Window};
use super::{FORMAT_VERSION, Footer, Header};
use crate::paths::is_partial;

const LZ4_MAGIC: [u8; 4] = [0x04, 0x22, 0x4D, 0x18];
/// A file with no sound event this near its start is foreign.
const SEARCH_BYTES: u64 = 1 << 20;
/// The size of ordinary books, and of those that name all the gaps they can.
const FOOTER_BYTES: [u64; 2] = [4 << 10, 2 << 20];

#[derive(Clone, Debug, PartialEq)]
pub enum Record {
    Unjudged(WholeChunk),
    Outcome(Outcome),
    /// The sound parts of an outcome that damage has torn.
    Remains(Content),
    Histogram(Histogram),
    Footer(Box<Footer>),
    Fault(Fault),
}

/// A stretch of an input that could not be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}, at byte offset {offset}: {what}", path.display())]
pub struct Fault {
    pub path: PathBuf,
    pub offset: u64,
    pub what: String,
}

pub struct Reader {
    path: PathBuf,
    header: Option<Header>,
    window: Window,
    file_bytes_read: Arc<AtomicU64>,
    assembler: Assembler,
    /// Damage that has been stepped over and not yet reported.
    fault: Option<Fault>,
    /// The latest event was the closing one, or the lack of it has been reported.
    closed: bool,
}

impl Reader {
    /// Whether a file that starts with these bytes is meant as a recording.
    pub fn recognises(start: &[u8]) -> bool {
        start.starts_with(&midas::MAGIC) || start.starts_with(&LZ4_MAGIC)
    }

    pub fn open(path: &Path) -> Result<Self> {
        let name = path.display();
        let mut file = BufReader::new(File::open(path).with_context(|| format!("cannot open {name}"))?);
        let start = io::BufRead::fill_buf(&mut file).with_context(|| format!("cannot read {name}"))?;
        let (compressed, recognised) = (start.starts_with(&LZ4_MAGIC), Self::recognises(start));
        let stump = [midas::MAGIC, LZ4_MAGIC].iter().any(|magic| magic.starts_with(start));
        let file_bytes_read = Arc::default();
        let file = Counted(file, Arc::clone(&file_bytes_read));
        let source: Box<dyn Read + Send> =
            if compressed { Box::new(FrameDecoder::new(file)) } else { Box::new(file) };
        let mut reader = Self {
            path: path.into(),
            header: None,
            window: Window::new(source),
            file_bytes_read,
            assembler: Assembler::default(),
            fault: None,
            closed: false,
        };
        match reader.window.peek_event() {
            Ok((Event::Opening(json), _)) => {
                reader.header = Some(parse_header(&json).with_context(|| name.to_string())?)
            }
            Err(BadEvent::CutShort) if recognised || stump => {}
            _ if reader.step_over_damage(SEARCH_BYTES) => {}
            _ => bail!("{name} is not a thresher recording: no sound event lies near byte offset 0"),
        }
        Ok(reader)
    }

    /// `None` if the first event is damaged.
    pub fn header(&self) -> Option<&Header> {
        self.header.as_ref()
    }

    /// The end of the latest record, in uncompressed bytes.
    pub fn offset(&self) -> u64 {
        self.window.offset
    }

    /// How far the file itself has been read.
    pub fn file_bytes_read(&self) -> u64 {
        self.file_bytes_read.load(Ordering::Relaxed)
    }

    /// Moves on to the next sound event, if there is one within `limit` bytes, and notes what it passed.
    fn step_over_damage(&mut self, limit: u64) -> bool {
        let offset = self.window.offset;
        let why = self.window.peek_event().err().unwrap_or(BadEvent::NoEvent);
        while self.window.offset - offset < limit && !self.window.peek(1).is_empty() {
            if self.window.peek_event().is_ok() {
                let skipped = self.window.offset - offset;
                self.fault = Some(self.fault_at(offset, format!("{why}; {skipped} bytes are skipped")));
                return true;
            }
            self.window.advance(1);
        }
        self.fault = Some(self.fault_at(offset, format!("{why}, and nothing sound follows")));
        false
    }

    fn fault_at(&self, offset: u64, what: String) -> Fault {
        Fault { path: self.path.clone(), offset, what }
    }

    fn at_end(&mut self) -> Option<Record> {
        let fault = match (self.fault.take(), self.window.error.take()) {
            (_, Some(error)) => Some(self.fault_at(self.offset(), format!("cannot read on: {error}"))),
            // An unfinished file may end anywhere, and what it has not committed is judged again.
            _ if is_partial(&self.path) => return None,
            (None, _) if !self.closed => {
                let what =
                    if self.offset() == 0 { "the file is empty" } else { "the file ends before its books" };
                Some(self.fault_at(self.offset(), what.into()))
            }
            (fault, _) => fault,
        };
        self.closed = true;
        fault.map(Record::Fault).or_else(|| self.assembler.take_remains().map(Record::Remains))
    }
}

impl Iterator for Reader {
    type Item = Record;

    fn next(&mut self) -> Option<Record> {
        loop {
            if self.window.peek(1).is_empty() {
                return self.at_end();
            }
            if let Some(fault) = self.fault.take() {
                return Some(Record::Fault(fault));
            }
            let Ok((event, bytes)) = self.window.peek_event() else {
                self.step_over_damage(u64::MAX);
                continue;
            };
            let offset = self.offset();
            self.window.advance(bytes);
            self.closed = matches!(event, Event::Closing(_));
            return Some(match event {
                Event::Unjudged(chunk) => Record::Unjudged(chunk),
                Event::Histogram(histogram) => Record::Histogram(histogram),
                Event::Part(part) => match self.assembler.push(part) {
                    Some(outcome) => outcome.map_or_else(Record::Remains, Record::Outcome),
                    None => continue,
                },
                Event::Closing(json) => match serde_json::from_slice(&json) {
                    Ok(footer) => Record::Footer(footer),
                    Err(error) => {
                        Record::Fault(self.fault_at(offset, format!("the books are unreadable: {error}")))
                    }
                },
                Event::Opening(_) | Event::Unknown => continue,
            });
        }
    }
}

/// The books of a complete, uncompressed file, found from its end.
pub fn read_footer(path: &Path) -> Option<Footer> {
    let file = File::open(path).ok()?;
    let length = file.metadata().ok()?.len();
    FOOTER_BYTES.into_iter().find_map(|bytes| {
        let mut tail = vec![0; bytes.min(length) as usize];
        file.read_exact_at(&mut tail, length.saturating_sub(bytes)).ok()?;
        (0..tail.len()).rev().find_map(|start| match Event::parse(&tail[start..]) {
            Ok((Event::Closing(json), _)) => serde_json::from_slice(&json).ok(),
            _ => None,
        })
    })
}

fn parse_header(json: &[u8]) -> Result<Header> {
    let header: serde_json::Value = serde_json::from_slice(json)?;
    let format = &header["format"];
    ensure!(
        *format == FORMAT_VERSION,
        "it has format version {format}, and this build reads version {FORMAT_VERSION}: use a newer thresher"
    );
    let header: Header = serde_json::from_value(header)?;
    ensure!(header.layers == LAYERS, "it has {} layers, and this build handles {LAYERS}", header.layers);
    ensure!(chunk::is_valid_size(header.chunk_bytes), "no chunk has {} bytes", header.chunk_bytes);
    Ok(header)
}
