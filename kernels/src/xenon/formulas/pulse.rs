//! A pulse's figures, from its exact sums.

use crate::compute::lane::Lane;
use crate::xenon::pulse::Kind;

/// When a running area reaches a level, of which `missing` is still to come after so many `whole` samples, and the
/// next sample brings `step`.
#[inline(always)]
pub fn crossing_ns<L: Lane>(whole: L, missing: L, step: L, sample_ns: L) -> L {
    (whole + missing / step) * sample_ns
}

/// The r.m.s. of so many samples about their mean. They were divided by `scale` before they were squared.
#[inline(always)]
pub fn spread<L: Lane>(squares: L, scale: L, area: L, samples: L) -> L {
    (squares * scale.squared() / samples - (area / samples).squared()).at_least(0.0).sqrt()
}

/// 0 where there is no light.
#[inline(always)]
pub fn asymmetry<L: Lane>(top: L, bottom: L) -> L {
    let (zero, both) = (top.constant(0.0), top + bottom);
    L::select(zero.less(both), (top - bottom) / both, zero)
}

#[derive(Clone, Copy, zerocopy::IntoBytes, zerocopy::Immutable)]
#[repr(C)]
pub struct KindCuts<L> {
    pub min_channels: L,
    pub max_s1_width_ns: L,
    pub max_s2_width_ns: L,
    pub min_s2_phe: L,
    pub max_electron_phe: L,
    pub max_spe_phe: L,
}

impl<L: Lane> KindCuts<L> {
    /// The code of a [`Kind`], for a pulse of the TPC. `width_ns` holds the middle half of its area.
    #[inline(always)]
    pub fn kind(&self, area: L, channels: L, width_ns: L) -> L {
        let code = |kind: Kind| area.constant(kind as u32 as f32);
        let wide = L::select(
            area.less(self.min_s2_phe) | self.max_s2_width_ns.less(width_ns),
            code(Kind::Other),
            L::select(area.less(self.max_electron_phe), code(Kind::SingleElectron), code(Kind::S2)),
        );
        let shared = L::select(width_ns.less(self.max_s1_width_ns), code(Kind::S1), wide);
        let few = L::select(channels.less(self.min_channels), code(Kind::Other), shared);
        L::select(self.is_single(area, channels), code(Kind::Spe), few)
    }

    #[inline(always)]
    pub fn kind_in_veto(&self, area: L, channels: L) -> L {
        let code = |kind: Kind| area.constant(kind as u32 as f32);
        L::select(self.is_single(area, channels), code(Kind::Spe), code(Kind::Veto))
    }

    #[inline(always)]
    fn is_single(&self, area: L, channels: L) -> L::Mask {
        channels.less(area.constant(2.0)) & area.less(self.max_spe_phe)
    }
}

/// The sums of some samples' light, and of that times their places and times the squares of those.
pub type Moments<L> = [L; 3];

/// The mean place.
#[inline(always)]
fn centre<L: Lane>([light, places, _]: Moments<L>) -> L {
    places / light
}

#[inline(always)]
pub fn variance<L: Lane>(moments: Moments<L>) -> L {
    moments[2] / moments[0] - centre(moments).squared()
}

/// The part of a pulse's variance that lies between these two parts of it.
#[inline(always)]
pub fn variance_between<L: Lane>(early: Moments<L>, late: Moments<L>) -> L {
    let share = early[0] / (early[0] + late[0]);
    (centre(late) - centre(early)).squared() * share * (share.constant(1.0) - share)
}

/// When a pulse is split in two at its natural break. Light is in units, and places are in samples.
#[derive(Clone, Copy, zerocopy::IntoBytes, zerocopy::Immutable)]
#[repr(C)]
pub struct BreakCuts<L> {
    pub min_flash: L,
    pub max_flash_variance: L,
    pub max_share_left: L,
    /// A pulse of this size may leave only half of that share, since few photons fall into groups by chance.
    pub few_photons: L,
}

impl<L: Lane> BreakCuts<L> {
    /// One part must be a flash, so that no S2 is cut between its electrons.
    #[inline(always)]
    pub fn pass(&self, early: Moments<L>, late: Moments<L>) -> L::Mask {
        let (light, of_early, of_late) = (early[0] + late[0], variance(early), variance(late));
        let left = (early[0] * of_early + late[0] * of_late) / light;
        let allowed = self.max_share_left * light / (light + self.few_photons);
        let early_is_flash = !early[0].less(self.min_flash) & of_early.less(self.max_flash_variance);
        let late_is_flash = !late[0].less(self.min_flash) & of_late.less(self.max_flash_variance);
        left.less(allowed * (left + variance_between(early, late))) & (early_is_flash | late_is_flash)
    }
}
