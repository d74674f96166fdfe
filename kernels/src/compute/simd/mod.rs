//! The registers of each instruction set, behind one narrow trait.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx2_shorts;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod double;
mod fearless;
mod level;
mod shorts;
mod vector;

pub use double::Double;
pub use level::{Proof, SimdLevel};
pub use shorts::{MAX_LANES, Shorts};
pub use vector::{Register, Vector};

/// Work that is written once, for the registers of any instruction set.
pub trait SimdWork {
    type Output;

    fn run<R: Register>(self, simd: R::Simd) -> Self::Output;
}

impl Proof {
    pub fn run<W: SimdWork>(self, work: W) -> W::Output {
        // The unit tests only write CUDA, and compiling every stage for them again would take minutes.
        if cfg!(test) {
            unreachable!("the cpu backend is tested from tests/");
        }
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(simd) => work.run::<avx512::Zmm>(simd),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(simd) => work.run::<fearless::Fearless<fearless_simd::Avx2>>(simd),
            Self::Portable(simd) => work.run::<fearless::Fearless<level::Baseline>>(simd),
        }
    }
}

/// Asks for the cache line that holds it, without waiting.
#[inline(always)]
pub fn prefetch<T>(_place: &T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has SSE.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(
            std::ptr::from_ref(_place).cast(),
        );
    }
}
