//! A pulse, as a recording holds it.

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::channels::Detector;

/// In per cent of the positive area.
pub const FRACTIONS: [u32; 9] = [1, 5, 10, 25, 50, 75, 90, 95, 99];
/// The places among them of the quartiles and the median.
pub(super) const QUARTILES: [usize; 3] = [3, 4, 5];
pub const FIXED_TIMES_NS: [u32; 4] = [50, 100, 200, 500];

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[repr(u32)]
pub enum Kind {
    Other,
    /// A single photoelectron, in any detector.
    Spe,
    S1,
    S2,
    /// Anything more in a veto.
    Veto,
    /// The S2 of one electron.
    #[strum(serialize = "single_electron")]
    SingleElectron,
}

impl Kind {
    pub const ALL: [Self; 6] = [Self::Other, Self::Spe, Self::S1, Self::S2, Self::Veto, Self::SingleElectron];

    /// It is the light of electrons, one or many.
    #[inline]
    pub fn is_s2(self) -> bool {
        matches!(self, Self::S2 | Self::SingleElectron)
    }
}

/// All NaN if there is none.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Position {
    pub x_mm: f32,
    pub y_mm: f32,
    /// The light, as a multiple of that which the responses are stated for.
    pub energy: f32,
    /// For each degree of freedom.
    pub chi2: f32,
}

impl Position {
    /// As the CUDA writes it.
    pub(super) const NAN_BITS: u32 = 0x7fc0_0000;
    pub const NONE: Self = zerocopy::transmute!([Self::NAN_BITS; 4]);

    pub fn exists(&self) -> bool {
        !self.x_mm.is_nan()
    }
}

/// Recordings hold it for ever. As the struct of that name in `rules.cuh`.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Pulse {
    /// In samples from the frame's start.
    pub start: u32,
    pub samples: u32,
    pub(super) kind: u16,
    pub(super) detector: u16,
    /// How many have light in it.
    pub channels: u16,
    /// How many have a saturated POD that reaches into it.
    pub saturated_channels: u16,
    pub area_phe: f32,
    /// Of the samples over zero, and of those under it.
    pub positive_phe: f32,
    pub negative_phe: f32,
    /// Of the highest sample.
    pub height_phe: f32,
    /// When that is. This and all further times count from the pulse's start.
    pub peak_ns: f32,
    pub rms_phe: f32,
    /// When the running positive area reaches each of [`FRACTIONS`].
    pub fraction_ns: [f32; FRACTIONS.len()],
    /// The running area at each of [`FIXED_TIMES_NS`].
    pub fixed_phe: [f32; FIXED_TIMES_NS.len()],
    /// Top less bottom, over their sum.
    pub asymmetry: f32,
    pub position: Position,
}

impl Pulse {
    #[inline]
    pub fn kind(&self) -> Kind {
        Kind::ALL.get(usize::from(self.kind)).copied().unwrap_or(Kind::Other)
    }

    #[inline]
    pub fn detector(&self) -> Detector {
        Detector::ALL.get(usize::from(self.detector)).copied().unwrap_or(Detector::Tpc)
    }

    /// When half of its area has come, from the frame's start.
    pub fn time_ns(&self, sample_ns: f32) -> f64 {
        f64::from(self.start) * f64::from(sample_ns) + f64::from(self.fraction_ns[QUARTILES[1]])
    }

    /// The time that the middle half of its area takes.
    #[inline(always)]
    pub fn width_ns(&self) -> f32 {
        self.fraction_ns[QUARTILES[2]] - self.fraction_ns[QUARTILES[0]]
    }
}
