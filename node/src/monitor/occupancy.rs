//! Where each layer is hit, and which parts of it are dead or hot.
//!
//! The station is round, so a cell is judged against the others at its z. That needs no reference,
//! and holds at any beam rate.

use std::array;

use serde::Serialize;
use thresher_layout::{Chunk, LAYERS};

/// Fine enough for every sensor to cover a whole cell.
const PHI_BINS: usize = 64;
const Z_BINS: usize = 40;
const CELLS: usize = PHI_BINS * Z_BINS;
/// Where fewer counts than this are expected, neither a lack nor an excess proves anything.
const ENOUGH: u64 = 30;
const DEAD_ONE_IN: u64 = 10;
const HOT_TIMES: u64 = 4;
/// The beam's polarisation favours one end, but by less than this.
const MOST_Z_ASYMMETRY: u64 = 4;

/// A cell counts frames and not hits, since one looper can hit it dozens of times.
#[derive(Clone)]
pub struct Occupancy {
    /// For each layer, ring after ring from -z. In a ring, phi runs from -180 degrees.
    cells: [Vec<u64>; LAYERS],
    pub frames: u64,
    pub hits: [u64; LAYERS],
}

#[derive(Serialize)]
pub struct Map {
    pub phi_bins: usize,
    pub counts: Vec<u64>,
    /// These index `counts`.
    pub dead: Vec<usize>,
    pub hot: Vec<usize>,
}

impl Default for Occupancy {
    fn default() -> Self {
        Self { cells: array::from_fn(|_| vec![0; CELLS]), frames: 0, hits: [0; LAYERS] }
    }
}

impl Occupancy {
    pub fn fill(&mut self, chunk: &Chunk, half_lengths_mm: [f32; LAYERS]) {
        let mut last_frame = [[usize::MAX; CELLS]; LAYERS];
        for (number, frame) in chunk.frames().enumerate() {
            for (layer, hits) in frame.layers.into_iter().enumerate() {
                self.hits[layer] += hits.len() as u64;
                for hit in hits {
                    let (along, around) =
                        (hit.z / half_lengths_mm[layer] / 2.0 + 0.5, turns(hit.x, hit.y) + 0.5);
                    if !(0.0..1.0).contains(&along) || around.is_nan() {
                        continue;
                    }
                    let ring = ((along * Z_BINS as f32) as usize).min(Z_BINS - 1);
                    let cell = ring * PHI_BINS + (around * PHI_BINS as f32) as usize % PHI_BINS;
                    if std::mem::replace(&mut last_frame[layer][cell], number) != number {
                        self.cells[layer][cell] += 1;
                    }
                }
            }
        }
        self.frames += chunk.frame_count() as u64;
    }

    pub fn add(&mut self, more: &Self) {
        let sums = self.cells.iter_mut().flatten().chain(&mut self.hits);
        sums.zip(more.cells.iter().flatten().chain(&more.hits)).for_each(|(sum, more)| *sum += more);
        self.frames += more.frames;
    }

    pub fn all_hits(&self) -> u64 {
        self.hits.iter().sum()
    }

    /// What is dead or hot in `known` too is no news, and is not listed.
    pub fn maps(&self, known: Option<&[Map; LAYERS]>) -> [Map; LAYERS] {
        array::from_fn(|layer| {
            let mut map = Map::of(self.cells[layer].clone());
            if let Some(known) = known {
                map.dead.retain(|cell| known[layer].dead.binary_search(cell).is_err());
                map.hot.retain(|cell| known[layer].hot.binary_search(cell).is_err());
            }
            map
        })
    }
}

impl Map {
    fn of(counts: Vec<u64>) -> Self {
        // The upper quartile stands even if half of a ring is dead.
        let level = |ring: &[u64]| *ring.to_vec().select_nth_unstable(PHI_BINS * 3 / 4).1;
        let levels: Vec<_> = counts.chunks(PHI_BINS).map(level).collect();
        // A whole dead ring shows only against its mirror image.
        let expected = |cell: usize| {
            let ring = cell / PHI_BINS;
            levels[ring].max(levels[Z_BINS - 1 - ring] / MOST_Z_ASYMMETRY)
        };
        let dead = (0..CELLS)
            .filter(|&cell| expected(cell) >= ENOUGH && counts[cell] * DEAD_ONE_IN < expected(cell));
        let hot = (0..CELLS).filter(|&cell| counts[cell] > HOT_TIMES * expected(cell) + ENOUGH);
        Self { phi_bins: PHI_BINS, dead: dead.collect(), hot: hot.collect(), counts }
    }
}

/// The azimuth from -0.5 to 0.5, to a hundredth of a cell. `atan2` would be most of the monitor's cost.
fn turns(x: f32, y: f32) -> f32 {
    let is_steep = y.abs() > x.abs();
    let slope = (if is_steep { x / y } else { y / x }).abs();
    let from_axis = slope * (0.158_407 + slope * slope * (-0.045_946 + slope * slope * 0.012_626));
    let from_x = if is_steep { 0.25 - from_axis } else { from_axis };
    (if x < 0.0 { 0.5 - from_x } else { from_x }).copysign(y)
}

#[cfg(test)]
mod tests {
    use thresher_layout::{ChunkWriter, Frame, Hit};
    use zerocopy::IntoBytes;

    use super::*;

    fn maps_with(change: impl Fn(usize) -> u64) -> Map {
        Map::of((0..CELLS).map(change).collect())
    }

    #[test]
    fn dead_and_hot_cells_stand_out_from_their_ring() {
        let map = maps_with(|cell| {
            [(70, 3), (200, 900)].into_iter().find(|odd| odd.0 == cell).map_or(100, |odd| odd.1)
        });
        assert_eq!((map.dead, map.hot), (vec![70], vec![200]));
    }

    #[test]
    fn a_dead_half_is_found_whichever_way_it_is_cut() {
        assert_eq!(maps_with(|cell| 200 * (cell % PHI_BINS / 32) as u64).dead.len(), CELLS / 2);
        assert_eq!(maps_with(|cell| 200 * (2 * cell / CELLS) as u64).dead.len(), CELLS / 2);
    }

    #[test]
    fn the_azimuth_is_right_to_a_hundredth_of_a_cell() {
        for share in (-499..500).map(|step| step as f32 / 1000.0) {
            let (sin, cos) = (share * std::f32::consts::TAU).sin_cos();
            assert!((turns(30.0 * cos, 30.0 * sin) - share).abs() < 0.01 / PHI_BINS as f32, "{share}");
        }
    }

    #[test]
    fn a_cell_that_the_reference_has_dead_too_is_not_listed() {
        let without = |dead: &[usize]| {
            let layer = Vec::from_iter((0..CELLS).map(|cell| if dead.contains(&cell) { 0 } else { 100 }));
            Occupancy { cells: array::from_fn(|_| layer.clone()), ..Occupancy::default() }
        };
        assert_eq!(without(&[5, 9]).maps(Some(&without(&[5]).maps(None)))[0].dead, [9]);
    }

    #[test]
    fn few_counts_prove_nothing() {
        let map = maps_with(|cell| cell as u64 % 7);
        assert!(map.dead.is_empty() && map.hot.is_empty());
    }

    #[test]
    fn a_looper_counts_once_and_a_damaged_hit_not_at_all() {
        let mut hits = vec![Hit { x: -23.0, y: 0.0, z: 61.99999 }; 50];
        hits.extend([Hit { x: f32::NAN, y: 1.0, z: 1.0 }, Hit { x: 1.0, y: 1.0, z: f32::INFINITY }]);
        let mut chunk = ChunkWriter::default();
        (0..3).for_each(|_| chunk.push(Frame { layers: [&hits, &[], &[], &[]] }));
        let mut occupancy = Occupancy::default();
        occupancy.fill(&Chunk::parse(chunk.packed().as_bytes()).unwrap(), [62.0; LAYERS]);
        assert_eq!(occupancy.cells[0][CELLS - PHI_BINS], 3);
        assert_eq!(occupancy.cells[0].iter().sum::<u64>(), 3);
    }
}
