//! The sensors and pixels whose hits the selection ignores. They are still stored.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::hit::RawHit;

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
pub(super) struct MaskIndex {
    mask: Mask,
    /// A bit for each sensor id, and one for each hash of a pixel id. Only where one is set need the mask be asked.
    sensors: Vec<u64>,
    pixels: Vec<u64>,
}

const HASH_BITS: u32 = 18;

fn hash(pixel_id: u32) -> usize {
    (pixel_id.wrapping_mul(0x9e37_79b9) >> (32 - HASH_BITS)) as usize
}

impl MaskIndex {
    pub fn of(mask: Mask) -> Self {
        let (mut sensors, mut pixels) = (vec![0; (1 << u16::BITS) / 64], vec![0; (1 << HASH_BITS) / 64]);
        let set = |bits: &mut [u64], bit: usize| bits[bit / 64] |= 1 << (bit % 64);
        mask.sensors.iter().for_each(|&id| set(&mut sensors, id.into()));
        mask.pixels.iter().for_each(|&id| set(&mut pixels, hash(id)));
        Self { mask, sensors, pixels }
    }

    pub fn is_empty(&self) -> bool {
        self.mask.is_empty()
    }

    #[inline]
    pub fn lets_through(&self, hit: RawHit) -> bool {
        let has = |bits: &[u64], bit: usize| bits[bit / 64] >> (bit % 64) & 1 == 1;
        !(has(&self.sensors, hit.sensor().into()) | has(&self.pixels, hash(hit.pixel_id)))
            || !self.mask.hides(hit.pixel_id)
    }
}
