//! Gives the search the hits as a perfect detector would have sent them: none that are masked, and each with its true
//! stamp, in its true frame. So no backend knows of masks, offsets or time-walk.

use std::ops::Range;

use thresher_layout::{Chunk, ChunkWriter, LAYERS};
use zerocopy::{FromBytes, IntoBytes};

use super::hit::{FRAME_NS, GROUPS, RawHit, TOT_VALUES, hits_of};
use super::mask::{Mask, MaskIndex};
use super::sensors::{SENSOR_IDS, Sensors};

pub struct Corrections {
    mask: MaskIndex,
    /// By sensor id, in whole ns. An unknown sensor has none.
    offsets: Vec<Option<i16>>,
    walk: [i16; TOT_VALUES],
    /// The most frames by which a hit is stamped early, and late.
    early_frames: usize,
    late_frames: usize,
}

impl Corrections {
    pub(super) fn new(sensors: &Sensors, walk_ns: [f32; TOT_VALUES], mask: Mask) -> Self {
        let (mut offsets, walk) = (vec![None; SENSOR_IDS], walk_ns.map(|ns| ns.round() as i16));
        for sensor in sensors.iter() {
            offsets[usize::from(sensor.id)] = Some(sensor.time_offset_ns.round() as i16);
        }
        let [early_frames, late_frames] = [-1, 1].map(|sign| {
            let most = |delays: &mut dyn Iterator<Item = &i16>| delays.map(|ns| sign * ns).max().unwrap_or(0);
            let ns = most(&mut offsets.iter().flatten()) + most(&mut walk.iter());
            (ns.max(0) as usize).div_ceil(FRAME_NS as usize)
        });
        Self { mask: MaskIndex::of(mask), offsets, walk, early_frames, late_frames }
    }

    /// The most frames by which a hit moves.
    pub fn reach(&self) -> usize {
        self.early_frames.max(self.late_frames)
    }

    /// The frames of a chunk in which the hits of these frames may have been stamped.
    pub(crate) fn sources(&self, frames: Range<usize>, all: usize) -> Range<usize> {
        frames.start.saturating_sub(self.early_frames)..all.min(frames.end + self.late_frames)
    }

    /// By how much a hit is stamped late. A damaged one is left as it is.
    #[inline]
    pub fn delay_ns(&self, hit: RawHit) -> i32 {
        let offset = self.offsets.get(usize::from(hit.sensor())).copied().flatten();
        offset.map_or(0, |offset| i32::from(offset + self.walk[hit.time_over_threshold()]))
    }

    /// Takes a corrected hit. Gives it as it came, and how many frames later.
    pub fn as_stamped(&self, hit: RawHit) -> (RawHit, isize) {
        delayed(hit, self.delay_ns(hit))
    }

    /// So many of a chunk's frames, corrected. A hit whose true frame lies outside the chunk is left out.
    pub fn apply<'a>(&self, chunk: &Chunk<'a>, frames: Range<usize>, room: &'a mut ChunkWriter) -> Chunk<'a> {
        if self.mask.is_empty() && self.reach() == 0 {
            return chunk.stretch(frames);
        }
        // The frames that can still get hits, as a ring.
        let slots = (self.early_frames + self.late_frames + 1).next_power_of_two();
        let mut open = vec![[const { Vec::<RawHit>::new() }; GROUPS]; slots];
        let mut sources = self.sources(frames.clone(), chunk.frame_count()).peekable();
        room.clear();
        for frame in frames.clone() {
            while let Some(source) = sources.next_if(|&source| source <= frame + self.late_frames) {
                for (layer, words) in chunk.frame(source).groups().take(LAYERS).enumerate() {
                    for &hit in hits_of(words).iter().filter(|&&hit| self.mask.lets_through(hit)) {
                        let is_sound = hit.stray_bits(layer as u32) == 0;
                        let (hit, later) =
                            if is_sound { delayed(hit, -self.delay_ns(hit)) } else { (hit, 0) };
                        let place = source.wrapping_add_signed(later);
                        if frames.contains(&place) {
                            open[place & (slots - 1)][layer].push(hit);
                        }
                    }
                }
            }
            let groups = &mut open[frame & (slots - 1)];
            room.push(
                groups.iter().map(|hits| <[u32]>::ref_from_bytes(hits.as_bytes()).expect("hits are words")),
            );
            groups.iter_mut().for_each(Vec::clear);
        }
        room.as_chunk()
    }
}

/// The hit with its new stamp, and how many frames later that lies.
#[inline(always)]
fn delayed(hit: RawHit, ns: i32) -> (RawHit, isize) {
    let time = hit.time_ns() as i32 + ns;
    let word = hit.carried() << 8 | time.rem_euclid(FRAME_NS as i32) as u32;
    (RawHit { word, ..hit }, time.div_euclid(FRAME_NS as i32) as isize)
}
