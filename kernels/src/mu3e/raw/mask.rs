//! The sensors and pixels whose hits the selection ignores. They are still stored.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use thresher_layout::{Chunk, ChunkWriter, LAYERS};

use super::hit::{RawHit, SHAPE, hits_of};

/// The name of the table that holds the [`Mask`].
pub const MASK: &str = "mask";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mask {
    pub sensors: BTreeSet<u16>,
    /// By pixel id.
    pub pixels: BTreeSet<u32>,
}

impl Mask {
    pub fn is_empty(&self) -> bool {
        self.sensors.is_empty() && self.pixels.is_empty()
    }

    pub fn hides(&self, pixel_id: u32) -> bool {
        self.sensors.contains(&((pixel_id >> 16) as u16)) || self.pixels.contains(&pixel_id)
    }
}

/// A mask in a form that is quick to ask.
pub(crate) struct MaskIndex {
    mask: Mask,
    /// By sensor id: whether the mask hides any of its pixels.
    is_touched: Vec<bool>,
}

impl MaskIndex {
    pub fn of(mask: Mask) -> Self {
        let mut is_touched = vec![false; 1 << 16];
        let sensors = mask.sensors.iter().copied().chain(mask.pixels.iter().map(|id| (id >> 16) as u16));
        sensors.for_each(|sensor| is_touched[usize::from(sensor)] = true);
        Self { mask, is_touched }
    }

    #[inline]
    pub fn lets_through(&self, hit: RawHit) -> bool {
        !self.is_touched[usize::from(hit.sensor())] || !self.mask.hides(hit.pixel_id)
    }

    /// The chunk with only the hits that are judged, or `None` if the mask is empty.
    pub fn apply(&self, chunk: &Chunk) -> Option<Vec<u32>> {
        (!self.mask.is_empty()).then(|| {
            let (mut writer, mut groups) = (ChunkWriter::new(SHAPE), [const { Vec::new() }; LAYERS + 1]);
            for frame in chunk.frames() {
                for (seen, words) in groups[..LAYERS].iter_mut().zip(frame.groups()) {
                    seen.clear();
                    for &hit in hits_of(words).iter().filter(|&&hit| self.lets_through(hit)) {
                        seen.extend([hit.pixel_id, hit.word]);
                    }
                }
                writer.push(groups.iter().map(Vec::as_slice));
            }
            writer.packed()
        })
    }
}
