//! One CUDA stream, with the buffers of a launch.

use std::ops::Range;
use std::sync::Arc;

use thresher_layout::{Chunk, Reason};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::compute::gpu::GpuError::{self, Garbled};
use crate::compute::gpu::{Buffer, Gpu, Grid, Kernel, Stream};
use crate::tracking::event::SearchResult;

pub const THREADS: u32 = 128;
const MAX_FRAMES: usize = 4096;
/// A launch ends before the frame that would take its workspaces past this.
const WORKSPACE_WORDS: usize = 8 << 20;
const WORKSPACE_ALIGNMENT_WORDS: usize = 32;
/// A track has three hits of its own, and no more that it shares, beside its head of seven words.
const PRODUCT_WORDS_PER_HIT: usize = 5;

/// A kernel that searches an event with each block.
pub trait EventKernel: Send + 'static {
    const NAME: &'static str;

    /// Its struct `Rules`. `None` if the generated formulas cannot follow the settings.
    fn rules(&self) -> Option<Vec<u32>>;

    /// What its last parameter points to, if it has one more than the usual six.
    fn geometry(&self) -> &[u8] {
        &[]
    }

    /// The words that a frame's workspace needs, or why the frame is given up unseen.
    fn workspace_words(&self, chunk: &Chunk, frame: usize) -> Result<usize, Reason>;
}

/// As in `block.cuh`. The number of the product's words stands before the first.
#[derive(FromBytes, KnownLayout, Immutable)]
#[repr(C)]
struct Record {
    is_done: u32,
    reason: u32,
    repeats: u32,
    start: u32,
    length: u32,
}

const fn result_words(frames: usize) -> usize {
    1 + frames * size_of::<Record>() / size_of::<u32>()
}

pub struct Launcher<K> {
    stream: Stream,
    described: K,
    kernel: Kernel,
    rules: Vec<u32>,
    geometry: Buffer<u8>,
    buffers: Buffers,
    /// The frames whose results are on the host, and have not been asked for.
    waiting: Range<usize>,
    first_frame: usize,
}

#[derive(Default)]
struct Buffers {
    items: Buffer<u32>,
    /// The starts of the frames' layers, and then those of their workspaces.
    table: Buffer<u32>,
    workspaces: Buffer<u32>,
    results: Buffer<u32>,
    product: Buffer<u32>,
}

impl<K: EventKernel> Launcher<K> {
    pub fn new(gpu: &Arc<Gpu>, described: K) -> Result<Self, GpuError> {
        let mut stream = Stream::new(gpu)?;
        Ok(Self {
            kernel: gpu.kernel(K::NAME)?,
            rules: described.rules().ok_or(GpuError::UnfitSettings)?,
            geometry: stream.table(described.geometry())?,
            buffers: Buffers::default(),
            waiting: 0..0,
            first_frame: 0,
            described,
            stream,
        })
    }

    /// Must be asked for all frames of a chunk, in order.
    pub fn search(
        &mut self,
        chunk: &Chunk,
        frame: usize,
        out: &mut Vec<u32>,
    ) -> Result<SearchResult, GpuError> {
        if self.waiting.is_empty() {
            if let Err(reason) = self.described.workspace_words(chunk, frame) {
                return Ok(Err(reason));
            }
            self.launch(chunk, frame)?;
        }
        assert_eq!(self.waiting.next(), Some(frame), "frames are asked for in order");
        let words = &self.buffers.results.downloaded()[result_words(frame - self.first_frame)..];
        match *Record::ref_from_prefix(words.as_bytes()).map_err(|_| Garbled)?.0 {
            Record { is_done: 1, reason: 0, repeats, start, length } => {
                let tracks =
                    self.buffers.product.downloaded().get(start as usize..start as usize + length as usize);
                out.extend(tracks.ok_or(Garbled)?);
                Ok(Ok(repeats))
            }
            Record { is_done: 1, reason, .. } => Reason::from_code(reason).map(Err).ok_or(Garbled),
            _ => Err(Garbled),
        }
    }

    fn launch(&mut self, chunk: &Chunk, first: usize) -> Result<(), GpuError> {
        let (mut places, mut workspace_words) = (Vec::new(), 0);
        for frame in (first..chunk.frame_count()).take(MAX_FRAMES) {
            match self.described.workspace_words(chunk, frame) {
                Ok(words) if frame == first || workspace_words + words <= WORKSPACE_WORDS => {
                    places.push(workspace_words as u32);
                    workspace_words += words.next_multiple_of(WORKSPACE_ALIGNMENT_WORDS);
                }
                _ => break,
            }
        }
        let frames = first..first + places.len();
        let stretch = chunk.stretch(frames.clone());
        let (stream, Buffers { items, table, workspaces, results, product }) =
            (&mut self.stream, &mut self.buffers);
        stream.upload(items, stretch.words())?;
        stream.upload(table, &[stretch.starts(), &places].concat())?;
        stream.clear(results, result_words(frames.len()))?;
        stream.reserve(workspaces, workspace_words)?;
        stream.reserve(product, PRODUCT_WORDS_PER_HIT * stretch.word_count() / chunk.shape().item_words())?;
        let grid = Grid { blocks: frames.len() as u32, threads_per_block: THREADS };
        let arguments = [
            items.address(),
            table.address(),
            self.rules.as_bytes(),
            workspaces.address(),
            results.address(),
            product.address(),
            self.geometry.address(),
        ];
        // SAFETY: these are the kernel's parameters, of which it may leave out the last. The table has been checked
        // against the items, and the workspaces and the product have room for its hits.
        unsafe { stream.launch(&self.kernel, grid, &arguments) };
        stream.download(results, result_words(frames.len()))?;
        stream.finish()?;
        stream.download(product, results.downloaded()[0] as usize)?;
        stream.finish()?;
        (self.first_frame, self.waiting) = (first, frames);
        Ok(())
    }
}
