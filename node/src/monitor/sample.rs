//! Counts the sampled frames into the inspector's cells, each different frame once.
//!
//! A sample that is played in a loop would otherwise turn every chance gap into a dead region.

use std::collections::HashMap;

use thresher_layout::{Chunk, ChunkShape};
use xxhash_rust::xxh3::xxh3_64;
use zerocopy::IntoBytes;

use crate::inspection::inspector::Inspector;
use crate::inspection::recent::{MAX_REMEMBERED_FRAMES, SampleSums};

/// What a live node samples: enough to see a dead sensor in ten seconds, for a thousandth of a core.
pub(super) const LIVE_BYTES_A_SECOND: f64 = 2e6;

#[derive(Default)]
pub(super) struct Counter {
    pub sums: SampleSums,
    /// All frames, and the items in each of their groups.
    pub frames: u64,
    pub items: Vec<u64>,
    /// When each frame was counted, by its hash.
    counted: HashMap<u64, f64>,
    /// For each cell, the frame that counted in it last.
    last_frame: Vec<u64>,
}

impl Counter {
    pub fn new(inspector: &dyn Inspector, shape: ChunkShape) -> Self {
        Self {
            sums: SampleSums {
                cells: vec![0; inspector.cells()],
                measures: vec![0; inspector.measures()],
                ..SampleSums::default()
            },
            frames: 0,
            items: vec![0; shape.groups()],
            counted: HashMap::new(),
            last_frame: vec![0; inspector.cells()],
        }
    }

    /// Only the totals of frames and items go on.
    pub fn begin_anew(&mut self, inspector: &dyn Inspector, shape: ChunkShape) {
        let mut items = std::mem::take(&mut self.items);
        items.resize(shape.groups(), 0);
        *self = Self { frames: self.frames, items, ..Self::new(inspector, shape) };
    }

    /// Lets the frames that were counted until then count again.
    pub fn forget_until(&mut self, seconds: f64) {
        self.counted.retain(|_, counted| *counted > seconds);
    }

    pub fn count(&mut self, chunk: &Chunk, inspector: &dyn Inspector, seconds: f64) {
        if self.counted.len() > MAX_REMEMBERED_FRAMES {
            self.counted.clear();
        }
        inspector.measure_stretch(chunk, &mut self.sums.measures);
        let item_words = chunk.shape().item_words();
        for frame in chunk.frames() {
            self.frames += 1;
            let groups = self.items.iter_mut().zip(frame.groups());
            groups.for_each(|(sum, words)| *sum += (words.len() / item_words) as u64);
            if frame.words().is_empty() {
                continue;
            }
            let known = self.counted.len();
            self.counted.entry(xxh3_64(frame.words().as_bytes())).or_insert(seconds);
            if self.counted.len() == known {
                self.sums.repeated_frames += 1;
                continue;
            }
            self.sums.new_frames += 1;
            inspector.measure(frame, &mut self.sums.measures);
            inspector.locate(frame, &mut |cell| {
                let last_frame = std::mem::replace(&mut self.last_frame[cell], self.frames);
                self.sums.cells[cell] += u64::from(last_frame != self.frames);
            });
        }
    }
}
