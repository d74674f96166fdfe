//! How the formulas' structs lie in the columns of a list.

use crate::mu3e::formulas::combine::TrackPair;
use crate::mu3e::formulas::geometry::{Point, Xy};
use crate::mu3e::formulas::helix::Helix;
use crate::mu3e::formulas::looper::Orbit;
use crate::mu3e::formulas::missing_hit::{Recoil, Road};
use crate::mu3e::formulas::seed::{Prediction, Window};
use crate::mu3e::formulas::timing::{Span, TrackTime};

/// Declares both directions from one list of names.
macro_rules! row {
    ($type:ident, $count:literal, [$($name:ident),*], $fields:tt) => {
        impl<L: Copy> $type<L> {
            #[inline(always)]
            pub(super) fn to_row(self) -> [L; $count] {
                let $type $fields = self;
                [$($name),*]
            }

            #[inline(always)]
            pub(super) fn from_row([$($name),*]: [L; $count]) -> Self {
                $type $fields
            }
        }
    };
}

row!(Window, 7, [fx, fy, beyond, tx, ty, lowest, highest], {
    facing: Xy { x: fx, y: fy }, beyond, tilt: Xy { x: tx, y: ty }, lowest, highest
});
row!(Prediction, 4, [x, y, z, max_remoteness], { pull: Point { xy: Xy { x, y }, z }, max_remoteness });
row!(Helix, 11, [x, y, radius, tan_dip, momentum, relative_variance, chi2, perigee_z, lead, z_spread, penalty], {
    centre: Xy { x, y }, radius, tan_dip, momentum, relative_variance, chi2, perigee_z, lead, z_spread, penalty
});
row!(Orbit, 9, [x, y, perigee, tan_dip, perigee_z, momentum, transverse_weight, longitudinal_weight, momentum_weight], {
    side: Xy { x, y }, perigee, tan_dip, perigee_z, momentum, transverse_weight, longitudinal_weight, momentum_weight
});
row!(TrackPair, 7, [energy, pz, x, y, penalty, perigee_z, z_spread], {
    energy, pz, balance: Xy { x, y }, penalty, perigee_z, z_spread
});
row!(Recoil, 8, [energy, pz, x, y, power, tolerance, perigee_z, z_spread], {
    energy, pz, centre: Xy { x, y }, power, tolerance, perigee_z, z_spread
});
row!(Road, 10, [x, y, z, hx, hy, half_curvature, tan_dip, width2, opening2, variance], {
    vertex: Point { xy: Xy { x, y }, z }, heading: Xy { x: hx, y: hy }, half_curvature, tan_dip, width2, opening2, variance
});
row!(Span, 2, [earliest, latest], { earliest, latest });
row!(TrackTime, 2, [mean, chi2], { mean, chi2 });
