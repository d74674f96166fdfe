//! Outcomes, chunks and histograms as MIDAS events. The same bytes go to disk and over the wire.

mod assemble;
mod encode;
mod parse;

use serde::{Deserialize, Serialize};
use zerocopy::{FromBytes, Immutable, IntoBytes};

pub use assemble::Assembler;
pub use encode::Encoder;

use crate::{Axis, Counts, Histogram, KeptFrame, WholeChunk};

const UNJUDGED_CHUNK: u16 = 1;
const JUDGED_CHUNK: u16 = 2;
const KEPT_FRAME: u16 = 3;
const COUNTS: u16 = 4;
const HISTOGRAM: u16 = 5;

const LABEL_BANK: [u8; 4] = *b"LABL";
const CHUNK_BANK: [u8; 4] = *b"CHNK";
const FRAME_BANK: [u8; 4] = *b"FRAM";
const CANDIDATE_BANK: [u8; 4] = *b"CAND";
const COUNTS_BANK: [u8; 4] = *b"CNTS";
const KEPT_BANK: [u8; 4] = *b"KEPT";
const AXES_BANK: [u8; 4] = *b"HDEF";
const BINS_BANK: [u8; 4] = *b"HBIN";

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct StoredCounts {
    fate: u64,
    chunks: u64,
    settings_hash: u64,
    fingerprint: u64,
    frames: u64,
    bytes: u64,
    kept_bytes: u64,
    prescaled: u64,
    has_whole_chunk: u64,
}

#[derive(Serialize, Deserialize)]
struct Definition {
    name: String,
    axes: Vec<Axis>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// The JSON that opens a file.
    Opening(Vec<u8>),
    /// The JSON that closes it.
    Closing(Vec<u8>),
    /// A chunk that awaits judging, as an import writes it.
    Unjudged(WholeChunk),
    Part(Part),
    Histogram(Histogram),
    /// From a later version.
    Unknown,
}

/// An outcome is its whole chunk, if that is stored, then its kept frames, then its counts.
#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Whole(WholeChunk),
    Frame(KeptFrame),
    Counts { counts: Counts, has_whole_chunk: bool },
}
