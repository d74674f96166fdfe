//! Events with their truth. An event depends only on the seed, the occupancy and its number.

mod collisions;
mod pixels;
mod readout;
mod showers;
mod strips;

use rand::SeedableRng;
use thresher_kernels::selection::Configuration;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Detector;
pub use super::truth::Particle;
use crate::random::Random;
pub use readout::Event;
use readout::Readout;

/// A noisy layer has so many hits of noise for each real one.
const NOISE_TIMES: usize = 8;

/// `occupancy` is how busy an event is, over the usual one.
pub fn events(
    detector: Detector,
    selection: &Configuration,
    seed: u64,
    occupancy: f64,
) -> impl Iterator<Item = Event> + use<> {
    events_with_faults(detector, selection, seed, occupancy, Default::default())
}

/// The same, with some layers dead and some noisy.
pub fn events_with_faults(
    detector: Detector,
    selection: &Configuration,
    seed: u64,
    occupancy: f64,
    [dead, noisy]: [Vec<usize>; 2],
) -> impl Iterator<Item = Event> + use<> {
    let strips = (detector == Detector::Strips).then(|| strips::Strips::of(selection));
    (0_u64..).map(move |frame| {
        let random = &mut Random::seed_from_u64(xxh3_64_with_seed(&frame.to_le_bytes(), seed));
        let mut readout = Readout::default();
        match &strips {
            Some(strips) => strips.fill(&mut readout, occupancy, random),
            None if detector == Detector::Pixels => pixels::fill(&mut readout, occupancy, random),
            None => showers::fill(&mut readout, occupancy, random),
        }
        for &layer in &noisy {
            let own = readout.fired.iter().filter(|fired| fired.0 == layer).count();
            for _ in 0..NOISE_TIMES * own.max(1) {
                let words = match detector {
                    Detector::Pixels => pixels::noise(layer, random),
                    Detector::Strips => Some(strips::noise(random)),
                    Detector::Calorimeter => Some(showers::noise(layer, random)),
                };
                readout.fired.extend(words.map(|words| (layer, words, None)));
            }
        }
        readout.fired.retain(|fired| !dead.contains(&fired.0));
        readout.into_event(detector)
    })
}
