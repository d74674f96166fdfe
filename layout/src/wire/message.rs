//! The messages that follow the handshake.

use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::ChunkShape;
use crate::midas::BadEvent;
use crate::ring::{self, DESCRIPTOR_WORDS, Descriptor};

/// The most that a recording's header may take, and the histograms that go with an outcome.
const TEXT_BYTES: usize = 1 << 20;
/// The most that a header may take which holds tables, as those of points never do.
const TABLES_BYTES: usize = 16 << 20;
/// A chunk of empty frames, all kept and recorded whole, makes an outcome of 9.5 times its size if they are
/// frames of points, and of 41 times if each has one group.
const POINTS_GROWTH: usize = 10;
const ANY_GROWTH: usize = 48;

/// The start of every message after the handshake. A body of `body_bytes` follows it.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Head {
    kind: u32,
    body_bytes: u32,
    number: u64,
    descriptor: [u64; DESCRIPTOR_WORDS],
}

impl Head {
    /// Passes on the flag [`ring::SPARSE`] of a chunk.
    pub fn sparse(mut self, sparse: bool) -> Self {
        self.descriptor[0] |= if sparse { ring::SPARSE } else { 0 };
        self
    }

    pub fn is_sparse(&self) -> bool {
        self.descriptor[0] & ring::SPARSE != 0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Message {
    /// Its body is the chunk without the unused middle.
    Chunk {
        ticket: u64,
        descriptor: Descriptor,
    },
    /// How many chunks may have been sent on this link, in all. It is also the sign of life.
    Room {
        allowed: u64,
    },
    Stored {
        ticket: u64,
    },
    /// Its body is the JSON that the collector's files start with.
    Header,
    /// Its body is the events of one outcome, and then perhaps histograms.
    Outcome,
    /// Asks for [`Self::Synced`] once all that came before is safe. Its body is empty, or JSON on the caller's health.
    Sync,
    Synced,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadMessage {
    #[error("there is no message of kind {0}")]
    Kind(u32),
    #[error("a message of {bytes} bytes is over the limit of {limit}")]
    Oversized { bytes: usize, limit: usize },
    #[error("a message does not hold exactly one outcome")]
    NotOneOutcome,
    #[error(transparent)]
    Event(#[from] BadEvent),
}

impl Message {
    pub fn head(self, body_bytes: usize) -> Head {
        let (kind, number) = match self {
            Self::Chunk { ticket, .. } => (1, ticket),
            Self::Room { allowed } => (2, allowed),
            Self::Stored { ticket } => (3, ticket),
            Self::Header => (4, 0),
            Self::Outcome => (5, 0),
            Self::Sync => (6, 0),
            Self::Synced => (7, 0),
        };
        let descriptor = match self {
            Self::Chunk { descriptor, .. } => descriptor.to_words(),
            _ => Default::default(),
        };
        Head { kind, body_bytes: body_bytes as u32, number, descriptor }
    }

    /// The message and the size of its body, on a link whose caller has slots of `chunk_bytes`.
    pub fn parse(head: Head, chunk_bytes: usize, shape: ChunkShape) -> Result<(Self, usize), BadMessage> {
        let (header_bytes, growth) = if shape == ChunkShape::POINTS {
            (TEXT_BYTES, POINTS_GROWTH)
        } else {
            (TABLES_BYTES, ANY_GROWTH)
        };
        let Head { kind, body_bytes, number, descriptor } = head;
        let (message, limit) = match kind {
            1 => {
                (Self::Chunk { ticket: number, descriptor: Descriptor::from_words(descriptor) }, chunk_bytes)
            }
            2 => (Self::Room { allowed: number }, 0),
            3 => (Self::Stored { ticket: number }, 0),
            4 => (Self::Header, header_bytes),
            5 => (Self::Outcome, growth * chunk_bytes + TEXT_BYTES),
            6 => (Self::Sync, TEXT_BYTES),
            7 => (Self::Synced, 0),
            _ => return Err(BadMessage::Kind(kind)),
        };
        let bytes = body_bytes as usize;
        if bytes <= limit { Ok((message, bytes)) } else { Err(BadMessage::Oversized { bytes, limit }) }
    }
}
