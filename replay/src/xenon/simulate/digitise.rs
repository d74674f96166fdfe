//! Turns one channel's photoelectrons into PODs: shaping, noise, the threshold and saturation.

use rand::RngExt;
use rand_distr::StandardNormal;
use thresher_kernels::xenon::Pod;

use crate::random::Random;

/// That of the default settings.
pub(super) const SAMPLE_NS: u32 = 10;
/// Samples that are stored before the first photoelectron, and after the last.
const BEFORE: u32 = 46;
const AFTER: u32 = 16;
const BASELINE_COUNTS: f32 = 16_000.0;
/// The response to one photoelectron is tabulated at so many samples, for so many times within a sample.
const TAPS: usize = 12;
const PHASES: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct Photoelectron {
    /// In samples from the frame's start, and later than [`BEFORE`].
    pub time: f32,
    pub area: f32,
}

pub(super) struct Amplifier {
    shapes: [[f32; TAPS]; PHASES],
    /// Both in phe a sample.
    noise: f32,
    threshold: f32,
}

impl Amplifier {
    /// It triggers on a quarter of a photoelectron.
    pub fn high_gain() -> Self {
        Self::new(60.0, 0.011, 0.07)
    }

    pub fn low_gain() -> Self {
        Self::new(30.0, 0.08, 10.0)
    }

    fn new(width_at_a_tenth_ns: f32, noise: f32, threshold: f32) -> Self {
        let sigma = width_at_a_tenth_ns / SAMPLE_NS as f32 / (8.0 * 10_f32.ln()).sqrt();
        let shape = |phase: usize| {
            let centre = (TAPS / 2 - 1) as f32 + (phase as f32 + 0.5) / PHASES as f32 - 0.5;
            let taps: [f32; TAPS] =
                std::array::from_fn(|tap| (-0.5 * ((tap as f32 - centre) / sigma).powi(2)).exp());
            taps.map(|height| height / taps.iter().sum::<f32>())
        };
        Self { shapes: std::array::from_fn(shape), noise, threshold }
    }

    /// Appends the PODs to `frame`. `light` is in order of time.
    pub fn digitise(
        &self,
        channel: u16,
        gain: f32,
        light: &[Photoelectron],
        random: &mut Random,
        frame: &mut Vec<u32>,
    ) {
        let are_near =
            |one: &Photoelectron, next: &Photoelectron| next.time as u32 <= one.time as u32 + BEFORE + AFTER;
        for burst in light.chunk_by(are_near) {
            let start = burst[0].time as u32 - BEFORE;
            let mut signal = vec![0.0; (burst[burst.len() - 1].time as u32 + AFTER - start) as usize];
            for &Photoelectron { time, area } in burst {
                let own = &mut signal[(time as u32 - start) as usize - (TAPS / 2 - 1)..];
                let shape = &self.shapes[(time.fract() * PHASES as f32) as usize];
                own.iter_mut().zip(shape).for_each(|(sum, height)| *sum += area * height);
            }
            if signal.iter().any(|&height| height > self.threshold) {
                // The cast saturates at 0, as the digitiser does.
                let count = |height: &f32| {
                    let noise = self.noise * random.sample::<f32, _>(StandardNormal);
                    (BASELINE_COUNTS + 0.5 - (height + noise) / gain) as u16
                };
                Pod { channel: channel.into(), start, samples: &Vec::from_iter(signal.iter().map(count)) }
                    .append_to(frame);
            }
        }
    }
}
