//! Chooses an unbiased sample of all frames.

use thresher_layout::FrameId;

const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

/// The finaliser of SplitMix64. Recorded verdicts depend on it, so it never changes.
fn mix(mut x: u64) -> u64 {
    x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

/// One frame in so many, by a hash of its run and number. 0 chooses none.
#[derive(Clone, Copy)]
pub(crate) struct Prescale(pub u32);

impl Prescale {
    /// The places, in order, of the chosen ones among so many frames from `first` on.
    pub fn chosen(self, first: FrameId, frames: usize) -> impl Iterator<Item = usize> {
        let chooses = self.chooser(first, 0);
        (0..if self.0 == 0 { 0 } else { frames }).filter(move |&place| chooses(place))
    }

    /// Tells whether the frame so many places after `first` is chosen. Each `salt` gives an independent choice.
    pub fn chooser(self, first: FrameId, salt: u64) -> impl Fn(usize) -> bool {
        let greatest = u64::MAX.checked_div(self.0.into());
        let run = mix(u64::from(first.run).wrapping_add(GOLDEN) ^ salt);
        move |place| {
            Some(mix(first.frame.wrapping_add(place as u64).wrapping_mul(GOLDEN).wrapping_add(run)))
                <= greatest
        }
    }
}
