//! Why a frame was kept.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The reasons that have a code. Recordings hold these numbers, so they never change; 0 means dropped.
/// A frame is kept for the first that applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[repr(u8)]
pub enum Reason {
    Damaged = 1,
    TooManyHits = 2,
    TooManyTriplets = 3,
    TooManyTracks = 4,
    TooManyCandidates = 5,
    Vertex = 6,
    Prescale = 7,
}

impl Reason {
    pub const ALL: [Self; 7] = [
        Self::Damaged,
        Self::TooManyHits,
        Self::TooManyTriplets,
        Self::TooManyTracks,
        Self::TooManyCandidates,
        Self::Vertex,
        Self::Prescale,
    ];

    pub fn from_code(code: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|&reason| reason as u32 == code)
    }

    pub const fn name(self) -> &'static str {
        match self {
            Self::Damaged => "damaged",
            Self::TooManyHits => "too_many_hits",
            Self::TooManyTriplets => "too_many_triplets",
            Self::TooManyTracks => "too_many_tracks",
            Self::TooManyCandidates => "too_many_candidates",
            Self::Vertex => "vertex",
            Self::Prescale => "prescale",
        }
    }
}

impl std::fmt::Display for Reason {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(self.name())
    }
}

const NAME_BYTES: usize = 24;

/// A name of up to 24 lower-case letters, digits and underscores. Those of [`Reason`] are common to
/// all selections, and a selection may add its own.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct KeepReason([u8; NAME_BYTES]);

impl KeepReason {
    pub const DAMAGED: Self = Self::common(Reason::Damaged);
    pub const PRESCALE: Self = Self::common(Reason::Prescale);

    /// Panics if it is no such name.
    pub const fn named(name: &str) -> Self {
        Self::checked(name.as_bytes()).expect("up to 24 lower-case letters, digits and underscores")
    }

    pub const fn common(reason: Reason) -> Self {
        Self::named(reason.name())
    }

    /// `None` for a selection's own.
    pub fn as_common(self) -> Option<Reason> {
        const COMMON: [KeepReason; Reason::ALL.len()] = {
            let (mut common, mut place) = ([KeepReason::DAMAGED; Reason::ALL.len()], 0);
            while place < common.len() {
                common[place] = KeepReason::common(Reason::ALL[place]);
                place += 1;
            }
            common
        };
        COMMON.iter().position(|common| *common == self).map(|place| Reason::ALL[place])
    }

    pub fn name(&self) -> &str {
        str::from_utf8(&self.0).expect("it is ASCII").trim_end_matches('\0')
    }

    /// The name, padded with zeros.
    pub(crate) fn to_bytes(self) -> [u8; NAME_BYTES] {
        self.0
    }

    pub(crate) fn from_bytes(bytes: [u8; NAME_BYTES]) -> Option<Self> {
        Self::checked(bytes.split(|&byte| byte == 0).next()?)
    }

    const fn checked(name: &[u8]) -> Option<Self> {
        if name.is_empty() || name.len() > NAME_BYTES {
            return None;
        }
        let (mut bytes, mut place) = ([0; NAME_BYTES], 0);
        while place < name.len() {
            let byte @ (b'a'..=b'z' | b'0'..=b'9' | b'_') = name[place] else { return None };
            bytes[place] = byte;
            place += 1;
        }
        Some(Self(bytes))
    }
}

impl From<Reason> for KeepReason {
    fn from(reason: Reason) -> Self {
        Self::common(reason)
    }
}

impl PartialEq<Reason> for KeepReason {
    fn eq(&self, reason: &Reason) -> bool {
        self.name() == reason.name()
    }
}

impl From<KeepReason> for String {
    fn from(reason: KeepReason) -> Self {
        reason.name().into()
    }
}

impl TryFrom<String> for KeepReason {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        Self::checked(name.as_bytes()).ok_or("it is not the name of a reason")
    }
}

impl fmt::Display for KeepReason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for KeepReason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}
