//! The fits give back what went in.

use std::ops::{Add, Div, Mul, Neg, Sub};

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use thresher_kernels::lane::{Lane, With};
use thresher_kernels::mu3e::formulas::geometry::Point;
use thresher_kernels::mu3e::formulas::score::logarithm;
use thresher_kernels::mu3e::formulas::triplet_fit::fit_triplets;
use thresher_kernels::mu3e::reference::{Step, Track, judge};
use thresher_kernels::mu3e::settings::{Preset, Settings};
use thresher_kernels::mu3e::tally::Tally;
use thresher_layout::PointFrame;

use crate::backends::agreed;
use crate::frames::{DECAY_POINT, Hits, decay, frame_of, geant4, helix};

fn tracks_of(frame: &Hits, settings: &Settings) -> Vec<Track> {
    let mut tracks = Vec::new();
    judge(PointFrame::of(frame), settings, &mut Tally::default(), |step: Step, cut| {
        if let (Step::Track(track), None) = (step, cut) {
            tracks.push(*track);
        }
    });
    tracks
}

#[test]
fn a_helix_that_does_not_scatter_gives_back_its_momentum_dip_and_charge() {
    let (mut random, settings) = (Pcg64::seed_from_u64(1), Settings::default());
    for _ in 0..2000 {
        let (pt, tan_dip) = (random.random_range(16.0..37.0), random.random_range(-1.0..1.0));
        let (sin, cos) = random.random_range(0.0..std::f64::consts::TAU).sin_cos();
        let charge = [1.0, -1.0][random.random_range(0..2)];
        let hits = helix(
            [9.0, -7.0, [20.0, -20.0][random.random_range(0..2)]],
            [pt * cos, pt * sin, pt * tan_dip],
            charge,
        );
        let [Track { helix, .. }] = tracks_of(&frame_of(&[hits]), &settings)[..] else {
            panic!("no one track: {hits:?}")
        };
        let momentum = pt * f64::hypot(1.0, tan_dip);
        assert!((f64::from(helix.momentum) / momentum - 1.0).abs() < 1e-3, "{helix:?} for {momentum}");
        assert!((f64::from(helix.tan_dip) - tan_dip).abs() < 1e-3 && helix.chi2 < 0.01, "{helix:?}");
        assert_eq!(helix.is_electron(&settings.detector), charge < 0.0);
    }
}

#[test]
fn a_decay_that_does_not_scatter_gives_back_its_vertex_and_the_muon() {
    for preset in [Preset::Default, Preset::Thesis] {
        let best =
            agreed(&[&[frame_of(&decay(0.6))]], &Settings::preset(preset)).kept[0][0].candidate.unwrap();
        assert!(
            best.position_mm
                .iter()
                .zip(DECAY_POINT)
                .all(|(&fitted, real)| (f64::from(fitted) - real).abs() < 0.02)
        );
        assert!((best.energy_mev - 105.658).abs() < 0.05, "{best:?}");
        assert_eq!(
            best.tracks.map(|track| (track.hits, track.charge)),
            [([0; 4], 1), ([1; 4], 1), ([2; 4], -1)]
        );
        for axis in 0..3 {
            let sum: f32 = best.tracks.iter().map(|track| track.momentum_mev[axis]).sum();
            assert!(sum.abs() < 0.05 && best.momentum_mev[axis].abs() < 0.05, "{best:?}");
        }
    }
}

#[test]
fn the_logarithm_is_good_to_0_006_and_never_negative() {
    for x in (0..6900).map(|step| (f64::from(step) / 100.0).exp() as f32) {
        assert!((logarithm(x) - x.ln()).abs() < 0.006 && logarithm(x) >= 0.0, "{x}");
    }
    assert_eq!(logarithm(f32::NAN), logarithm(1e30));
}

#[test]
fn the_fit_in_f32_agrees_with_f64() {
    let (settings, mut compared) = (Settings::default(), 0);
    for frame in geant4("signal") {
        for track in tracks_of(&frame, &settings) {
            let hits = std::array::from_fn(|layer| frame[layer][track.hits[layer] as usize]);
            let precise = hits.map(|hit| Point::new(F64(hit.x.into()), F64(hit.y.into()), F64(hit.z.into())));
            let fit = fit_triplets(precise, &settings.detector);
            assert!((f64::from(track.helix.momentum) / fit.momentum.0 - 1.0).abs() < 1e-4, "{track:?}");
            assert!(
                (f64::from(track.helix.chi2) - fit.chi2.0).abs() < 1e-3 * (1.0 + fit.chi2.0),
                "{track:?}"
            );
            compared += 1;
        }
    }
    assert!(compared > 3000);
}

#[derive(Clone, Copy)]
struct F64(f64);

macro_rules! operators {
    ($($trait:ident $method:ident),*) => {$(
        impl<T: Into<f64>> $trait<T> for F64 {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                Self(self.0.$method(other.into()))
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);

impl From<F64> for f64 {
    fn from(value: F64) -> Self {
        value.0
    }
}

impl Neg for F64 {
    type Output = Self;

    fn neg(self) -> Self {
        Self(-self.0)
    }
}

impl<T: Into<f64>> With<T> for F64 {
    fn lift(self, value: T) -> Self {
        Self(value.into())
    }
}

impl Lane for F64 {
    type Mask = bool;

    fn sqrt(self) -> Self {
        Self(self.0.sqrt())
    }

    fn abs(self) -> Self {
        Self(self.0.abs())
    }

    fn floor(self) -> Self {
        Self(self.0.floor())
    }

    fn bits_as_number(self) -> Self {
        Self((self.0 as f32).to_bits().into())
    }

    fn fused(self, factor: Self, term: Self) -> Self {
        Self(self.0.mul_add(factor.0, term.0))
    }

    fn less(self, other: Self) -> bool {
        self.0 < other.0
    }

    fn select(mask: bool, if_set: Self, otherwise: Self) -> Self {
        if mask { if_set } else { otherwise }
    }
}
