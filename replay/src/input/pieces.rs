//! Walks the input files and says where each chunk is to be found.

use std::collections::VecDeque;
use std::fs::File;
use std::sync::Arc;

use anyhow::{Context, Result};
use thresher_layout::{Content, Fate, FrameId, Outcome, WholeChunk};

use super::{InputFile, Verdict};
use crate::ledger::Ledger;
use crate::recording::{Fault, Reader, Record};

/// Faults past this many are counted, but not logged one by one.
const LOGGED_FAULTS: u64 = 20;

pub struct Piece {
    /// Indexes the input files.
    pub file: usize,
    /// How many bytes of all inputs lie before it.
    pub position: u64,
    /// `None` for a raw dump, which does not say.
    pub run: Option<u32>,
    pub data: Data,
}

pub enum Data {
    Raw { file: Arc<File>, offset: u64 },
    Recorded { first_frame: u64, words: Vec<u32>, verdicts: Option<Vec<Verdict>> },
    Lost { chunks: u64 },
}

/// What was wrong with the inputs themselves.
#[derive(Clone, Copy, Debug, Default)]
pub struct Blemishes {
    pub faults: u64,
    pub repeated_chunks: u64,
    pub conflicting_chunks: u64,
}

impl Blemishes {
    pub fn report(&mut self, fault: &Fault) {
        self.faults += 1;
        if self.faults <= LOGGED_FAULTS {
            log::error!("{fault}");
        } else if self.faults == LOGGED_FAULTS + 1 {
            log::error!("further faults in the input are only counted");
        }
    }
}

enum Open {
    Raw { file: Arc<File>, offset: u64 },
    Recording(Box<Reader>),
}

pub struct Pieces {
    pub files: Vec<InputFile>,
    pub blemishes: Blemishes,
    raw_chunk_bytes: u64,
    /// The file being read, and the size of those before it.
    index: usize,
    bytes_before: u64,
    open: Option<Open>,
    found: VecDeque<Piece>,
    /// Removes the outcomes that the recordings hold twice.
    ledger: Ledger,
}

impl Pieces {
    pub fn new(files: Vec<InputFile>, raw_chunk_bytes: usize) -> Self {
        Self {
            files,
            blemishes: Blemishes::default(),
            raw_chunk_bytes: raw_chunk_bytes as u64,
            index: 0,
            bytes_before: 0,
            open: None,
            found: VecDeque::new(),
            ledger: Ledger::default(),
        }
    }

    pub fn rewind(&mut self) {
        (self.index, self.bytes_before, self.ledger) = Default::default();
    }

    pub fn peek(&mut self) -> Result<Option<&Piece>> {
        while self.found.is_empty() && self.index < self.files.len() {
            self.read_on()?;
        }
        Ok(self.found.front())
    }

    pub fn pop(&mut self) -> Result<Option<Piece>> {
        self.peek()?;
        Ok(self.found.pop_front())
    }

    pub fn report(&mut self, file: usize, offset: u64, what: String) {
        self.blemishes.report(&Fault { path: self.files[file].path.clone(), offset, what });
    }

    fn read_on(&mut self) -> Result<()> {
        let InputFile { ref path, bytes, is_recording, .. } = self.files[self.index];
        self.open = match self.open.take() {
            None if is_recording => Some(Open::Recording(Box::new(Reader::open(path)?))),
            None => {
                let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
                Some(Open::Raw { file: Arc::new(file), offset: 0 })
            }
            Some(Open::Raw { file, offset }) => {
                self.find_raw(&file, offset, bytes - offset);
                let offset = offset + self.raw_chunk_bytes;
                (offset < bytes).then_some(Open::Raw { file, offset })
            }
            Some(Open::Recording(mut reader)) => {
                // A file that is still growing must not reach into the next one's positions.
                let offset = reader.file_bytes_read().min(bytes.saturating_sub(1));
                reader.next().map(|record| {
                    self.find_recorded(record, offset);
                    Open::Recording(reader)
                })
            }
        };
        if self.open.is_none() {
            self.index += 1;
            self.bytes_before += bytes;
        }
        Ok(())
    }

    fn find_raw(&mut self, file: &Arc<File>, offset: u64, bytes_left: u64) {
        let chunk_bytes = self.raw_chunk_bytes;
        if bytes_left == 0 {
            self.report(self.index, offset, "the file is empty".into());
        } else if bytes_left < chunk_bytes {
            let what = format!(
                "only {bytes_left} of a chunk's {chunk_bytes} bytes are there, so it is lost. \
                 The file was cut short, or --chunk-bytes is wrong"
            );
            self.report(self.index, offset, what);
            self.push(offset, None, Data::Lost { chunks: 1 });
        } else {
            self.push(offset, None, Data::Raw { file: Arc::clone(file), offset });
        }
    }

    fn find_recorded(&mut self, record: Record, offset: u64) {
        match record {
            Record::Unjudged(WholeChunk { label, words }) => {
                self.push_chunk(offset, label.first(), words, None)
            }
            Record::Outcome(Outcome { counts, content }) => {
                let conflicts = self.ledger.accounts().conflicting_chunks;
                if !self.ledger.admit(&counts) {
                    self.blemishes.repeated_chunks += 1;
                } else if let Fate::Lost { chunks } = counts.fate {
                    self.push(offset, Some(counts.label.run), Data::Lost { chunks });
                } else {
                    self.push_content(offset, content);
                }
                self.blemishes.conflicting_chunks += self.ledger.accounts().conflicting_chunks - conflicts;
            }
            Record::Remains(content) => self.push_content(offset, content),
            Record::Fault(fault) => self.blemishes.report(&fault),
            Record::Histogram(_) | Record::Footer(_) => {}
        }
    }

    /// The whole chunk if there is one, and each kept frame outside it as a chunk of its own.
    fn push_content(&mut self, offset: u64, Content { whole, mut kept }: Content) {
        if let Some(whole) = whole {
            let frames = whole.chunk().map_or(0, |chunk| chunk.frame_count() as u64);
            let inside =
                kept.extract_if(.., |kept| kept.id.frame.wrapping_sub(whole.label.first_frame) < frames);
            let verdicts = inside.map(|kept| Verdict::from(&kept)).collect();
            self.push_chunk(offset, whole.label.first(), whole.words, Some(verdicts));
        }
        for frame in kept {
            let verdicts = vec![Verdict::from(&frame)];
            self.push_chunk(offset, frame.id, frame.words, Some(verdicts));
        }
    }

    fn push_chunk(&mut self, offset: u64, first: FrameId, words: Vec<u32>, verdicts: Option<Vec<Verdict>>) {
        self.push(offset, Some(first.run), Data::Recorded { first_frame: first.frame, words, verdicts });
    }

    fn push(&mut self, offset: u64, run: Option<u32>, data: Data) {
        self.found.push_back(Piece { file: self.index, position: self.bytes_before + offset, run, data });
    }
}
