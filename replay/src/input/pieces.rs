//! Walks the input files and says where each chunk is to be found.

use std::collections::VecDeque;
use std::fs::File;
use std::sync::Arc;

use anyhow::{Context, Result};
use thresher_layout::{
    Chunk, ChunkShape, ChunkWriter, Content, Fate, FrameId, KeptFrame, Outcome, WholeChunk,
};
use zerocopy::IntoBytes;

use super::deduplicate::Deduplicator;
use super::files::InputFile;
use super::join::Joiner;
use super::parts::Part;
use super::source::{Data, Recorded};
use crate::recording::{Fault, Reader, Record};

pub struct Piece {
    /// Indexes the parts.
    pub part: usize,
    /// How many bytes of all inputs lie before it.
    pub position: u64,
    /// `None` for a raw dump, which does not say.
    pub run: Option<u32>,
    pub data: Data,
}

enum Open {
    Raw { file: Arc<File>, offset: u64 },
    Recording(Box<Reader>),
}

pub struct Pieces {
    pub parts: Vec<Part>,
    pub deduplicator: Deduplicator,
    pub shape: ChunkShape,
    raw_chunk_bytes: u64,
    /// The part being read, and the size of those before it.
    index: usize,
    bytes_before: u64,
    open: Option<Open>,
    found: VecDeque<Piece>,
    /// That of the latest recording.
    spent: Option<Reader>,
}

impl Pieces {
    pub fn new(parts: Vec<Part>, raw_chunk_bytes: usize, shape: ChunkShape) -> Self {
        Self {
            parts,
            deduplicator: Deduplicator::default(),
            shape,
            raw_chunk_bytes: raw_chunk_bytes as u64,
            index: 0,
            bytes_before: 0,
            open: None,
            found: VecDeque::new(),
            spent: None,
        }
    }

    pub fn rewind(&mut self) {
        let input_faults = self.deduplicator.input_faults;
        (self.index, self.bytes_before, self.spent, self.deduplicator) = Default::default();
        self.deduplicator.input_faults = input_faults;
    }

    pub fn peek(&mut self) -> Result<Option<&Piece>> {
        while self.found.is_empty() && self.index < self.parts.len() {
            self.read_on()?;
        }
        Ok(self.found.front())
    }

    /// With `joined_bytes`, a recording's short stretches are joined into chunks of up to that size.
    pub fn pop(&mut self, joined_bytes: Option<usize>) -> Result<Option<Piece>> {
        let Some(&Piece { part, position, run, .. }) = self.peek()? else { return Ok(None) };
        let Some(chunk_bytes) = joined_bytes else { return Ok(self.found.pop_front()) };
        let mut joiner = Joiner::new(self.shape, chunk_bytes);
        while self
            .peek()?
            .is_some_and(|next| (next.part, next.run) == (part, run) && joiner.try_add(&next.data))
        {
            self.found.pop_front();
        }
        Ok(joiner.finish().map(|data| Piece { part, position, run, data }).or_else(|| self.found.pop_front()))
    }

    pub fn report(&mut self, part: usize, offset: u64, what: String) {
        self.deduplicator.input_faults.report(&Fault {
            path: self.parts[part].file.path.clone(),
            offset,
            what,
        });
    }

    fn read_on(&mut self) -> Result<()> {
        let part = &self.parts[self.index];
        let InputFile { ref path, bytes, is_recording, .. } = part.file;
        self.open = match self.open.take() {
            None if is_recording => Some(Open::Recording(Box::new(part.reader(self.spent.take())?))),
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
                let offset = part.bytes_read(&reader).min(bytes.saturating_sub(1));
                if let Some(record) = self.deduplicator.next(&mut reader) {
                    self.find_recorded(record, offset);
                    Some(Open::Recording(reader))
                } else {
                    self.spent = Some(*reader);
                    None
                }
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
            Record::Outcome(Outcome { counts, content }) => match counts.fate {
                Fate::Lost { chunks } => self.push(offset, Some(counts.label.run), Data::Lost { chunks }),
                _ => self.push_content(offset, content),
            },
            Record::Remains(content) => self.push_content(offset, content),
            Record::Fault(fault) => self.deduplicator.input_faults.report(&fault),
            Record::Histogram(_) | Record::Footer(_) => {}
        }
    }

    /// The whole chunk if there is one, and each stretch of consecutive kept frames outside it as a chunk of
    /// its own. So a selection that looks across frames finds the neighbours that it stored, and no others.
    fn push_content(&mut self, offset: u64, Content { whole, kept, product }: Content) {
        let (shape, mut kept) = (self.shape, Vec::from_iter(kept.iter()));
        if let Some(WholeChunk { label, words }) = whole {
            let frames = Chunk::parse(words.as_bytes(), shape).map_or(0, |chunk| chunk.frame_count() as u64);
            let mut judged = Recorded { product: Some(product), ..Recorded::default() };
            kept.extract_if(.., |kept| kept.id.frame.wrapping_sub(label.first_frame) < frames)
                .for_each(|kept| judged.note(kept));
            self.push_chunk(offset, label.first(), words, Some(judged));
        }
        let follows = |a: &KeptFrame, b: &KeptFrame| {
            b.id == FrameId { frame: a.id.frame.wrapping_add(1), ..a.id }
                && a.chunk(shape).and(b.chunk(shape)).is_ok()
        };
        for stretch in kept.chunk_by(follows) {
            let (mut frames, mut judged) = (ChunkWriter::new(shape), Recorded::default());
            for kept in stretch {
                kept.chunk(shape).iter().for_each(|alone| frames.push(alone.frame(0).groups()));
                judged.note(*kept);
            }
            let words = match frames.frame_count() {
                // A frame of another shape stays as it is, and is found damaged.
                0 => stretch[0].words.into(),
                _ => frames.as_chunk().with_note(stretch[0].candidate).packed(),
            };
            self.push_chunk(offset, stretch[0].id, words, Some(judged));
        }
    }

    fn push_chunk(&mut self, offset: u64, first: FrameId, words: Vec<u32>, judged: Option<Recorded>) {
        self.push(offset, Some(first.run), Data::Recorded { first_frame: first.frame, words, judged });
    }

    fn push(&mut self, offset: u64, run: Option<u32>, data: Data) {
        self.found.push_back(Piece { part: self.index, position: self.bytes_before + offset, run, data });
    }
}
