//! A chunk's words, which either stay as they are or are copied when they are first read.

use std::fmt::Debug;
use std::ops::Range;

/// Words that a producer may write over at any time. Whoever has used them must find out afterwards whether it has.
pub trait LazyCopy: Debug + Sync {
    /// Where the producer has put them. Only a device may read there.
    fn source(&self) -> *const [u32];

    /// Copies those that have not been copied yet. Panics if there are no such words.
    fn get(&self, range: Range<usize>) -> &[u32];
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Words<'a> {
    Stable(&'a [u32]),
    Lazy { copy: &'a dyn LazyCopy, start: usize, len: usize },
}

impl<'a> Words<'a> {
    pub fn len(self) -> usize {
        match self {
            Self::Stable(words) => words.len(),
            Self::Lazy { len, .. } => len,
        }
    }

    /// Reads nothing. Panics if there are no such words.
    pub fn part(self, range: Range<usize>) -> Self {
        match self {
            Self::Stable(words) => Self::Stable(&words[range]),
            Self::Lazy { copy, start, len } => {
                assert!(range.start <= range.end && range.end <= len);
                Self::Lazy { copy, start: start + range.start, len: range.len() }
            }
        }
    }

    pub fn read(self) -> &'a [u32] {
        match self {
            Self::Stable(words) => words,
            Self::Lazy { copy, start, len } => copy.get(start..start + len),
        }
    }

    pub fn source(self) -> *const [u32] {
        match self {
            Self::Stable(words) => words,
            Self::Lazy { copy, start, len } => {
                std::ptr::slice_from_raw_parts(copy.source().cast::<u32>().wrapping_add(start), len)
            }
        }
    }
}
