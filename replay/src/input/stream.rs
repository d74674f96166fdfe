//! Numbers the chunks of the inputs and reads them into slots.

use std::collections::HashMap;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result, ensure};
use thresher_kernels::selection::Description;
use thresher_layout::ring::{Descriptor, SlotContent};
use thresher_layout::{Chunk, ChunkShape, Label};
use xxhash_rust::xxh3::xxh3_64;
use zerocopy::IntoBytes;

use super::deduplicate::InputFaults;
use super::files::InputFile;
use super::parts::parts_of;
use super::pieces::{Piece, Pieces};
use super::source::{Data, Filled, Recorded, Source};
use crate::shard::Shard;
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
    files: Vec<InputFile>,
    pieces: Pieces,
    options: Options,
    /// The selection whose short stretches are joined.
    joins: Option<&'static str>,
    disk: Disk,
    /// The positions in the inputs that belong to this shard, and the one reached.
    share: Range<u64>,
    position: u64,
    /// The part whose settings are in force, if [`Self::next_segment`] has been called.
    segment: Option<usize>,
    next_sequence: HashMap<u32, u64>,
    next_raw_frame: u64,
    /// What looping adds to recorded frame numbers, and what it will add in the next pass.
    frame_shift: u64,
    next_frame_shift: u64,
    /// For each chunk of the latest fill: see [`Self::recorded`].
    recorded: Vec<(Label, Vec<Option<Recorded>>)>,
    /// Those of raw dumps that have been read, and those of them that are nothing but zeros.
    pub raw_chunks: u64,
    pub zero_chunks: u64,
}

/// A piece that has been taken, and whether it ends its run.
struct Taken(Piece, bool);

impl Stream {
    /// Raw dumps are taken to have this shape. A recording of another is refused.
    pub fn new(files: Vec<InputFile>, options: Options, shape: ChunkShape) -> Result<Self> {
        Self::open(files, options, shape, None)
    }

    /// For a reader that heeds [`Filled::stretches`]: it joins short stretches, if `selection` allows that.
    pub fn joining(files: Vec<InputFile>, options: Options, selection: &Description) -> Result<Self> {
        Self::open(files, options, selection.shape, selection.joins_stretches.then_some(selection.name))
    }

    fn open(
        mut files: Vec<InputFile>,
        options: Options,
        shape: ChunkShape,
        joins: Option<&'static str>,
    ) -> Result<Self> {
        ensure!(!files.is_empty(), "there is no input");
        let mut parts = parts_of(&files)?;
        for part in &parts {
            let fits = part.file.header.as_ref().map_or(Ok(()), |header| header.ensure_shape(shape));
            fits.with_context(|| part.file.path.display().to_string())?;
        }
        // A run must be in one piece for its last chunk to be known.
        parts.sort_by_key(|part| run_of(&part.file, options));
        files.sort_by_key(|file| run_of(file, options));
        let total: u64 = parts.iter().map(|part| part.file.bytes).sum();
        let Shard { index, count } = options.shard.unwrap_or(Shard { index: 0, count: 1 });
        let [start, end] =
            [index, index + 1].map(|n| (u128::from(total) * u128::from(n) / u128::from(count)) as u64);
        let mut stream = Self {
            files,
            pieces: Pieces::new(parts, options.chunk_bytes, shape),
            options,
            joins,
            disk: Disk::open(),
            share: start..end,
            position: start,
            segment: None,
            next_sequence: HashMap::new(),
            next_raw_frame: 0,
            frame_shift: 0,
            next_frame_shift: 0,
            recorded: Vec::new(),
            raw_chunks: 0,
            zero_chunks: 0,
        };
        while stream.pieces.peek()?.is_some_and(|piece| piece.position < start) {
            stream.skip_one()?;
            // They are for an earlier shard to count.
            stream.pieces.deduplicator.input_faults = InputFaults::default();
        }
        Ok(stream)
    }

    pub fn files(&self) -> &[InputFile] {
        &self.files
    }

    /// Each recording of a joined file counts as a file here.
    fn parts(&self) -> impl Iterator<Item = &InputFile> {
        self.pieces.parts.iter().map(|part| &part.file)
    }

    /// The runs that its chunks belong to, in order.
    pub fn runs(&self) -> Vec<u32> {
        let mut runs: Vec<_> = self.parts().map(|file| run_of(file, self.options)).collect();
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
        let sizes = self.parts().map(|file| file.header.as_ref().map(|header| header.chunk_bytes));
        sizes.map(|size| size.unwrap_or(self.options.chunk_bytes)).max().expect("there is a file")
    }

    /// Bytes of the input done, and in all.
    pub fn progress(&self) -> (u64, u64) {
        (self.position - self.share.start, self.share.end - self.share.start)
    }

    pub fn input_faults(&self) -> InputFaults {
        self.pieces.deduplicator.input_faults
    }

    /// Names the recorded runs of which chunks are missing so far.
    pub fn shortfalls(&self) -> impl Iterator<Item = String> {
        self.pieces.deduplicator.shortfalls()
    }

    /// The file that comes next, with the header of the part of it that does. From now on the stream
    /// ends where the recorded settings change, until this is called again.
    pub fn next_segment(&mut self) -> Result<Option<&InputFile>> {
        let end = self.share.end;
        self.segment = self.pieces.peek()?.filter(|piece| piece.position < end).map(|piece| piece.part);
        Ok(self.segment.map(|part| &self.pieces.parts[part].file))
    }

    /// What the recording says of a chunk of the latest fill, or of each of its stretches, if it has been judged before.
    pub fn recorded(&self, filled: &Filled) -> &[Option<Recorded>] {
        let found = self.recorded.iter().find(|(label, _)| *label == filled.descriptor.label);
        found.map_or(&[], |(_, recorded)| recorded)
    }

    /// Passes over a chunk, reading only what it takes to count its frames.
    fn skip_one(&mut self) -> Result<Option<Filled>> {
        let Some(taken) = self.take()? else { return Ok(None) };
        let shape = self.pieces.shape;
        self.recorded.clear();
        let frames = match &taken.0.data {
            Data::Raw { file, offset } => {
                frames_in_table(file, *offset, self.options.chunk_bytes, shape).unwrap_or(0)
            }
            Data::Recorded { words, .. } | Data::Joined { words, .. } => frames_in(words.as_bytes(), shape),
            Data::Lost { .. } => 0,
        };
        Ok(Some(self.label(taken, frames)))
    }

    fn take(&mut self) -> Result<Option<Taken>> {
        if self.options.looping && self.pieces.peek()?.is_none() {
            self.pieces.rewind();
            self.frame_shift = self.next_frame_shift;
        }
        let Some(&Piece { part, position, .. }) = self.pieces.peek()? else { return Ok(None) };
        let changes = |first: usize| {
            first != part && !self.pieces.parts[first].is_configured_as(&self.pieces.parts[part])
        };
        if position >= self.share.end || self.segment.is_some_and(changes) {
            return Ok(None);
        }
        self.position = position.max(self.share.start);
        let header = self.pieces.parts[part].file.header.as_ref();
        let joined = header.filter(|header| Some(header.selection()) == self.joins);
        let piece = self.pieces.pop(joined.map(|header| header.chunk_bytes))?.expect("it has been peeked at");
        let Options { run, looping, .. } = self.options;
        let next_run = self.pieces.peek()?.map(|next| run.or(next.run).unwrap_or(0));
        let last = !looping && next_run != Some(run.or(piece.run).unwrap_or(0));
        Ok(Some(Taken(piece, last)))
    }

    fn label(&mut self, Taken(piece, last): Taken, frames: u64) -> Filled {
        let mut shifted = |first_frame: u64| {
            let first_frame = first_frame.saturating_add(self.frame_shift);
            self.next_frame_shift = self.next_frame_shift.max(first_frame.saturating_add(frames));
            first_frame
        };
        let holding = |words: Vec<u32>| SlotContent::Chunk { bytes: words.as_bytes().len() as u64 };
        let (first_frame, holds, judged, stretches) = match piece.data {
            Data::Raw { .. } => {
                self.next_raw_frame += frames;
                let holds = SlotContent::Chunk { bytes: self.options.chunk_bytes as u64 };
                (self.next_raw_frame - frames, holds, vec![None], Vec::new())
            }
            Data::Recorded { first_frame, words, judged } => {
                (shifted(first_frame), holding(words), vec![judged], Vec::new())
            }
            Data::Joined { words, stretches, judged } => {
                (stretches[0].first_frame, holding(words), judged, stretches)
            }
            Data::Lost { chunks } => (0, SlotContent::Loss { chunks }, vec![None], Vec::new()),
        };
        let run = self.options.run.or(piece.run).unwrap_or(0);
        let sequence = self.next_sequence.entry(run).or_default();
        let descriptor = Descriptor { label: Label { run, sequence: *sequence, first_frame, last }, holds };
        *sequence = descriptor.next_sequence() + (judged.len() - 1) as u64;
        self.recorded.push((descriptor.label, judged));
        Filled { descriptor, frames, stretches }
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

        let (chunk_bytes, shape) = (self.options.chunk_bytes, self.pieces.shape);
        self.recorded.clear();
        let mut reads = Vec::new();
        for (Taken(piece, _), slot) in batch.iter_mut().zip(slots.iter_mut()) {
            if let Data::Recorded { words, .. } = &mut piece.data
                && words.as_bytes().len() > slot.len()
                && let Ok(chunk) = Chunk::parse(words.as_bytes(), shape)
            {
                *words = chunk.packed_within(slot.len());
            }
            let bytes = match &piece.data {
                Data::Raw { .. } => chunk_bytes,
                Data::Recorded { words, .. } | Data::Joined { words, .. } => words.as_bytes().len(),
                Data::Lost { .. } => 0,
            };
            ensure!(
                bytes <= slot.len(),
                "{} has a chunk of {bytes} bytes, and a slot holds {}: raise the node's --chunk-bytes",
                self.pieces.parts[piece.part].file.path.display(),
                slot.len()
            );
            match &piece.data {
                Data::Raw { file, offset } => {
                    reads.push(Read { file, offset: *offset, buffer: &mut slot[..bytes] })
                }
                Data::Recorded { words, .. } | Data::Joined { words, .. } => {
                    slot[..bytes].copy_from_slice(words.as_bytes())
                }
                Data::Lost { .. } => {}
            }
        }
        let mut results = self.disk.read(&mut reads).into_iter();

        let mut filled = Vec::new();
        for (Taken(mut piece, last), slot) in batch.into_iter().zip(slots) {
            let frames = match piece.data {
                Data::Raw { offset, .. } => match results.next().expect("each raw chunk has a read") {
                    Ok(bytes) if bytes == chunk_bytes => {
                        let frames = frames_in(&slot[..bytes], shape);
                        self.raw_chunks += 1;
                        self.zero_chunks +=
                            u64::from(frames == 0 && slot[..bytes].iter().all(|&byte| byte == 0));
                        frames
                    }
                    result => {
                        let why = result
                            .map_or_else(|error| error.to_string(), |_| "the file was cut short".into());
                        self.pieces.report(piece.part, offset, format!("a chunk is lost: {why}"));
                        piece.data = Data::Lost { chunks: 1 };
                        0
                    }
                },
                Data::Recorded { ref words, .. } | Data::Joined { ref words, .. } => {
                    frames_in(words.as_bytes(), shape)
                }
                Data::Lost { .. } => 0,
            };
            filled.push(self.label(Taken(piece, last), frames));
        }
        Ok(filled)
    }

    fn skip(&mut self, _scratch: &mut [u8]) -> Result<Option<Filled>> {
        self.skip_one()
    }

    fn is_sparse(&self) -> bool {
        self.files.iter().any(|file| file.is_recording)
    }
}

fn run_of(file: &InputFile, options: Options) -> u32 {
    options.run.or(file.header.as_ref().map(|header| header.run)).unwrap_or(0)
}

fn frames_in(chunk: &[u8], shape: ChunkShape) -> u64 {
    Chunk::parse(chunk, shape).map_or(0, |chunk| chunk.frame_count() as u64)
}

/// Counts a raw chunk's frames without reading its hits.
fn frames_in_table(file: &File, offset: u64, chunk_bytes: usize, shape: ChunkShape) -> Option<u64> {
    let mut words = vec![0_u32; chunk_bytes / size_of::<u32>()];
    let mut read_last = |count: usize| {
        let start = words.len().checked_sub(count)?;
        file.read_exact_at(words[start..].as_mut_bytes(), offset + (start * size_of::<u32>()) as u64).ok()?;
        words.last().copied()
    };
    let frames = read_last(1)?;
    read_last(shape.groups() * frames as usize + 2)?;
    Some(frames_in(words.as_bytes(), shape))
}
