//! Events with their truth. An event depends only on the seed, the occupancy and its number.

mod collisions;
mod pixels;
mod showers;
mod strips;

use rand::SeedableRng;
use thresher_kernels::selection::Configuration;
use thresher_kernels::tracking::HitId;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Detector;
pub use super::truth::Particle;
use crate::random::Random;

pub struct Event {
    /// The words of each layer's hits.
    layers: Vec<Vec<u32>>,
    /// Those that have left a hit.
    pub particles: Vec<Particle>,
}

impl Event {
    pub fn groups(&self) -> Vec<&[u32]> {
        self.layers.iter().map(Vec::as_slice).collect()
    }
}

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

#[derive(Default)]
struct Readout {
    particles: Vec<Particle>,
    /// The layer, the words, and the place of the particle unless it is noise.
    fired: Vec<(usize, [u32; 3], Option<usize>)>,
}

impl Readout {
    /// Particles that fire the same pixel or strip share one hit.
    fn into_event(mut self, detector: Detector) -> Event {
        let shape = detector.description().shape;
        let mut layers = vec![Vec::new(); shape.groups()];
        self.fired.sort_unstable();
        self.fired.dedup();
        for same in self.fired.chunk_by(|one, other| (one.0, one.1) == (other.0, other.1)) {
            let (layer, words, _) = same[0];
            let hit = HitId::new(layer, layers[layer].len() / shape.item_words());
            layers[layer].extend(&words[..shape.item_words()]);
            same.iter()
                .filter_map(|fired| fired.2)
                .for_each(|particle| self.particles[particle].hits.push(hit));
        }
        self.particles.retain(|particle| !particle.hits.is_empty());
        Event { layers, particles: self.particles }
    }
}

fn point_words(point: [f64; 3]) -> [u32; 3] {
    point.map(|mm| (mm as f32).to_bits())
}
