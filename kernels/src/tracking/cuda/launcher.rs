//! One CUDA stream, with the buffers of a launch.

use std::ffi::CStr;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use thresher_layout::{Chunk, Reason};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::compute::gpu::DriverError::{self, Garbled};
use crate::compute::gpu::{Commands, DeviceBuffer, Gpu, Grid, HostBuffer, Kernel, make_room};
use crate::tracking::event::Searched;

pub const THREADS: u32 = 128;
const MAX_FRAMES: usize = 4096;
/// A launch ends before the frame that would take its workspaces past this.
const WORKSPACE_WORDS: usize = 8 << 20;
const WORKSPACE_ALIGNMENT_WORDS: usize = 32;
/// A track has three hits of its own, and no more that it shares, beside its head of seven words.
const PRODUCT_WORDS_A_HIT: usize = 5;

/// A kernel that searches an event with each block.
pub trait EventKernel: Send + 'static {
    const PTX: &'static str;
    const NAME: &'static CStr;

    /// Its struct `Rules`. `None` if the generated formulas cannot follow the settings.
    fn rules(&self) -> Option<Vec<u32>>;

    /// What its last parameter points to, if it has one more than the usual six.
    fn geometry(&self) -> Option<&[u8]> {
        None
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
    commands: Commands,
    gpu: Arc<Gpu>,
    described: K,
    kernel: Kernel,
    rules: Vec<u32>,
    geometry: Option<DeviceBuffer<u8>>,
    /// With the address and length that they came from.
    items: DeviceBuffer<u32>,
    copied: (usize, usize),
    /// The starts of the frames' layers, and then those of their workspaces.
    table: DeviceBuffer<u32>,
    host_table: Vec<u32>,
    workspaces: DeviceBuffer<u32>,
    results: DeviceBuffer<u32>,
    host_results: HostBuffer<u32>,
    product: DeviceBuffer<u32>,
    host_product: HostBuffer<u32>,
    /// The frames whose results are on the host, and have not been asked for.
    waiting: Range<usize>,
    first_frame: usize,
}

impl<K: EventKernel> Launcher<K> {
    pub fn new(gpu: &Arc<Gpu>, described: K) -> Result<Self, DriverError> {
        let (context, commands) = (&gpu.context, Commands::new(&gpu.context)?);
        let copied = |bytes: &[u8]| {
            let mut buffer = DeviceBuffer::new(context, bytes.len())?;
            // SAFETY: it is waited for, or after an error drained.
            let queued = unsafe { commands.copy_in(bytes, &mut buffer) };
            queued.and_then(|()| commands.wait()).inspect_err(|_| commands.drain()).map(|()| buffer)
        };
        Ok(Self {
            kernel: gpu.load(K::PTX)?.kernel(K::NAME)?,
            rules: described.rules().ok_or(DriverError::UnfitSettings)?,
            geometry: described.geometry().map(copied).transpose()?,
            items: DeviceBuffer::new(context, 0)?,
            copied: (0, 0),
            table: DeviceBuffer::new(context, 0)?,
            host_table: Vec::new(),
            workspaces: DeviceBuffer::new(context, 0)?,
            results: DeviceBuffer::new(context, result_words(MAX_FRAMES))?,
            host_results: HostBuffer::new(context, result_words(MAX_FRAMES))?,
            product: DeviceBuffer::new(context, 0)?,
            host_product: HostBuffer::new(context, 0)?,
            waiting: 0..0,
            first_frame: 0,
            gpu: gpu.clone(),
            described,
            commands,
        })
    }

    /// Must be asked for all frames of a chunk, in order. Nothing reads the chunk once this has returned.
    pub fn search(
        &mut self,
        chunk: &Chunk,
        frame: usize,
        out: &mut Vec<u32>,
    ) -> Result<Searched, DriverError> {
        if self.waiting.is_empty() {
            if let Err(reason) = self.described.workspace_words(chunk, frame) {
                return Ok(Err(reason));
            }
            // A copy may have been queued before the call that failed.
            self.launch(chunk, frame).inspect_err(|_| self.commands.drain())?;
        }
        assert_eq!(self.waiting.next(), Some(frame), "frames are asked for in order");
        let words = &self.host_results[result_words(frame - self.first_frame)..];
        match *Record::ref_from_prefix(words.as_bytes()).map_err(|_| Garbled)?.0 {
            Record { is_done: 1, reason: 0, repeats, start, length } => {
                let tracks = self.host_product.get(start as usize..start as usize + length as usize);
                out.extend(tracks.ok_or(Garbled)?);
                Ok(Ok(repeats))
            }
            Record { is_done: 1, reason, .. } => Reason::from_code(reason).map(Err).ok_or(Garbled),
            _ => Err(Garbled),
        }
    }

    fn launch(&mut self, chunk: &Chunk, first: usize) -> Result<(), DriverError> {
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
        let (items, result_words) = (stretch.words(), result_words(frames.len()));
        self.host_table.clear();
        self.host_table.extend(stretch.starts().iter().chain(&places));

        let commands = &self.commands;
        let source = (items.as_ptr().addr(), items.len());
        let is_there = std::mem::replace(&mut self.copied, source) == source
            && self.gpu.reuses_copies.load(Ordering::Relaxed);
        make_room(commands, &mut self.items, items.len())?;
        make_room(commands, &mut self.table, self.host_table.len())?;
        make_room(commands, &mut self.workspaces, workspace_words)?;
        make_room(
            commands,
            &mut self.product,
            PRODUCT_WORDS_A_HIT * items.len() / chunk.shape().item_words(),
        )?;
        // SAFETY: all is waited for below, or after an error drained by the caller. These are the kernel's parameters.
        // The table has been checked against the items, and the workspaces and the product have room for its hits.
        unsafe {
            commands.copy_in(if is_there { &[] } else { items }, &mut self.items)?;
            commands.copy_in(&self.host_table, &mut self.table)?;
            commands.clear(&mut self.results, result_words)?;
            let grid = Grid { blocks: frames.len() as u32, threads_per_block: THREADS };
            let [items, table, workspaces, results, product] =
                [&self.items, &self.table, &self.workspaces, &self.results, &self.product]
                    .map(DeviceBuffer::address);
            let rules = self.rules.as_bytes();
            match &self.geometry {
                Some(geometry) => commands.launch(
                    &self.kernel,
                    grid,
                    [items, table, rules, workspaces, results, product, geometry.address()],
                ),
                None => {
                    commands.launch(&self.kernel, grid, [items, table, rules, workspaces, results, product])
                }
            }?;
            commands.copy_out(&self.results, &mut self.host_results[..result_words])?;
        }
        commands.wait()?;
        self.fetch_product()?;
        (self.first_frame, self.waiting) = (first, frames);
        Ok(())
    }

    fn fetch_product(&mut self) -> Result<(), DriverError> {
        let words = self.host_results[0] as usize;
        if words > self.product.len {
            return Err(Garbled);
        }
        if words > self.host_product.len() {
            self.host_product = HostBuffer::new(&self.gpu.context, words.next_power_of_two())?;
        }
        if words > 0 {
            // SAFETY: it is waited for at once, or after an error drained by `search`.
            unsafe { self.commands.copy_out(&self.product, &mut self.host_product[..words]) }?;
            self.commands.wait()?;
        }
        Ok(())
    }
}
