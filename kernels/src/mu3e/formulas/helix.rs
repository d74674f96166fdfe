//! A fitted track, inside layer 0.

use super::geometry::{Point, Xy, arc_over_chord};
use super::triplet_fit::{Fit, fit_triplets};
use crate::compute::lane::Lane;
use crate::mu3e::cut::{Cut, Cuts};
use crate::mu3e::settings::{DetectorSettings, Settings};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Helix<L> {
    pub centre: Xy<L>,
    /// Signed.
    pub radius: L,
    pub tan_dip: L,
    pub momentum: L,
    /// The variance of the momentum over its square.
    pub relative_variance: L,
    pub chi2: L,
    /// z at the perigee, where the helix is closest to the axis.
    pub perigee_z: L,
    /// The transverse path from the perigee to the hit in layer 0.
    pub lead: L,
    /// The track may have started on the target within this distance of `perigee_z`.
    pub z_spread: L,
    /// What the track adds to the score of any candidate that it is in.
    pub penalty: L,
}

/// How a helix passes the axis.
pub struct Perigee<L> {
    pub distance2: L,
    /// Near the perigee, path^2 = `stretch` (r^2 - `distance2`).
    pub stretch: L,
}

/// The place on a helix that is transversely nearest to some point.
#[derive(Clone, Copy)]
pub struct Approach<L> {
    pub point: Point<L>,
    /// The transverse direction, of length 1.
    pub heading: Xy<L>,
    /// Of the position, at right angles to the track: it scattered in layer 0, and the hit has an error.
    pub variance: L,
}

/// Fits four hits, makes the cuts that both methods make, and follows the track back to the axis.
#[inline(always)]
pub fn fit_helix<L: Lane>(
    hits: [Point<L>; 4],
    settings: &Settings,
    cuts: &mut impl Cuts<L>,
) -> (Helix<L>, Perigee<L>) {
    let fit = fit_triplets(hits, &settings.detector);
    cuts.above(Cut::TrackMomentum, fit.momentum, 0.0);
    cuts.below(Cut::TrackMomentum, fit.momentum, settings.track.max_momentum_mev);
    cuts.below(Cut::TrackChi2, fit.chi2, settings.track.max_chi2);
    helix_from(&fit, &settings.detector)
}

/// Follows a track back to the axis from its first two hits.
#[inline(always)]
pub fn helix_from<L: Lane>(fit: &Fit<L>, detector: &DetectorSettings) -> (Helix<L>, Perigee<L>) {
    let [a, b] = fit.hits;
    let radius = fit.momentum * fit.cos_dip * detector.mev_per_mm().inverse();
    let chord = b.xy - a.xy;
    let rise = (radius.squared() / chord.norm2() - 0.25).at_least(0.0).sqrt().times_sign_of(fit.turn);
    let centre = chord.left().fma(rise, chord.fma(rise.constant(0.5), a.xy));

    let centre_distance = centre.norm2().sqrt();
    let inverse = (centre_distance * radius).inverse();
    let inverse_radius = inverse * centre_distance;
    let perigee =
        Perigee { distance2: (centre_distance - radius).squared(), stretch: radius.squared() * inverse };
    let lead_chord2 = (a.xy.norm2() - perigee.distance2).at_least(0.0) * perigee.stretch;
    let lead = lead_chord2.sqrt() * arc_over_chord(lead_chord2 * (inverse_radius * 0.5).squared());
    let tan_dip = fit.sin_dip * fit.momentum * inverse_radius * detector.mev_per_mm().inverse();
    let helix = Helix {
        centre,
        radius: radius.times_sign_of(fit.turn),
        tan_dip,
        momentum: fit.momentum,
        relative_variance: fit.relative_variance,
        chi2: fit.chi2,
        perigee_z: tan_dip.fma(-lead, a.z),
        lead,
        z_spread: lead.constant(0.0),
        penalty: lead.constant(0.0),
    };
    (helix, perigee)
}

impl<L: Lane> Helix<L> {
    #[inline(always)]
    pub fn pz(&self, detector: &DetectorSettings) -> L {
        self.pt(detector) * self.tan_dip
    }

    #[inline(always)]
    pub fn pt(&self, detector: &DetectorSettings) -> L {
        self.radius.abs() * detector.mev_per_mm()
    }

    /// 1 / cos^2 of the dip.
    #[inline(always)]
    pub fn secant2(&self) -> L {
        self.tan_dip.fma(self.tan_dip, 1.0)
    }

    #[inline(always)]
    pub fn approach(&self, near: Xy<L>, detector: &DetectorSettings) -> Approach<L> {
        let outward = near - self.centre;
        let outward = outward * outward.norm2().sqrt().inverse();
        let to_perigee = self.centre * -self.centre.norm2().sqrt().inverse();
        let chord2 = (outward - to_perigee).norm2();
        let angle = (chord2.sqrt() * arc_over_chord(chord2 * 0.25)).times_sign_of(to_perigee.cross(outward));
        let path = angle * self.radius;
        let scatter = (self.lead - path) * detector.scattering_mev[0] / self.momentum;
        Approach {
            point: Point {
                xy: outward.fma(self.radius.abs(), self.centre),
                z: self.tan_dip.fma(path, self.perigee_z),
            },
            heading: outward.left() * path.constant(1.0).times_sign_of(self.radius),
            variance: scatter.squared().fma(self.secant2(), detector.hit_error_mm.squared()),
        }
    }

    #[inline(always)]
    pub fn momentum_along(&self, heading: Xy<L>, detector: &DetectorSettings) -> Point<L> {
        Point { xy: heading * self.pt(detector), z: self.pz(detector) }
    }

    /// Where it passes nearest to a point.
    #[inline(always)]
    pub(crate) fn momentum_near(&self, near: Xy<L>, detector: &DetectorSettings) -> Point<L> {
        self.momentum_along(self.approach(near, detector).heading, detector)
    }

    /// Their circles cross on either side of a point, on the line between their centres. Gives that point, the way
    /// from this centre to the other, and the square of how far aside they cross in units of that way.
    #[inline(always)]
    pub(crate) fn crossings(&self, other: &Self) -> (Xy<L>, Xy<L>, L) {
        let between = other.centre - self.centre;
        let inverse = between.norm2().inverse();
        let along = ((self.radius.squared() - other.radius.squared()) * inverse).fma(0.5, 0.5);
        (between.fma(along, self.centre), between, self.radius.squared().fma(inverse, -along.squared()))
    }

    /// As [`Self::momentum_near`] for a point that lies on it, and quicker.
    #[inline(always)]
    pub(crate) fn momentum_at(&self, at: Xy<L>, detector: &DetectorSettings) -> Point<L> {
        let per_mm = self.radius.constant(detector.mev_per_mm()).times_sign_of(self.radius);
        Point { xy: (at - self.centre).left() * per_mm, z: self.pz(detector) }
    }

    /// Takes the least chi2 of the tracks with its charge and its two inner hits, which are one particle.
    #[inline(always)]
    pub(crate) fn is_beaten(&self, least_chi2: L, settings: &Settings) -> L::Mask {
        (least_chi2 + settings.track.rival_chi2_margin).less(self.chi2)
    }

    /// False if its own penalty is past what three tracks may have.
    #[inline(always)]
    pub(crate) fn is_worth_pairing(&self, settings: &Settings) -> L::Mask {
        self.penalty.less(self.penalty.constant(settings.score.track_budget))
    }

    /// False if its penalty and these two are past what three tracks may have.
    #[inline(always)]
    pub(crate) fn is_worth_adding(&self, [one, other]: [L; 2], settings: &Settings) -> L::Mask {
        (one + other + self.penalty).less(one.constant(settings.score.track_budget))
    }

    #[inline(always)]
    pub fn is_electron(&self, detector: &DetectorSettings) -> L::Mask {
        (self.radius * detector.positron_turn()).less(self.radius.constant(0.0))
    }
}
