//! The ids, banks and fields of the events, as docs/formats.md lists them.

use serde::{Deserialize, Serialize};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::Axis;

pub const UNJUDGED_CHUNK: u16 = 1;
pub const JUDGED_CHUNK: u16 = 2;
pub const KEPT_FRAME: u16 = 3;
pub const COUNTS: u16 = 4;
pub const HISTOGRAM: u16 = 5;
pub const PRODUCT: u16 = 6;

pub const LABEL_BANK: [u8; 4] = *b"LABL";
pub const CHUNK_BANK: [u8; 4] = *b"CHNK";
pub const FRAME_BANK: [u8; 4] = *b"FRAM";
pub const CANDIDATE_BANK: [u8; 4] = *b"CAND";
pub const PRODUCT_BANK: [u8; 4] = *b"PROD";
pub const COUNTS_BANK: [u8; 4] = *b"CNTS";
pub const KEPT_BANK: [u8; 4] = *b"KEPT";
pub const OWN_COUNTS_BANK: [u8; 4] = *b"OWNC";
pub const AXES_BANK: [u8; 4] = *b"HDEF";
pub const BINS_BANK: [u8; 4] = *b"HBIN";

/// The code of a selection's own reason, whose name follows in the bank.
pub const OWN_REASON: u64 = 8;

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct StoredCounts {
    pub fate: u64,
    pub chunks: u64,
    pub settings_hash: u64,
    pub fingerprint: u64,
    pub frames: u64,
    pub bytes: u64,
    pub kept_bytes: u64,
    pub prescaled: u64,
    pub has_whole_chunk: u64,
}

/// Follows [`StoredCounts`] in their bank. Version 0.1 wrote none.
#[derive(Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct FurtherCounts {
    pub digest: u64,
    pub sparse: u64,
    pub product_words: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Definition {
    pub name: String,
    pub axes: Vec<Axis>,
}
