//! Numbers the chunks of the inputs and reads them into slots.

use std::collections::HashMap;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use anyhow::{Result, ensure};
use thresher_layout::ring::{Descriptor, Holds};
use thresher_layout::{Chunk, LAYERS, Label};
use xxhash_rust::xxh3::xxh3_64;
use zerocopy::IntoBytes;

use super::pieces::{Blemishes, Data, Piece, Pieces};
use super::{Filled, InputFile, Shard, Source, total_bytes};
use crate::uring::{self, Disk, Read};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The size of the chunks in raw dumps.
    pub chunk_bytes: usize,
    /// Replaces the run of a recording, and the 0 of a raw dump.
    pub run: Option<u32>,
    /// Starts again at the end, with frame numbers that go on rising.
    pub looping: bool,
    pub shard: Option<Shard>,
}

impl Options {
    /// All of the input, once, under its own run numbers.
    pub fn new(chunk_bytes: usize) -> Self {
        Self { chunk_bytes, run: None, looping: false, shard: None }
    }
}

pub struct Stream {
    pieces: Pieces,
    options: Options,
    disk: Disk,
    /// The positions in the inputs that belong to this shard, and the one reached.
    share: Range<u64>,
    position: u64,
    /// The file whose settings are in force, if [`Self::next_stretch`] has been called.
    stretch: Option<usize>,
    next_sequence: HashMap<u32, u64>,
    next_raw_frame: u64,
    /// What looping adds to recorded frame numbers, and what it will add in the next pass.
    frame_shift: u64,
    next_frame_shift: u64,
}

/// A piece that has been taken, and whether it ends its run.
struct Taken(Piece, bool);

impl Stream {
    pub fn new(mut files: Vec<InputFile>, options: Options) -> Result<Self> {
        ensure!(!files.is_empty(), "there is no input");
        // A run must be in one piece for its last chunk to be known.
        files.sort_by_key(|file| run_of(file, options));
        let total = total_bytes(&files);
        let Shard { index, count } = options.shard.unwrap_or(Shard { index: 0, count: 1 });
        let [start, end] =
            [index, index + 1].map(|n| (u128::from(total) * u128::from(n) / u128::from(count)) as u64);
        let mut stream = Self {
            pieces: Pieces::new(files, options.chunk_bytes),
            options,
            disk: Disk::open(),
            share: start..end,
            position: start,
            stretch: None,
            next_sequence: HashMap::new(),
            next_raw_frame: 0,
            frame_shift: 0,
            next_frame_shift: 0,
        };
        while stream.pieces.peek()?.is_some_and(|piece| piece.position < start) {
            stream.skip_one()?;
            // They are for an earlier shard to count.
            stream.pieces.blemishes = Blemishes::default();
        }
        Ok(stream)
    }

    pub fn files(&self) -> &[InputFile] {
        &self.pieces.files
    }

    /// The runs that its chunks belong to, in order.
    pub fn runs(&self) -> Vec<u32> {
        let mut runs: Vec<_> = self.files().iter().map(|file| run_of(file, self.options)).collect();
        runs.dedup();
        runs
    }

    /// Tells this stream from another, on any machine, without reading all of it. Shards share it.
    pub fn identity(&self) -> Result<u64> {
        let Options { chunk_bytes, run, looping, .. } = self.options;
        let mut words = vec![chunk_bytes as u64, run.map_or(u64::MAX, u64::from), looping.into()];
        for file in self.files() {
            words.push(file.fingerprint()?);
        }
        Ok(xxh3_64(words.as_bytes()))
    }

    /// The size of slot that any chunk of the inputs fits.
    pub fn largest_chunk(&self) -> usize {
        let sizes = self.files().iter().map(|file| file.header.as_ref().map(|header| header.chunk_bytes));
        sizes.map(|size| size.unwrap_or(self.options.chunk_bytes)).max().expect("there is a file")
    }

    /// Bytes of the input done, and in all.
    pub fn progress(&self) -> (u64, u64) {
        (self.position - self.share.start, self.share.end - self.share.start)
    }

    pub fn blemishes(&self) -> Blemishes {
        self.pieces.blemishes
    }

    /// The file that comes next. From now on the stream ends where the recorded settings change,
    /// until this is called again.
    pub fn next_stretch(&mut self) -> Result<Option<&InputFile>> {
        let end = self.share.end;
        self.stretch = self.pieces.peek()?.filter(|piece| piece.position < end).map(|piece| piece.file);
        Ok(self.stretch.map(|file| &self.pieces.files[file]))
    }

    /// Passes over a chunk, reading only what it takes to count its frames.
    fn skip_one(&mut self) -> Result<Option<Filled>> {
        let Some(taken) = self.take()? else { return Ok(None) };
        let frames = match &taken.0.data {
            Data::Raw { file, offset } => {
                frames_in_table(file, *offset, self.options.chunk_bytes).unwrap_or(0)
            }
            Data::Recorded { words, .. } => frames_in(words.as_bytes()),
            Data::Lost { .. } => 0,
        };
        Ok(Some(self.label(taken, frames)))
    }

    fn take(&mut self) -> Result<Option<Taken>> {
        if self.options.looping && self.pieces.peek()?.is_none() {
            self.pieces.rewind();
            self.frame_shift = self.next_frame_shift;
        }
        let Some(&Piece { file, position, .. }) = self.pieces.peek()? else { return Ok(None) };
        let files = self.files();
        let changes = |first: usize| first != file && files[first].settings() != files[file].settings();
        if position >= self.share.end || self.stretch.is_some_and(changes) {
            return Ok(None);
        }
        self.position = position.max(self.share.start);
        let piece = self.pieces.pop()?.expect("it has been peeked at");
        let Options { run, looping, .. } = self.options;
        let next_run = self.pieces.peek()?.map(|next| run.or(next.run).unwrap_or(0));
        let last = !looping && next_run != Some(run.or(piece.run).unwrap_or(0));
        Ok(Some(Taken(piece, last)))
    }

    fn label(&mut self, Taken(piece, last): Taken, frames: u64) -> Filled {
        let (first_frame, holds, recorded) = match piece.data {
            Data::Raw { .. } => {
                self.next_raw_frame += frames;
                (self.next_raw_frame - frames, Holds::Chunk { bytes: self.options.chunk_bytes as u64 }, None)
            }
            Data::Recorded { first_frame, words, verdicts } => {
                let first_frame = first_frame.saturating_add(self.frame_shift);
                self.next_frame_shift = self.next_frame_shift.max(first_frame.saturating_add(frames));
                (first_frame, Holds::Chunk { bytes: words.as_bytes().len() as u64 }, verdicts)
            }
            Data::Lost { chunks } => (0, Holds::Loss { chunks }, None),
        };
        let run = self.options.run.or(piece.run).unwrap_or(0);
        let sequence = self.next_sequence.entry(run).or_default();
        let descriptor = Descriptor { label: Label { run, sequence: *sequence, first_frame, last }, holds };
        *sequence = descriptor.next_sequence();
        Filled { descriptor, frames, recorded }
    }
}

impl Source for Stream {
    fn fill(&mut self, slots: &mut [&mut [u8]]) -> Result<Vec<Filled>> {
        let mut batch = Vec::new();
        while batch.len() < slots.len().min(uring::DEPTH)
            && let Some(taken) = self.take()?
        {
            batch.push(taken);
        }

        let chunk_bytes = self.options.chunk_bytes;
        let mut reads = Vec::new();
        for (Taken(piece, _), slot) in batch.iter().zip(slots.iter_mut()) {
            let bytes = match &piece.data {
                Data::Raw { .. } => chunk_bytes,
                Data::Recorded { words, .. } => words.as_bytes().len(),
                Data::Lost { .. } => 0,
            };
            ensure!(
                bytes <= slot.len(),
                "{} has a chunk of {bytes} bytes, and a slot holds {}: raise the node's --chunk-bytes",
                self.pieces.files[piece.file].path.display(),
                slot.len()
            );
            match &piece.data {
                Data::Raw { file, offset } => {
                    reads.push(Read { file, offset: *offset, buffer: &mut slot[..bytes] })
                }
                Data::Recorded { words, .. } => slot[..bytes].copy_from_slice(words.as_bytes()),
                Data::Lost { .. } => {}
            }
        }
        let mut results = self.disk.read(&mut reads).into_iter();

        let mut filled = Vec::new();
        for (Taken(mut piece, last), slot) in batch.into_iter().zip(slots) {
            let frames = match piece.data {
                Data::Raw { offset, .. } => match results.next().expect("each raw chunk has a read") {
                    Ok(bytes) if bytes == chunk_bytes => frames_in(&slot[..bytes]),
                    result => {
                        let why = result
                            .map_or_else(|error| error.to_string(), |_| "the file was cut short".into());
                        self.pieces.report(piece.file, offset, format!("a chunk is lost: {why}"));
                        piece.data = Data::Lost { chunks: 1 };
                        0
                    }
                },
                Data::Recorded { ref words, .. } => frames_in(words.as_bytes()),
                Data::Lost { .. } => 0,
            };
            filled.push(self.label(Taken(piece, last), frames));
        }
        Ok(filled)
    }

    fn skip(&mut self, _scratch: &mut [u8]) -> Result<Option<Filled>> {
        self.skip_one()
    }
}

fn run_of(file: &InputFile, options: Options) -> u32 {
    options.run.or(file.header.as_ref().map(|header| header.run)).unwrap_or(0)
}

fn frames_in(chunk: &[u8]) -> u64 {
    Chunk::parse(chunk).map_or(0, |chunk| chunk.frame_count() as u64)
}

/// Counts a raw chunk's frames without reading its hits.
fn frames_in_table(file: &File, offset: u64, chunk_bytes: usize) -> Option<u64> {
    let mut words = vec![0_u32; chunk_bytes / size_of::<u32>()];
    let mut read_last = |count: usize| {
        let start = words.len().checked_sub(count)?;
        file.read_exact_at(words[start..].as_mut_bytes(), offset + (start * size_of::<u32>()) as u64).ok()?;
        words.last().copied()
    };
    let frames = read_last(1)?;
    read_last(LAYERS * frames as usize + 2)?;
    Some(frames_in(words.as_bytes()))
}
