//! How a link begins, and why it may be refused.

use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::{ChunkShape, chunk};

pub const VERSION: u32 = 1;
const MAGIC: [u8; 8] = *b"THRSHLNK";
/// A flag beside the cargo.
const LEADS: u32 = 0x80;

/// What a link carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Payload {
    Chunks = 1,
    Outcomes = 2,
}

/// Its size, its magic and the place of its version are the same in every version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Hello {
    magic: [u8; 8],
    version: u32,
    /// In the low byte, with [`LEADS`]. The rest is the shape of the chunks.
    payload: u32,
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
    #[error(
        "the secrets differ: give both the same --secret-file, as each user has a secret of their own by default"
    )]
    Secret,
    #[error("--next must name a node, and --collector a collector")]
    Payload,
    #[error(
        "the selection settings differ, or the sensor table or the mask does: start both with the same ones"
    )]
    Settings,
    #[error("the listener's slots are smaller than the caller's: give both the same --chunk-bytes")]
    ChunkBytes,
}

impl Refusal {
    pub fn from_answer(answer: u64) -> Option<Self> {
        let known = [Self::Version, Self::Secret, Self::Payload, Self::Settings, Self::ChunkBytes];
        (answer != 0).then(|| known.into_iter().find(|&why| why as u64 == answer).unwrap_or(Self::Foreign))
    }
}

impl Hello {
    pub fn new(payload: Payload, settings_hash: u64, chunk_bytes: usize) -> Self {
        let (payload, chunk_bytes) = (payload as u32, chunk_bytes as u64);
        Self { magic: MAGIC, version: VERSION, payload, settings_hash, chunk_bytes, nonce: [0; 32] }
    }

    pub fn of_shape(self, shape: ChunkShape) -> Self {
        Self { payload: self.payload & 0xFF | shape.code() << 8, ..self }
    }

    /// A caller leads once the head of its farm has been reloaded or restarted: the listener is to take its settings.
    pub fn leading(self, leads: bool) -> Self {
        Self { payload: self.payload & !LEADS | if leads { LEADS } else { 0 }, ..self }
    }

    pub fn leads(&self) -> bool {
        self.payload & LEADS != 0
    }

    /// `None` if it states a shape that cannot be.
    pub fn shape(&self) -> Option<ChunkShape> {
        ChunkShape::from_code(self.payload >> 8)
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
        let caller = caller.leading(false);
        if caller.payload as u8 != self.payload as u8 {
            Err(Refusal::Payload)
        } else if caller.payload != self.payload {
            Err(Refusal::Settings)
        } else if caller.chunk_bytes > self.chunk_bytes || !chunk::is_valid_size(caller.chunk_bytes as usize)
        {
            Err(Refusal::ChunkBytes)
        } else {
            Ok(())
        }
    }
}
