//! Room for a large value of which most is seldom used.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use memmap2::MmapMut;
use zerocopy::FromZeros;

/// A value that starts as zeros, and takes memory only for the pages that are touched. A `Box` may take all at once.
pub struct Pages<T>(MmapMut, PhantomData<T>);

impl<T: FromZeros> Default for Pages<T> {
    fn default() -> Self {
        const { assert!(align_of::<T>() <= 4096 && !std::mem::needs_drop::<T>()) };
        Self(MmapMut::map_anon(size_of::<T>()).expect("out of memory"), PhantomData)
    }
}

impl<T> Deref for Pages<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the mapping is private, aligned and large enough. It began as zeros, which are a `T`.
        unsafe { &*self.0.as_ptr().cast() }
    }
}

impl<T> DerefMut for Pages<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as for `deref`, and nothing else refers to it.
        unsafe { &mut *self.0.as_mut_ptr().cast() }
    }
}
