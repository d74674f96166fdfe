//! The baseline of a POD that has light among its first samples. `pods.cuh` is the same.
//!
//! Light only ever lowers the counts. So of some blocks of samples, those are dark whose sums lie within the noise of
//! the highest. They are taken from the POD's start, and from its end too unless most of those at the start are dark:
//! after a large pulse an amplifier overshoots.

pub(super) const BASELINE_BLOCK: u32 = 8;
pub(super) const MIN_END_BLOCKS: u32 = 4;

/// The sum of the dark samples, and their number. `saturated` has the lowest and the highest count that is.
#[inline(never)]
pub(super) fn dark_samples(samples: &[u16], window: u32, saturated: [u32; 2]) -> Option<(u64, u64)> {
    const BLOCK: usize = BASELINE_BLOCK as usize;
    let leading = (window / BASELINE_BLOCK) as usize;
    let (start, rest) = samples.split_at(leading * BLOCK);
    let end = rest.as_rchunks::<BLOCK>().1.iter().rev().take(leading.max(MIN_END_BLOCKS as usize));
    // The sum and the swing of each of the first so many that is not saturated.
    let blocks = |count: usize| {
        start.as_chunks::<BLOCK>().0.iter().chain(end.clone()).take(count).filter_map(|block| {
            let counts = block.map(u32::from);
            let (lowest, highest) = (counts.into_iter().min()?, counts.into_iter().max()?);
            (!(saturated[0]..=saturated[1]).contains(&lowest))
                .then(|| (counts.into_iter().sum::<u32>(), highest - lowest))
        })
    };
    let tolerance = BASELINE_BLOCK * (1 + blocks(usize::MAX).map(|(_, swing)| swing).min()?);
    let dark_among = |count: usize| {
        let highest = blocks(count).map(|(sum, _)| sum).max().unwrap_or(0);
        let dark = blocks(count).filter(|&(sum, _)| sum + tolerance >= highest);
        dark.fold((0, 0), |(total, dark), (sum, _)| (total + u64::from(sum), dark + 1))
    };
    let at_start = Some(dark_among(leading)).filter(|&(_, dark)| 2 * dark > leading.max(2) as u64);
    let (total, dark) = at_start.unwrap_or_else(|| dark_among(usize::MAX));
    Some((total, dark * BLOCK as u64))
}
