//! What the server has found in one event.

use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::KeepReason;

/// What the selection has found in one event.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Answer {
    /// Tracks or pulses, in the layout that docs/formats.md gives for the selection.
    pub product: Vec<u32>,
    /// The frames that a node would store.
    pub kept: Vec<Kept>,
}

/// A frame that a node would store.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Kept {
    /// Its place among the event's frames.
    pub frame: usize,
    /// It prints as its name, such as `vertex` or `damaged`.
    pub reason: KeepReason,
    /// The prescale chose it, whatever the reason.
    pub prescaled: bool,
    /// What the selection found there, in the selection's own layout.
    pub candidate: Vec<u32>,
}

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct KeptHead {
    frame: u32,
    prescaled: u32,
    reason: [u8; 24],
}

impl Answer {
    pub fn keep(&mut self, frame: usize, reason: KeepReason, prescaled: bool, candidate: &[u32]) {
        self.kept.push(Kept { frame, reason, prescaled, candidate: candidate.into() });
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        push_words(&mut bytes, &self.product);
        for Kept { frame, reason, prescaled, candidate } in &self.kept {
            let (frame, prescaled) = (*frame as u32, (*prescaled).into());
            bytes.extend(KeptHead { frame, prescaled, reason: reason.to_bytes() }.as_bytes());
            push_words(&mut bytes, candidate);
        }
        bytes
    }

    /// For an event of so many frames.
    pub(super) fn parse(mut bytes: &[u8], frames: usize) -> Option<Self> {
        let mut answer = Self { product: take_words(&mut bytes)?, kept: Vec::new() };
        while !bytes.is_empty() {
            let head = KeptHead::read_from_io(&mut bytes).ok().filter(|it| (it.frame as usize) < frames)?;
            let (reason, candidate) = (KeepReason::from_bytes(head.reason)?, take_words(&mut bytes)?);
            answer.keep(head.frame as usize, reason, head.prescaled != 0, &candidate);
        }
        Some(answer)
    }
}

fn push_words(bytes: &mut Vec<u8>, words: &[u32]) {
    bytes.extend((words.len() as u32).as_bytes());
    bytes.extend(words.as_bytes());
}

fn take_words(bytes: &mut &[u8]) -> Option<Vec<u32>> {
    let count = u32::read_from_io(&mut *bytes).ok()? as usize;
    bytes.split_off(..count * size_of::<u32>()).map(crate::chunk::to_words)
}
