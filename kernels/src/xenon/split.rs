//! Splits a short pulse in two at its natural break, as strax does. `finder.cuh` is the same.
//!
//! The natural break is the cut that leaves the least variance of the light's times within the two parts.

use super::formulas::pulse::{BreakCuts, Moments, variance, variance_between};

/// The moments of no more samples fit an `i64`.
pub(super) const MAX_SPLIT_SAMPLES: u32 = 1500;

/// As the struct of that name in `rules.cuh`.
#[derive(Clone, Copy, zerocopy::IntoBytes, zerocopy::Immutable)]
#[repr(C)]
pub(super) struct SplitRules {
    pub max_samples: u32,
    /// Lower samples are noise.
    pub threshold: i32,
    pub cuts: BreakCuts<f32>,
}

impl SplitRules {
    /// Where the second part begins, if the pulse with this summed waveform is to be split.
    #[inline(always)]
    pub fn natural_break(&self, sum: &[i32]) -> Option<u32> {
        if sum.len() > self.max_samples as usize {
            return None;
        }
        let light = |sample: i32| i64::from(if sample > self.threshold { sample } else { 0 });
        let with = |[a, b, c]: [i64; 3], place: i64, light: i64| {
            [a + light, b + light * place, c + light * place * place]
        };
        let floats = |[a, b, c]: [i64; 3]| -> Moments<f32> { [a as f32, b as f32, c as f32] };
        if (sum.iter().map(|&sample| light(sample)).sum::<i64>() as f32) < self.cuts.min_flash {
            return None;
        }
        let all =
            (0..).zip(sum).fold([0; 3], |moments, (place, &sample)| with(moments, place, light(sample)));
        if variance(floats(all)) < self.cuts.max_flash_variance {
            return None;
        }
        // Each cut lies between two samples with light.
        let (mut early, mut after_last, mut greatest, mut best) = ([0; 3], 0, 0.0, None);
        for (place, &sample) in (0..).zip(sum).filter(|&(_, &sample)| light(sample) > 0) {
            let parts = (floats(early), floats([all[0] - early[0], all[1] - early[1], all[2] - early[2]]));
            let between = variance_between(parts.0, parts.1);
            if between > greatest {
                (greatest, best) = (between, Some((parts, (after_last + place) as u32 / 2)));
            }
            (early, after_last) = (with(early, place, light(sample)), place + 1);
        }
        best.filter(|&((early, late), _)| self.cuts.pass(early, late)).map(|(_, place)| place)
    }
}
