//! The point closest to three helices, by least squares.
//!
//! Unlike a crossing of circles, it exists when two circles only nearly touch.

use super::geometry::{Point, Xy};
use super::helix::Helix;
use crate::compute::lane::Lane;
use crate::mu3e::cut::{Cut, Cuts};
use crate::mu3e::settings::{DetectorSettings, Settings};

/// Each step replaces the helices by their tangents near the last estimate, starting on the axis.
const STEPS: usize = 3;

#[derive(Clone, Copy, Debug)]
pub struct Vertex<L> {
    pub point: Point<L>,
    pub chi2: L,
    /// The sum of the three coordinates' variances.
    pub variance: L,
}

/// A symmetric 3 x 3 matrix.
#[derive(Clone, Copy)]
pub struct Symmetric<L> {
    pub diagonal: Point<L>,
    /// yz, xz and xy: each stands at the coordinate that it lacks.
    pub off: Point<L>,
}

impl<L: Lane> Symmetric<L> {
    #[inline(always)]
    pub fn zero(like: L) -> Self {
        let zero = like.constant(0.0);
        Self { diagonal: Point::new(zero, zero, zero), off: Point::new(zero, zero, zero) }
    }

    /// Adds `identity` I + `weight` v v^T.
    #[inline(always)]
    pub fn add(&mut self, identity: L, weight: L, v: Point<L>) {
        let ([x, y, z], [wx, wy, wz]) = (v.to_array(), (v * weight).to_array());
        self.diagonal =
            self.diagonal + Point::new(wx.fma(x, identity), wy.fma(y, identity), wz.fma(z, identity));
        self.off = self.off + Point::new(wy * z, wx * z, wx * y);
    }

    #[inline(always)]
    pub fn inverse(&self) -> Self {
        let ([xx, yy, zz], [yz, xz, xy]) = (self.diagonal.to_array(), self.off.to_array());
        let diagonal = Point::new(yy * zz - yz * yz, xx * zz - xz * xz, xx * yy - xy * xy);
        let off = Point::new(xy * xz - xx * yz, xy * yz - yy * xz, xz * yz - zz * xy);
        let scale = (xx * diagonal.xy.x + xy * off.z + xz * off.xy.y).inverse();
        Self { diagonal: diagonal * scale, off: off * scale }
    }

    #[inline(always)]
    pub fn times(&self, v: Point<L>) -> Point<L> {
        let ([xx, yy, zz], [yz, xz, xy]) = (self.diagonal.to_array(), self.off.to_array());
        Point::new(
            Point::new(xx, xy, xz).dot(v),
            Point::new(xy, yy, yz).dot(v),
            Point::new(xz, yz, zz).dot(v),
        )
    }

    #[inline(always)]
    pub fn trace(&self) -> L {
        self.diagonal.xy.x + self.diagonal.xy.y + self.diagonal.z
    }
}

#[inline(always)]
pub fn fit_vertex<L: Lane>(tracks: &[Helix<L>; 3], detector: &DetectorSettings) -> Vertex<L> {
    let zero = tracks[2].perigee_z.constant(0.0);
    let [x, y, z, chi2, variance] = L::repeat(
        STEPS,
        [zero, zero, tracks[2].perigee_z, zero, zero],
        #[inline(always)]
        |[x, y, z, ..]| {
            let Vertex { point, chi2, variance } = step_from(Point::new(x, y, z), tracks, 0.0, detector);
            [point.xy.x, point.xy.y, point.z, chi2, variance]
        },
    );
    Vertex { point: Point::new(x, y, z), chi2, variance }
}

/// One step from where the circles cross or come closest, or from the axis if that is outside layer 0.
#[inline(always)]
pub fn fit_pair_vertex<L: Lane>(
    tracks @ [one, other]: &[Helix<L>; 2],
    detector: &DetectorSettings,
) -> Vertex<L> {
    let (middle, between, across2) = one.crossings(other);
    let xy =
        between.left().fma(across2.at_least(0.0).sqrt().times_sign_of(one.centre.cross(between)), middle);
    let is_inside = xy.norm2().less(across2.constant(detector.layer_radius_mm[0].squared()));
    let xy = xy * L::select(is_inside, across2.constant(1.0), across2.constant(0.0));
    // Two tracks may be parallel, so the step is held back as by a measurement that is good to 5 mm.
    step_from(Point { xy, z: (one.perigee_z + other.perigee_z) * 0.5 }, tracks, 0.04, detector)
}

#[inline(always)]
fn step_from<L: Lane>(
    estimate: Point<L>,
    tracks: &[Helix<L>],
    damping: f32,
    detector: &DetectorSettings,
) -> Vertex<L> {
    let (zero, damping) = (estimate.z.constant(0.0), estimate.z.constant(damping));
    let mut stiffness =
        Symmetric { diagonal: Point::new(damping, damping, damping), ..Symmetric::zero(zero) };
    let (mut pull, mut chi2) = (Point::new(zero, zero, zero), zero);
    for track in tracks {
        let approach = track.approach(estimate.xy, detector);
        let weight = approach.variance.inverse();
        let (tangent, cos2_dip) =
            (Point { xy: approach.heading, z: track.tan_dip }, track.secant2().inverse());
        let offset = approach.point - estimate;
        let miss = offset - tangent * (tangent.dot(offset) * cos2_dip);
        stiffness.add(weight, -(weight * cos2_dip), tangent);
        pull = pull + miss * weight;
        chi2 = miss.norm2().fma(weight, chi2);
    }
    let covariance = stiffness.inverse();
    let step = covariance.times(pull);
    Vertex { point: estimate + step, chi2: (chi2 - pull.dot(step)).abs(), variance: covariance.trace() }
}

/// The sum of the momenta at a point. It needs only the centres: at right angles to a track's
/// momentum, and in proportion to it, lies the way to its centre.
#[inline(always)]
pub fn momentum_sum<L: Lane>(tracks: &[Helix<L>; 3], at: Xy<L>, detector: &DetectorSettings) -> Point<L> {
    let [one, other, electron] = tracks;
    let balance = one.centre + other.centre - electron.centre;
    Point {
        xy: (at - balance).left() * (detector.mev_per_mm() * detector.positron_turn()),
        z: one.pz(detector) + other.pz(detector) + electron.pz(detector),
    }
}

impl<L: Lane> Vertex<L> {
    /// The cuts that both methods make on a vertex.
    #[inline(always)]
    pub fn cut(&self, tracks: &[Helix<L>; 3], settings: &Settings, cuts: &mut impl Cuts<L>) {
        let (detector, limits) = (&settings.detector, &settings.vertex);
        cuts.below(Cut::VertexChi2, self.chi2, limits.max_chi2);
        cuts.below(
            Cut::TargetDistance,
            detector.target_distance(self.point).abs(),
            limits.max_target_distance_mm,
        );
        let momentum2 = momentum_sum(tracks, self.point.xy, detector).norm2();
        cuts.below(Cut::Momentum, momentum2, limits.max_momentum_mev.squared());
    }
}

/// What is recorded of a vertex beside its fit.
#[derive(Clone, Copy)]
pub(crate) struct VertexSums<L> {
    pub target_distance: L,
    pub energy: L,
    pub momentum: Point<L>,
}

impl<L: Lane> VertexSums<L> {
    #[inline(always)]
    pub fn of(tracks: &[Helix<L>; 3], vertex: Point<L>, detector: &DetectorSettings) -> Self {
        Self {
            target_distance: detector.target_distance(vertex),
            energy: tracks[0].momentum + tracks[1].momentum + tracks[2].momentum,
            momentum: momentum_sum(tracks, vertex.xy, detector),
        }
    }
}
