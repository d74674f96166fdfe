//! Ranks the vertices that pass their cuts. So few do that this works on one at a time.

use thresher_layout::Frame;

use super::helix::{Helix, Track};
use super::kinematics::kinematics;
use super::vertex_fit::{Vertex, momentum_sum};
use crate::candidate::{Candidate, CandidateTrack};
use crate::cut::Cut;
use crate::lane::Lane;
use crate::settings::{DetectorSettings, Settings};

pub const TERMS: usize = 20;

/// Three tracks and their vertex, among the rest of their frame.
pub struct Contender<'a> {
    /// The positrons, in the order of their hits, and then the electron.
    pub tracks: [Track; 3],
    pub vertex: Vertex<f32>,
    pub frame: Frame<'a>,
    /// All of the frame's, in any order.
    pub neighbours: &'a [Track],
}

impl Contender<'_> {
    #[inline(always)]
    pub fn helices(&self) -> [Helix<f32>; 3] {
        self.tracks.map(|track| track.helix)
    }

    #[inline(always)]
    pub fn to_candidate(&self, score: f32, detector: &DetectorSettings) -> Candidate {
        let (point, helices) = (self.vertex.point, self.helices());
        Candidate {
            position_mm: point.to_array(),
            chi2: self.vertex.chi2,
            target_distance_mm: detector.target_distance(point),
            energy_mev: helices[0].momentum + helices[1].momentum + helices[2].momentum,
            momentum_mev: momentum_sum(&helices, point.xy, detector).to_array(),
            score,
            tracks: self.tracks.map(|Track { hits, helix }| CandidateTrack {
                hits,
                charge: helix.charge(detector),
                momentum_mev: helix
                    .momentum_along(helix.approach(point.xy, detector).heading, detector)
                    .to_array(),
                chi2: helix.chi2,
            }),
        }
    }

    /// The most hits that any two of the tracks share.
    #[inline(always)]
    fn shared_hits(&self) -> usize {
        let shared = |i: usize, j: usize| {
            self.tracks[i].hits.iter().zip(self.tracks[j].hits).filter(|(a, b)| **a == *b).count()
        };
        shared(0, 1).max(shared(0, 2)).max(shared(1, 2))
    }
}

/// The natural logarithm, to 0.001, of a number from 1e-30 to 1e30. Others, and NaN, are clamped.
#[inline(always)]
fn logarithm(x: f32) -> f32 {
    let bits = x.at_most(1e30).at_least(1e-30).to_bits();
    let exponent = (bits >> 23) as f32 - 127.0;
    let fraction = f32::from_bits(bits & 0x007f_ffff | 0x3f80_0000) - 1.0;
    exponent * std::f32::consts::LN_2 + fraction * (0.987_45 + fraction * (-0.408_41 + fraction * 0.114_63))
}

/// The chi2 for `other` being the same particle as `track`, on the far side of the target.
/// A looper on its way in is fitted backwards, as a track of the other charge on the same circle.
#[inline(always)]
fn continuation_chi2(track: &Helix<f32>, other: &Helix<f32>, detector: &DetectorSettings) -> f32 {
    let (distance, other_distance) = (track.centre.norm2().sqrt(), other.centre.norm2().sqrt());
    let secant2 = track.secant2();
    let azimuth2 =
        (track.centre * distance.inverse() - other.centre * other_distance.inverse()).norm2() / secant2;
    let dip2 = ((track.tan_dip + other.tan_dip) / secant2).squared();
    let perigee2 =
        ((distance - track.radius.abs()) - (other_distance - other.radius.abs())).squared() / secant2;
    let z2 = ((track.perigee_z - other.perigee_z) / secant2).squared();
    let angles2 = azimuth2 + dip2 + (perigee2 + z2) / detector.layer_radius_mm[0].squared();
    let momentum2 = (other.momentum / track.momentum - 1.0).squared();
    angles2 * (track.momentum / detector.scattering_mev[0]).squared() / 4.0
        + momentum2 / (track.relative_variance + other.relative_variance)
}

#[inline(always)]
fn through(track: &Helix<f32>, neighbours: &[Track], detector: &DetectorSettings) -> f32 {
    let mut least = 1000.0f32;
    for other in neighbours {
        if other.helix.radius * track.radius < 0.0 {
            least = continuation_chi2(track, &other.helix, detector).at_most(least);
        }
    }
    least
}

#[inline(always)]
pub fn terms(contender: &Contender, detector: &DetectorSettings) -> Result<[f32; TERMS], Cut> {
    let shared = contender.shared_hits();
    if shared > 1 {
        return Err(Cut::SharedHits);
    }
    let h = contender.helices();
    let vertex = &contender.vertex;
    let k = kinematics(contender, detector);
    let l = |x: f32| logarithm(1.0 + x);
    let th = h.map(|h| through(&h, contender.neighbours, detector));
    let own = h.map(|h| (h.tan_dip * h.radius * h.momentum * std::f32::consts::TAU / 0.76 / 23.8).squared());
    let t = [0, 1, 2].map(|i| l(100.0 / (th[i] + 5.0)));
    let u = [0, 1, 2].map(|i| t[i] * own[i] / (own[i] + 30.0));
    let apart = |a: usize, b: usize| {
        ((h[a].centre - h[b].centre).norm2() + (h[a].radius.abs() - h[b].radius.abs()).squared())
    };
    let same = |a: usize, b: usize| {
        ((h[a].centre - h[b].centre).norm2() + ((h[a].tan_dip - h[b].tan_dip) * h[a].radius).squared())
    };
    Ok([
        l(vertex.chi2 / 6.0),
        l(k.momentum_chi2 / 6.0),
        l(k.energy_chi2 / 3.0),
        l(detector.target_distance(vertex.point).squared() / (2.0 * vertex.variance + 0.1)),
        l((h[0].chi2 + h[1].chi2 + h[2].chi2) / 18.0),
        shared as f32,
        t[2],
        u[2],
        t[0] + t[1],
        u[0] + u[1],
        logarithm(vertex.variance),
        l(h[2].chi2 / 6.0),
        logarithm(contender.neighbours.len() as f32),
        l(2500.0 / (apart(0, 2).min(apart(1, 2)) + 100.0)),
        l(400.0 / (same(0, 1) + 25.0)),
        l(0.04 / (h[2].tan_dip.squared() + 0.01)),
        if k.excess > 0.0 { l(k.energy_chi2 / 3.0) } else { 0.0 },
        logarithm(k.variance),
        logarithm(h[2].momentum),
        logarithm(k.volume),
    ])
}

#[inline(always)]
pub fn score(contender: &Contender, settings: &Settings) -> Result<f32, Cut> {
    let terms = terms(contender, &settings.detector)?;
    Ok(terms.iter().zip(settings.score.weights).fold(0.0, |sum, (term, weight)| sum + term * weight))
}
