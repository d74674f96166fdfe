//! What nodes say to each other and to the collector.
//!
//! ```text
//! caller    hello            proof                     chunks, or header, outcomes and syncs
//! listener          hello            answer + proof    room and stored, or synced
//! ```

mod hello;

use zerocopy::{FromBytes, Immutable, IntoBytes};

pub use hello::{Cargo, Hello, Refusal, VERSION};

use crate::event::{Assembler, Event};
use crate::midas::BadEvent;
use crate::ring::{DESCRIPTOR_WORDS, Descriptor};
use crate::{Histogram, Outcome};

/// The most that a recording's header may take, and the histograms that go with an outcome.
const TEXT_BYTES: usize = 1 << 20;
/// A chunk of empty frames, all kept and recorded whole, makes an outcome of 9.5 times its size.
const OUTCOME_GROWTH: usize = 10;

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
