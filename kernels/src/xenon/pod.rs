//! A frame is a row of PODs, in any order. Each is three words and then its samples, two to a word.
//!
//! ```text
//! | channel | start | samples | s0 s1 | s2 s3 | ... |
//! ```

use thresher_layout::ChunkShape;
use zerocopy::{FromBytes, IntoBytes};

pub const SHAPE: ChunkShape = ChunkShape::new(1, 1);
/// No POD ends later, in samples from its frame's start. At 10 ns, it is 40 s.
pub const LAST_SAMPLE: u32 = 4_000_000_000;
/// A POD of this channel holds, as its four samples, the ns from the run's start to the frame's.
const CLOCK_CHANNEL: u32 = u32::MAX;
pub(super) const HEAD_WORDS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pod<'a> {
    pub channel: u32,
    /// In samples from the frame's start.
    pub start: u32,
    /// ADC counts.
    pub samples: &'a [u16],
}

impl<'a> Pod<'a> {
    pub fn append_to(self, frame: &mut Vec<u32>) {
        frame.extend([self.channel, self.start, self.samples.len() as u32]);
        let first = frame.len();
        frame.resize(first + self.samples.len().div_ceil(2), 0);
        frame[first..].as_mut_bytes()[..size_of_val(self.samples)].copy_from_slice(self.samples.as_bytes());
    }

    /// The frame's time, if this is no waveform but holds that.
    #[inline]
    pub(super) fn as_frame_time(&self) -> Option<u64> {
        u64::read_from_bytes(self.samples.as_bytes()).ok().filter(|_| self.channel == CLOCK_CHANNEL)
    }

    /// Takes the first from `words`. If there is no whole one, they stay as they are.
    #[inline]
    pub(super) fn take(words: &mut &'a [u32]) -> Option<Self> {
        let (&[channel, start, length], rest) = words.split_first_chunk::<HEAD_WORDS>()?;
        start.checked_add(length).filter(|&end| end <= LAST_SAMPLE)?;
        let (own, rest) = rest.split_at_checked(length.div_ceil(2) as usize)?;
        *words = rest;
        Some(Self { channel, start, samples: &samples_in(own)[..length as usize] })
    }
}

/// Those of a frame, up to the first that is broken.
pub fn pods_in(mut words: &[u32]) -> impl Iterator<Item = Pod<'_>> {
    std::iter::from_fn(move || Pod::take(&mut words)).filter(|pod| pod.as_frame_time().is_none())
}

/// Makes a frame say how many ns after the run's start it starts.
pub fn append_frame_time(time_ns: u64, frame: &mut Vec<u32>) {
    let samples: [u16; 4] = zerocopy::transmute!(time_ns);
    Pod { channel: CLOCK_CHANNEL, start: 0, samples: &samples }.append_to(frame);
}

/// The earliest that a frame gives.
pub fn frame_time_in(mut words: &[u32]) -> Option<u64> {
    std::iter::from_fn(|| Pod::take(&mut words)).filter_map(|pod| pod.as_frame_time()).min()
}

#[inline]
pub(super) fn samples_in(words: &[u32]) -> &[u16] {
    <[u16]>::ref_from_bytes(words.as_bytes()).expect("a word holds two")
}

/// Asks the cache for about a POD's length of `items` from `first` on. They need not exist.
#[inline(always)]
pub(super) fn prefetch<T>(items: &[T], first: usize) {
    #[cfg(target_arch = "x86_64")]
    for line in 0..4 {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 has the instruction, and it never faults.
        unsafe {
            _mm_prefetch::<_MM_HINT_T0>(
                items.as_ptr().wrapping_add(first).wrapping_byte_add(64 * line).cast(),
            )
        };
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (items, first);
}
