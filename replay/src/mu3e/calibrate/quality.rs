//! Measures a detector with its own tracks: the spread of times, the residuals, and each layer's efficiency.
//!
//! A layer is probed with tags from the other three, so nothing that is measured of it has been cut on. All is
//! counted in whole numbers, which the monitor can add and subtract.

use std::array;

use thresher_layout::{Chunk, Histogram, LAYERS};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::counts::{Measured, Span, bins};
use super::detector::{Detector, LADDERS, Point, ladder_of, stretches_of};
use super::fit::{Helix, MEDIAN_CHI2};
use super::probing::{IN_TIME_NS, PROBE_REACH_NS, Probe, TAG_HIT_ERROR_MM, each_tag};

const HIT_ERRORS_MM: [f32; 12] = [0.0, 0.02, 0.04, 0.06, 0.08, 0.11, 0.15, 0.2, 0.27, 0.35, 0.5, 0.7];
/// Fewer entries give no figure.
const MIN_ENTRIES: u64 = 150;

const BINS: usize = 128;
const LADDER_BINS: usize = 64;
const TIMES_NS: Span = Span(128.0);
const LADDER_TIMES_NS: Span = Span(PROBE_REACH_NS);
const RESIDUALS_MM: Span = Span(4.0);
const MISSES_MM: Span = Span(16.0);

/// A track says where the target is along an axis if the surface beside it faces that way by so much.
const MIN_EDGE_SLOPES: [f32; 3] = [0.7, 0.7, 0.25];
/// This share of the tracks lies within the edge.
const EDGE_QUANTILE: f64 = 0.8;
const NUDGE_MM: f32 = 0.05;

#[derive(Clone, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Quality {
    pub frames: u64,
    pub efficiencies: [Efficiency; LAYERS],
    /// A probe's time less its tag's.
    times: [u64; BINS + 2],
    ladder_times: [[u64; LADDER_BINS + 2]; LADDERS],
    /// For each layer, a probe's distance from its tag: across the beam, and along it.
    residuals: [[[u64; BINS + 2]; 2]; LAYERS],
    /// For x, y and z, and for the tracks on the target's low side and its high one: how far the target would have to
    /// move their way to touch them.
    target_misses: [[[u64; BINS + 2]; 2]; 3],
    /// Tracks, and for each hit error those whose chi2 is then under its median.
    fits: u64,
    good_fits: [u64; HIT_ERRORS_MM.len()],
}

/// The tags that cross a layer, and those that have a hit there.
#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Efficiency {
    pub tags: u64,
    pub found: u64,
}

impl Efficiency {
    /// The gaps between sensors and any dead ones count against it.
    pub fn share(&self) -> Option<Measured> {
        let (tags, value) = (self.tags as f64, self.found as f64 / self.tags as f64);
        (self.tags >= MIN_ENTRIES).then(|| Measured { value, error: (value * (1.0 - value) / tags).sqrt() })
    }
}

impl Quality {
    pub const SUMS: usize = size_of::<Self>() / size_of::<u64>();

    /// `None` unless there are [`Self::SUMS`].
    pub fn of(sums: &[u64]) -> Option<&Self> {
        Self::ref_from_bytes(sums.as_bytes()).ok()
    }

    /// Adds consecutive frames to [`Self::SUMS`] sums.
    pub fn measure(sums: &mut [u64], chunk: &Chunk, detector: &Detector) {
        let quality = Self::mut_from_bytes(sums.as_mut_bytes()).expect("there are as many sums as it has");
        quality.frames += chunk.frame_count() as u64;
        for stretch in stretches_of(chunk).map(|frames| detector.place(&frames)).filter(|it| !it.has_gaps) {
            for layer in 0..LAYERS {
                each_tag(&stretch, layer, detector, |probe, is_found| {
                    quality.efficiencies[layer].tags += u64::from(is_found.is_some());
                    quality.efficiencies[layer].found += u64::from(is_found == Some(true));
                    probe.inspect(|probe| quality.add_probe(layer, probe, detector));
                });
            }
        }
    }

    fn add_probe(&mut self, layer: usize, probe: &Probe, detector: &Detector) {
        let &Probe { hit, late_ns, track, ref kinks, .. } = probe;
        if probe.is_in_place() {
            TIMES_NS.fill(&mut self.times, late_ns);
            let ladder = ladder_of(detector.sensors[usize::from(hit.stamp.sensor)].id);
            LADDER_TIMES_NS.fill(&mut self.ladder_times[ladder], late_ns);
        }
        let Some(pulls) = kinks.pulls(TAG_HIT_ERROR_MM).filter(|_| probe.is_in_time()) else { return };
        let directions = [Point::z().cross(&hit.point).normalize(), Point::z()];
        for (counts, direction) in self.residuals[layer].iter_mut().zip(directions) {
            let lever = pulls.derivatives[layer] * direction;
            RESIDUALS_MM.fill(counts, lever.dot(&pulls.pulls) / lever.norm_squared());
        }
        let (helix, target) =
            (Helix::through(track[0], track[1], kinks.curvature), detector.target - detector.centre);
        let miss = helix.miss(target, &detector.settings);
        for (axis, sides) in self.target_misses.iter_mut().enumerate() {
            let slope =
                (miss - helix.miss(target + Point::ith(axis, NUDGE_MM), &detector.settings)) / NUDGE_MM;
            if slope.abs() > MIN_EDGE_SLOPES[axis] {
                MISSES_MM.fill(&mut sides[usize::from(slope > 0.0)], miss / slope.abs());
            }
        }
        // The inner layers lie closest, and so tell most of hit errors. A tag of both has been cut on its kink.
        if layer < 2 {
            self.fits += 1;
            for (good, hit_error_mm) in self.good_fits.iter_mut().zip(HIT_ERRORS_MM) {
                *good += u64::from(kinks.chi2(hit_error_mm) < MEDIAN_CHI2);
            }
        }
    }

    /// As `time.resolution_ns` means it, so without the rounding to steps. Offsets and time-walk add to it.
    pub fn time_resolution_ns(&self, step_ns: f32) -> Option<Measured> {
        // A Gaussian that is cut at three sigmas keeps this share of its variance.
        const KEPT_VARIANCE: f64 = 0.9733;
        let middle = |bin: usize| TIMES_NS.value(&self.times, bin as f64 + 0.5);
        let narrow = |variance: f64, _| {
            let bins =
                bins(&self.times).iter().enumerate().map(|(bin, &count)| (middle(bin).powi(2), count as f64));
            let within =
                bins.filter(|(square, _)| *square < 9.0 * variance.max(f64::from(step_ns).powi(2) / 4.0));
            let (sum, count) =
                within.fold((0.0, 0.0), |(sum, all), (square, count)| (sum + square * count, all + count));
            sum / count.max(1.0) / KEPT_VARIANCE
        };
        // A tag's own time has a third of a hit's variance.
        let variance = (0..8).fold(f64::from(IN_TIME_NS / 2.0).powi(2), narrow) * 0.75;
        let (value, entries) =
            ((variance - f64::from(step_ns).powi(2) / 12.0).max(0.0).sqrt(), self.probes());
        (entries >= MIN_ENTRIES).then(|| Measured { value, error: (variance / entries as f64).sqrt() })
    }

    /// Each ladder's layer, its number, and by how much its hits come later than those of their tracks.
    pub fn ladder_delays_ns(&self) -> impl Iterator<Item = (usize, usize, Measured)> {
        const MIN_PROBES: u64 = 10;
        self.ladder_times.iter().enumerate().filter_map(|(ladder, times)| {
            Some((ladder >> 5, ladder & 31, LADDER_TIMES_NS.median(times, MIN_PROBES)?))
        })
    }

    /// The r.m.s. error of a hit's position that explains the kinks, beside scattering.
    pub fn hit_error_mm(&self) -> Option<f64> {
        self.hit_error_at(0.5)
    }

    /// The least that [`Self::hit_error_mm`] can be, by so many standard deviations.
    pub fn least_hit_error_mm(&self, sigmas: f64) -> Option<f64> {
        self.hit_error_at(0.5 - sigmas * (0.25 / self.fits as f64).sqrt())
    }

    fn hit_error_at(&self, share: f64) -> Option<f64> {
        let (wanted, good) = (share * self.fits as f64, self.good_fits.map(|good| good as f64));
        let errors = HIT_ERRORS_MM.map(f64::from);
        (self.fits >= MIN_ENTRIES).then(|| match good.iter().position(|&good| good >= wanted) {
            Some(0) => errors[0],
            Some(step) => {
                errors[step]
                    - (errors[step] - errors[step - 1]) * (good[step] - wanted)
                        / (good[step] - good[step - 1])
            }
            None => errors[errors.len() - 1],
        })
    }

    /// How far a layer's hits lie from their tracks: across the beam, and along it.
    pub fn layer_shift_mm(&self, layer: usize) -> Option<[Measured; 2]> {
        let [across, along] =
            self.residuals[layer].each_ref().map(|counts| RESIDUALS_MM.median(counts, MIN_ENTRIES));
        Some([across?, along?])
    }

    /// From `target.centre_mm` to where the target seems to be. It is good to about a quarter.
    pub fn target_offset_mm(&self) -> [Option<f64>; 3] {
        self.target_misses.each_ref().map(|sides| {
            let [low, high] = sides.each_ref().map(|counts| {
                (bins(counts).iter().sum::<u64>() >= MIN_ENTRIES)
                    .then(|| MISSES_MM.quantile(counts, EDGE_QUANTILE))
            });
            Some((high? - low?) / 2.0)
        })
    }

    /// How many probes have given a time.
    pub fn probes(&self) -> u64 {
        self.times.iter().sum()
    }

    pub fn histograms(&self) -> Vec<Histogram> {
        let label = "a hit's time less that of its track / ns".into();
        let of_layers: [_; LAYERS] = array::from_fn(|layer| {
            let names = [format!("residual_across_layer{layer}"), format!("residual_layer{layer}")];
            let labels = ["residual across the beam", "z residual"]
                .map(|what| format!("{what} in layer {layer} / mm"));
            let named = self.residuals[layer].iter().zip(names.into_iter().zip(labels));
            named.map(|(counts, (name, label))| RESIDUALS_MM.histogram(counts, name, label))
        });
        let times = TIMES_NS.histogram(&self.times, "time_residual".into(), label);
        [times].into_iter().chain(of_layers.into_iter().flatten()).collect()
    }
}
