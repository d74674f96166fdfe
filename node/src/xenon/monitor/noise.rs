//! Each channel's noise spectrum, from the baselines of the sampled PODs.

use thresher_kernels::xenon::{Plan, pods_in};

const SAMPLES: usize = 32;
/// The frequencies are 1 to 16 times that at which the samples make one period.
const FREQUENCIES: usize = SAMPLES / 2;
/// For each channel: how many PODs there have been, and then the power at each frequency.
pub(super) const SUMS: usize = 1 + FREQUENCIES;
/// The sums are of whole numbers.
const STEPS_A_SQUARED_COUNT: f64 = 1024.0;

pub(super) fn measure(plan: &Plan, frame: &[u32], sums: &mut [u64]) {
    let (rows, quiet) =
        (sums.as_chunks_mut::<SUMS>().0, SAMPLES.min(plan.settings.keys.pods.baseline_samples as usize));
    for pod in pods_in(frame) {
        let row = plan.readout_of(pod.channel).and_then(|place| rows.get_mut(place));
        if let (Some([pods, sums @ ..]), Some(baseline)) = (row, pod.samples.get(..quiet)) {
            *pods += 1;
            for (sum, power) in sums.iter_mut().zip(powers(baseline)) {
                *sum = sum.saturating_add((f64::from(power) * STEPS_A_SQUARED_COUNT).round() as u64);
            }
        }
    }
}

/// In squared counts. They add up to the variance.
fn powers(baseline: &[u16]) -> [f32; FREQUENCIES] {
    let mean = baseline.iter().map(|&count| f32::from(count)).sum::<f32>() / baseline.len() as f32;
    let mut samples =
        std::array::from_fn(|at| baseline.get(at).map_or(0.0, |&count| f32::from(count) - mean));
    let spectrum = microfft::real::rfft_32(&mut samples);
    // The highest frequency has no mirror image, and the crate packs it beside the mean.
    let power =
        |place: usize| spectrum.get(place + 1).map_or(spectrum[0].im.powi(2), |it| 2.0 * it.norm_sqr());
    std::array::from_fn(|place| power(place) / (SAMPLES * baseline.len()) as f32)
}

/// The mean of [`powers`], if the channel has been sampled.
pub(super) fn spectrum(sums: &[u64], place: usize) -> Option<[f64; FREQUENCIES]> {
    let [pods, sums @ ..] = *sums.as_chunks::<SUMS>().0.get(place)?;
    (pods > 0).then(|| sums.map(|sum| sum as f64 / STEPS_A_SQUARED_COUNT / pods as f64))
}

#[test]
fn a_tone_has_all_its_variance_at_its_frequency() {
    for (periods, variance) in [(3, 5000.0), (16, 10_000.0)] {
        let phase = |at: usize| std::f32::consts::TAU * (periods * at) as f32 / SAMPLES as f32;
        let found =
            powers(&std::array::from_fn::<_, SAMPLES, _>(|at| (16_000.5 + 100.0 * phase(at).cos()) as u16));
        assert!((found[periods - 1] / variance - 1.0).abs() < 0.01, "{found:?}");
        assert!(found.iter().sum::<f32>() - found[periods - 1] < 1.0, "{found:?}");
    }
}
