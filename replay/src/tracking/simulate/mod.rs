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

/// `occupancy` is how busy an event is, over the usual one.
pub fn events(
    detector: Detector,
    selection: &Configuration,
    seed: u64,
    occupancy: f64,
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
        readout.into_event(detector)
    })
}
