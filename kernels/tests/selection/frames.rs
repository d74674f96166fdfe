//! Frames to test with: from Geant4, and from geometry.

use std::f64::consts::TAU;

use thresher_kernels::mu3e::settings::DetectorSettings;
use thresher_layout::{Chunk, ChunkShape, Hit, LAYERS, chunk};
use zerocopy::IntoBytes;

pub type Hits = [Vec<Hit>; LAYERS];

pub const MEV_PER_MM: f64 = 0.299_792_458;

/// `signal` or `beam`.
pub fn geant4(name: &str) -> Vec<Hits> {
    let path = format!("{}/../benches/geant4/sample/{name}.chunks", env!("CARGO_MANIFEST_DIR"));
    let words = chunk::to_words(&std::fs::read(path).unwrap());
    let frames = |bytes| {
        Chunk::parse(bytes, ChunkShape::POINTS)
            .unwrap()
            .frames()
            .map(|frame| frame.points().layers.map(<[_]>::to_vec))
            .collect::<Vec<_>>()
    };
    words.as_bytes().chunks(1 << 16).flat_map(frames).collect()
}

pub fn radius(layer: usize) -> f32 {
    DetectorSettings::default().layer_radius_mm[layer]
}

pub fn on_layer(layer: usize, azimuth: f32, z: f32) -> Hit {
    Hit { x: radius(layer) * azimuth.cos(), y: radius(layer) * azimuth.sin(), z }
}

/// Where a particle that does not scatter first crosses each layer, in the default field.
pub fn helix(vertex: [f64; 3], [px, py, pz]: [f64; 3], charge: f64) -> [Hit; LAYERS] {
    let (turning, start) = (charge * px.hypot(py) / MEV_PER_MM, py.atan2(px));
    let at = |path: f64| {
        let heading = start + path / turning;
        let (x, y) = (turning * (heading.sin() - start.sin()), turning * (start.cos() - heading.cos()));
        [vertex[0] + x, vertex[1] + y, vertex[2] + path * pz / px.hypot(py)]
    };
    std::array::from_fn(|layer| {
        let is_inside = |path: f64| at(path)[0].hypot(at(path)[1]) < radius(layer).into();
        let mut path =
            (0..1000).map(f64::from).find(|&path| !is_inside(path + 1.0)).expect("it reaches the layer");
        for halving in 1..50 {
            let further = path + 0.5f64.powi(halving);
            path = if is_inside(further) { further } else { path };
        }
        let [x, y, z] = at(path).map(|part| part as f32);
        Hit { x, y, z }
    })
}

pub fn frame_of(tracks: &[[Hit; LAYERS]]) -> Hits {
    std::array::from_fn(|layer| tracks.iter().map(|track| track[layer]).collect())
}

pub const DECAY_POINT: [f64; 3] = [9.0, -7.0, 20.0];

/// A muon's energy, shared equally by three tracks from `DECAY_POINT` in a plane that is tilted so.
pub fn decay(tilt: f64) -> [[Hit; LAYERS]; 3] {
    [(0.0, 1.0), (1.0, 1.0), (2.0, -1.0)].map(|(third, charge)| {
        let (sin, cos) = (0.3 + third * TAU / 3.0).sin_cos();
        helix(DECAY_POINT, [cos, sin * tilt.cos(), sin * tilt.sin()].map(|part| part * 105.658 / 3.0), charge)
    })
}

pub fn moved(frame: &Hits, change: impl Fn(Hit) -> Hit) -> Hits {
    frame.clone().map(|hits| hits.into_iter().map(&change).collect())
}

pub fn turned(frame: &Hits, angle: f64) -> Hits {
    let (sin, cos) = angle.sin_cos();
    moved(frame, |Hit { x, y, z }| {
        let (x, y) = (f64::from(x), f64::from(y));
        Hit { x: (x * cos - y * sin) as f32, y: (x * sin + y * cos) as f32, z }
    })
}

pub fn piled(frames: &[Hits]) -> Hits {
    std::array::from_fn(|layer| frames.iter().flat_map(|frame| frame[layer].clone()).collect())
}
