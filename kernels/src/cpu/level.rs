//! The instruction sets that the `cpu` backend is compiled for.

use fearless_simd::Level;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum SimdLevel {
    /// Ice Lake, Zen 4 and later.
    Avx512,
    Avx2,
    /// What every CPU of the architecture has: SSE2 or NEON.
    Portable,
}

impl SimdLevel {
    /// The best first.
    pub const ALL: [Self; 3] = [Self::Avx512, Self::Avx2, Self::Portable];

    pub fn best() -> Self {
        Self::ALL.into_iter().find(|level| level.is_available()).unwrap_or(Self::Portable)
    }

    pub fn is_available(self) -> bool {
        self.proof().is_some()
    }

    /// Exists only if this CPU has the level.
    #[cfg(target_arch = "x86_64")]
    pub(super) fn proof(self) -> Option<Level> {
        match self {
            Self::Avx512 => Level::new().as_avx512().map(Level::Avx512),
            Self::Avx2 => Level::new().as_avx2().map(Level::Avx2),
            Self::Portable => Some(Level::baseline()),
        }
    }

    #[cfg(not(target_arch = "x86_64"))]
    pub(super) fn proof(self) -> Option<Level> {
        (self == Self::Portable).then(Level::new)
    }
}
