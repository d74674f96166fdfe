//! Finds time offsets too large for any track to be found across: a first step, good to about a step of the clock.
//!
//! Two sensors that one particle crosses have a peak in the differences of their hits' times. Starting from the busiest
//! sensor, each is timed against all of its neighbours that have been timed already.

use std::array;
use std::collections::HashMap;

use rayon::prelude::*;
use thresher_layout::{Chunk, LAYERS};

use super::detector::{Detector, Stretch, Window};
use super::finder::Finder;
use super::least_squares::median;

const BIN_NS: f32 = 8.0;
/// In bins: how far apart two neighbours' clocks may be, and any two.
const REACH: usize = 48;
const SPAN: usize = 120;
/// A peak is so many bins to either side of its middle.
const HALF_PEAK: usize = 2;
/// The logarithm of the likelihood ratio that a peak needs. The clearest are taken first, as others will rest on them.
const EVIDENCE: [f32; 3] = [150.0, 40.0, 14.0];
const HIT_ERROR_MM: f32 = 1.0;
/// It bounds the time that crafted hits can take.
const MAX_PARTNERS: usize = 1000;
/// So many stretches are placed at once.
const BATCH: usize = 8;

type Differences = [f32; 2 * REACH + 1];
/// By an inner sensor and an outer one.
type Pairs = HashMap<[u16; 2], Differences, foldhash::fast::FixedState>;
/// For each offset of a sensor, the pairs that are then in time, and how many would be by chance.
type Scan = [[f32; 2]; 2 * SPAN + 1];

pub(super) struct Coincidences {
    of_gaps: [Pairs; LAYERS - 1],
    /// How the differences of unrelated hits are spread: in short stretches, large ones are rare.
    exposure: Differences,
}

impl Coincidences {
    pub fn count(stretches: &[Chunk], detector: &Detector) -> Self {
        let (mut of_gaps, mut exposure) = (<[Pairs; LAYERS - 1]>::default(), [0.0; _]);
        for batch in stretches.chunks(BATCH) {
            let placed: Vec<_> = batch.par_iter().map(|frames| detector.place(frames)).collect();
            of_gaps.par_iter_mut().enumerate().for_each(|(layer, pairs)| {
                placed.iter().for_each(|stretch| count_pairs(pairs, stretch, layer, detector));
            });
            for (bin, exposure) in exposure.iter_mut().enumerate() {
                let apart_ns = bin.abs_diff(REACH) as f32 * BIN_NS;
                *exposure +=
                    placed.iter().map(|stretch| (stretch.length_ns - apart_ns).max(0.0)).sum::<f32>();
            }
        }
        Self { of_gaps, exposure }
    }

    /// For each sensor that shows a peak, by how much it is later than the detector has it. Their median is zero.
    pub fn offsets_ns(&self, detector: &Detector) -> Vec<Option<f32>> {
        let all_exposure = self.exposure.iter().sum::<f32>();
        let mut neighbours = vec![Vec::new(); detector.sensors.len()];
        for (&[inner, outer], differences) in self.of_gaps.iter().flatten() {
            let [inner, outer] = [inner, outer].map(usize::from);
            let (pairs, is_wide) = (differences.iter().sum::<f32>(), detector.sensors[inner].layer() == 1);
            neighbours[inner].push((outer, 1, is_wide, differences, pairs));
            neighbours[outer].push((inner, -1, is_wide, differences, pairs));
        }
        // Pairs across the wide gap are mostly chance ones, and would drown the others.
        let mut scans: Vec<[Scan; 2]> = vec![[[[0.0; 2]; _]; 2]; neighbours.len()];
        let mut bins = vec![None; neighbours.len()];
        let busy = |&sensor: &usize| neighbours[sensor].iter().map(|&(.., pairs)| pairs as u64).sum::<u64>();
        let mut timed = Vec::from_iter((0..neighbours.len()).max_by_key(busy).map(|sensor| (sensor, SPAN)));
        while !timed.is_empty() {
            for (sensor, own) in timed {
                bins[sensor] = Some(own);
                for &(other, sign, is_wide, differences, pairs) in &neighbours[sensor] {
                    for (bin, (count, exposure)) in differences.iter().zip(self.exposure).enumerate() {
                        let place = own.wrapping_add_signed(sign * (bin as isize - REACH as isize));
                        if let Some([seen, by_chance]) = scans[other][usize::from(is_wide)].get_mut(place) {
                            (*seen, *by_chance) =
                                (*seen + count, *by_chance + pairs * exposure / all_exposure);
                        }
                    }
                }
            }
            let open = (0..bins.len()).filter(|&sensor| bins[sensor].is_none());
            let peaks = Vec::from_iter(open.map(|sensor| (sensor, peak(&scans[sensor]))));
            let best = peaks.iter().map(|(_, (_, evidence))| *evidence).fold(0.0, f32::max);
            let needed = EVIDENCE.into_iter().find(|&needed| best >= needed).unwrap_or(f32::INFINITY);
            let clear = peaks.into_iter().filter(|(_, (_, evidence))| *evidence >= needed);
            timed = clear.map(|(sensor, (bin, _))| (sensor, bin)).collect();
        }
        // By now each scan holds all of its sensor's neighbours.
        let last = scans
            .iter()
            .map(peak)
            .map(|(bin, evidence)| (evidence >= EVIDENCE[2]).then_some(bin as f32 * BIN_NS));
        let offsets = Vec::from_iter(last);
        let middle = median(offsets.iter().flatten().copied()).unwrap_or_default();
        offsets.into_iter().map(|offset| Some(offset? - middle)).collect()
    }
}

fn count_pairs(pairs: &mut Pairs, stretch: &Stretch, layer: usize, detector: &Detector) {
    let reach_ns = REACH as f32 * BIN_NS;
    let joins = Finder { detector, hit_error_mm: HIT_ERROR_MM, reach_ns }.joins(layer);
    let mut partners = Window::new(&stretch.quiet[layer + 1], reach_ns);
    // The wide gap has many pairs, and need only tie the inner layers to the outer ones.
    for inner in stretch.quiet[layer].iter().step_by(if layer == 1 { 8 } else { 1 }) {
        let near = partners.around(inner.ns).iter().take(MAX_PARTNERS);
        for outer in near.filter(|outer| joins(inner.point, outer.point)) {
            let differences = pairs.entry([inner.stamp.sensor, outer.stamp.sensor]).or_insert([0.0; _]);
            differences[((outer.ns - inner.ns + reach_ns) / BIN_NS + 0.5) as usize] += 1.0;
        }
    }
}

/// Its place, and the evidence for it.
fn peak(scans: &[Scan; 2]) -> (usize, f32) {
    let evidence = |middle: usize| {
        let of_scan = |scan: &Scan| {
            let around = &scan[middle - HALF_PEAK..=middle + HALF_PEAK];
            let [seen, by_chance] = array::from_fn(|part| around.iter().map(|bin| bin[part]).sum::<f32>());
            // Where next to nothing is expected, one looper would make a peak.
            let by_chance = by_chance + 0.5;
            if seen > by_chance { seen * (seen / by_chance).ln() - seen + by_chance } else { 0.0 }
        };
        (middle, scans.iter().map(of_scan).sum::<f32>())
    };
    let all = (HALF_PEAK..=2 * SPAN - HALF_PEAK).map(evidence);
    all.max_by(|one, other| one.1.total_cmp(&other.1)).expect("there are bins")
}
