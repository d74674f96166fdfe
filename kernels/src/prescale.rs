//! Keeps an unbiased sample of all frames.

use thresher_layout::{FrameId, Reason};

use crate::candidate::Kept;

/// The finaliser of SplitMix64. Recorded verdicts depend on it, so it never changes.
fn mix(mut x: u64) -> u64 {
    x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

/// Flags the chosen frames among `kept`, and adds those that are not there. It stays in frame order.
pub fn apply(one_in: u32, first: FrameId, frames: usize, kept: &mut Vec<Kept>) {
    const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
    let Some(greatest) = u64::MAX.checked_div(one_in.into()) else { return };
    let run = mix(u64::from(first.run).wrapping_add(GOLDEN));
    let hash =
        |index: usize| mix(first.frame.wrapping_add(index as u64).wrapping_mul(GOLDEN).wrapping_add(run));

    let selected = kept.len();
    for index in (0..frames).filter(|&index| hash(index) <= greatest) {
        match kept[..selected].binary_search_by_key(&index, |frame| frame.index) {
            Ok(place) => kept[place].prescaled = true,
            Err(_) => kept.push(Kept { index, reason: Reason::Prescale, prescaled: true, candidate: None }),
        }
    }
    kept.sort_by_key(|frame| frame.index);
}
