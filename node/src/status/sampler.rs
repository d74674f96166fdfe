//! Copies a share of every chunk's frames for the monitor.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use thresher_layout::{Chunk, Label};
use xxhash_rust::xxh3::xxh3_64;
use zerocopy::IntoBytes;

/// A shorter stretch would cut most tracks off from their late hits, so a small share is taken from fewer chunks.
const MIN_STRETCH_BYTES: usize = 8 << 10;

/// It copies nothing until it is given a share and room.
#[derive(Default)]
pub(crate) struct Sampler {
    /// The bits of an `f64`.
    share: AtomicU64,
    offered_bytes: AtomicU64,
    waiting: Mutex<Waiting>,
}

#[derive(Default)]
struct Waiting {
    /// Packed, each after its run's number.
    chunks: Vec<(u32, Vec<u32>)>,
    room_bytes: usize,
}

impl Sampler {
    pub fn set_share(&self, share: f64) {
        self.share.store(share.min(1.0).to_bits(), Relaxed);
    }

    /// Sets the share that would have given so many bytes since the last call.
    pub fn aim_at(&self, bytes: f64) {
        self.set_share(bytes / self.offered_bytes.swap(0, Relaxed) as f64);
    }

    /// Takes one stretch of the frames. The label decides which, so the same input gives the same sample.
    pub fn offer(&self, chunk: &Chunk, label: Label, is_torn: impl FnOnce() -> bool) {
        self.offered_bytes.fetch_add(chunk.frame_bytes() as u64, Relaxed);
        let hash = xxh3_64([label.run.into(), label.sequence, label.first_frame].as_bytes());
        let (all, dither) = (chunk.frame_count(), f64::from(hash as u16) / 65536.0);
        let share = f64::from_bits(self.share.load(Relaxed));
        let least = (MIN_STRETCH_BYTES * all / chunk.frame_bytes().max(1)).clamp(1, all.max(1));
        let wanted = share * all as f64;
        let frames = if wanted < least as f64 {
            least * (wanted / least as f64 + dither) as usize
        } else {
            (wanted + dither) as usize
        };
        if frames == 0 || self.waiting.lock().unwrap().room_bytes == 0 {
            return;
        }
        let first = (hash >> 16) as usize % (all - frames + 1);
        let words = chunk.stretch(first..first + frames).packed();
        if is_torn() {
            return;
        }
        let waiting = &mut *self.waiting.lock().unwrap();
        waiting.room_bytes = waiting.room_bytes.saturating_sub(words.as_bytes().len());
        waiting.chunks.push((label.run, words));
    }

    /// Copying pauses once so many more bytes are waiting.
    pub fn make_room(&self, bytes: usize) {
        let room = &mut self.waiting.lock().unwrap().room_bytes;
        *room = bytes.max(*room);
    }

    pub fn take(&self) -> Vec<(u32, Vec<u32>)> {
        std::mem::take(&mut self.waiting.lock().unwrap().chunks)
    }
}
