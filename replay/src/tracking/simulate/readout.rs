//! From the pixels and strips that particles fire to an event.

use thresher_kernels::tracking::HitId;

use crate::tracking::Detector;
use crate::tracking::truth::Particle;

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

#[derive(Default)]
pub struct Readout {
    pub particles: Vec<Particle>,
    /// The layer, the words, and the place of the particle unless it is noise.
    pub fired: Vec<(usize, [u32; 3], Option<usize>)>,
}

impl Readout {
    /// Particles that fire the same pixel or strip share one hit.
    pub fn into_event(mut self, detector: Detector) -> Event {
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

pub fn point_words(point: [f64; 3]) -> [u32; 3] {
    point.map(|mm| (mm as f32).to_bits())
}
