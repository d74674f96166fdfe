//! What nodes say to each other and to the collector.
//!
//! ```text
//! caller    hello            proof                     chunks, or header, outcomes and syncs
//! listener          hello            answer + proof    room and stored, or synced
//! ```

use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::event::{Assembler, Event};
use crate::midas::BadEvent;
use crate::ring::{DESCRIPTOR_WORDS, Descriptor};
use crate::{Histogram, Outcome, chunk};

pub const VERSION: u32 = 1;
const MAGIC: [u8; 8] = *b"THRSHLNK";
/// The most that a recording's header may take, and the histograms that go with an outcome.
const TEXT_BYTES: usize = 1 << 20;
/// A chunk of empty frames, all kept and recorded whole, makes an outcome of 9.5 times its size.
const OUTCOME_GROWTH: usize = 10;

/// What a link carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cargo {
    Chunks = 1,
    Outcomes = 2,
}

/// Its size, its magic and the place of its version are the same in every version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Hello {
    magic: [u8; 8],
    version: u32,
    cargo: u32,
    pub settings_hash: u64,
    /// The size of the sender's slots.
    pub chunk_bytes: u64,
    pub nonce: [u8; 32],
}

/// Why a link is not made. The numbers are the listener's answer; 0 accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the peer is not a thresher")]
    Foreign = 1,
    #[error("the protocol versions differ (this build speaks {VERSION}): install the same version on both")]
    Version,
    #[error("the secrets differ: give both the same --secret-file")]
    Secret,
    #[error("--next must name a node, and --collector a collector")]
    Cargo,
    #[error("the selection settings differ: start both with the same ones")]
    Settings,
    #[error("the listener's slots are smaller than the caller's: give both the same --chunk-bytes")]
    ChunkBytes,
}

impl Refusal {
    pub fn from_answer(answer: u64) -> Option<Self> {
        let known = [Self::Version, Self::Secret, Self::Cargo, Self::Settings, Self::ChunkBytes];
        (answer != 0).then(|| known.into_iter().find(|&why| why as u64 == answer).unwrap_or(Self::Foreign))
    }
}

impl Hello {
    pub fn new(cargo: Cargo, settings_hash: u64, chunk_bytes: usize) -> Self {
        let (cargo, chunk_bytes) = (cargo as u32, chunk_bytes as u64);
        Self { magic: MAGIC, version: VERSION, cargo, settings_hash, chunk_bytes, nonce: [0; 32] }
    }

    /// Whether the rest of it, and all that follows, can be understood.
    pub fn check(&self) -> Result<(), Refusal> {
        match self {
            Self { magic: MAGIC, version: VERSION, .. } => Ok(()),
            Self { magic: MAGIC, .. } => Err(Refusal::Version),
            _ => Err(Refusal::Foreign),
        }
    }

    /// Whether a listener with this hello can take what `caller` will send. Settings are judged apart.
    pub fn can_take(&self, caller: &Self) -> Result<(), Refusal> {
        if caller.cargo != self.cargo {
            Err(Refusal::Cargo)
        } else if caller.chunk_bytes > self.chunk_bytes || !chunk::is_valid_size(caller.chunk_bytes as usize)
        {
            Err(Refusal::ChunkBytes)
        } else {
            Ok(())
        }
    }
}

/// The start of every message after the handshake. A body of `body_bytes` follows it.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Head {
    kind: u32,
    body_bytes: u32,
    number: u64,
    descriptor: [u64; DESCRIPTOR_WORDS],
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
    /// Asks for [`Self::Synced`] once all that came before is safe.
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
    pub fn parse(head: Head, chunk_bytes: usize) -> Result<(Self, usize), BadMessage> {
        let Head { kind, body_bytes, number, descriptor } = head;
        let (message, limit) = match kind {
            1 => {
                (Self::Chunk { ticket: number, descriptor: Descriptor::from_words(descriptor) }, chunk_bytes)
            }
            2 => (Self::Room { allowed: number }, 0),
            3 => (Self::Stored { ticket: number }, 0),
            4 => (Self::Header, TEXT_BYTES),
            5 => (Self::Outcome, OUTCOME_GROWTH * chunk_bytes + TEXT_BYTES),
            6 => (Self::Sync, 0),
            7 => (Self::Synced, 0),
            _ => return Err(BadMessage::Kind(kind)),
        };
        let bytes = body_bytes as usize;
        if bytes <= limit { Ok((message, bytes)) } else { Err(BadMessage::Oversized { bytes, limit }) }
    }
}

/// The body of [`Message::Outcome`].
#[derive(Debug, PartialEq)]
pub struct Delivery<'a> {
    pub outcome: Outcome,
    /// The outcome as it goes to disk.
    pub events: &'a [u8],
    /// Of this outcome and those of its run that came without any.
    pub histograms: Vec<Histogram>,
}

impl<'a> Delivery<'a> {
    pub fn parse(body: &'a [u8]) -> Result<Self, BadMessage> {
        let mut assembler = Assembler::default();
        let (mut delivery, mut end) = (None, 0);
        while end < body.len() {
            let (event, bytes) = Event::parse(&body[end..])?;
            end += bytes;
            match (event, &mut delivery) {
                (Event::Part(part), None) => {
                    let outcome = assembler.push(part).transpose().map_err(|_| BadMessage::NotOneOutcome)?;
                    delivery =
                        outcome.map(|outcome| Self { outcome, events: &body[..end], histograms: Vec::new() });
                }
                (Event::Histogram(histogram), Some(delivery)) => delivery.histograms.push(histogram),
                _ => return Err(BadMessage::NotOneOutcome),
            }
        }
        delivery.ok_or(BadMessage::NotOneOutcome)
    }
}
