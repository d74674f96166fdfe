//! The figures of a pulse that follow from the summed waveform alone.

use zerocopy::FromZeros;

use super::formulas::pulse::{crossing_ns, spread};
use super::plan::Plan;
use super::pulse::{FRACTIONS, Position, Pulse};

/// Samples are cut to so many bits before they are squared, so that the sum of the squares is exact.
pub(super) const SQUARED_BITS: u32 = 15;

/// The areas before a sample.
#[derive(Clone, Copy, Default)]
pub(super) struct Running {
    area: i64,
    positive: i64,
}

/// `sum` is not empty. `running` is scratch. Inlined, its loop would be short of registers.
#[inline(never)]
pub(super) fn measure(plan: &Plan, sum: &[i32], running: &mut Vec<Running>) -> Pulse {
    if running.len() <= sum.len() {
        running.resize(sum.len() + 1, Running::default());
    }
    let running = &mut running[..=sum.len()];
    let (mut area, mut positive, mut summit, mut lowest, mut squares) = (0, 0, i64::MIN, 0, 0_u64);
    let after = &mut running[1..];
    for place in 0..sum.len() {
        let (sample, running) = (i64::from(sum[place]), &mut after[place]);
        area += sample;
        positive += sample.max(0);
        *running = Running { area, positive };
        // The earliest of the highest samples gives the greatest number.
        summit = summit.max(sample << 32 | i64::from(!(place as u32)));
        lowest = lowest.min(sample);
        squares = squares.wrapping_add((sample * sample) as u64);
    }
    let (highest, peak) = (summit >> 32, !summit as u32);
    let shift = (i64::BITS - highest.max(-lowest).leading_zeros()).saturating_sub(SQUARED_BITS);
    if shift > 0 {
        squares = sum.iter().map(|sample| u64::from((sample.unsigned_abs() >> shift).pow(2))).sum();
    }

    let mut pulse = Pulse { samples: sum.len() as u32, position: Position::NONE, ..Pulse::new_zeroed() };
    (pulse.area_phe, pulse.positive_phe) = (plan.phe(area), plan.phe(positive));
    (pulse.negative_phe, pulse.height_phe) = (plan.phe(area - positive), plan.phe(highest));
    pulse.peak_ns = peak as f32 * plan.rules.sample_ns;
    pulse.rms_phe = spread(squares as f32, plan.phe(1 << shift), pulse.area_phe, sum.len() as f32);
    if positive > 0 {
        let levels = FRACTIONS.map(|percent| (positive as u64 * u64::from(percent)).div_ceil(100) as i64);
        let wholes = samples_below(levels, running);
        for ((time, level), whole) in pulse.fraction_ns.iter_mut().zip(levels).zip(wholes) {
            *time = crossing_ns(
                whole as i32 as f32,
                (level - running[whole].positive) as f32,
                sum[whole] as f32,
                plan.rules.sample_ns,
            );
        }
    }
    pulse.fixed_phe = plan.rules.fixed_samples.map(|end| plan.phe(running[sum.len().min(end as usize)].area));
    pulse
}

/// For each level, how many samples leave the positive area under it. The bisections go in step, and so overlap.
#[inline(always)]
fn samples_below<const N: usize>(levels: [i64; N], running: &[Running]) -> [usize; N] {
    let (mut lows, mut span) = ([0; N], running.len() - 1);
    while span > 1 {
        let half = span / 2;
        for (low, level) in lows.iter_mut().zip(levels) {
            *low = std::hint::select_unpredictable(running[*low + half].positive < level, *low + half, *low);
        }
        span -= half;
    }
    lows
}
