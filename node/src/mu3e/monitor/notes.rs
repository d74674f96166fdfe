//! What the summary says of each run of raw hits: its faulty parts, and its layers' efficiencies.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use thresher_layout::{Frame, LAYERS};
use thresher_replay::mu3e::calibrate::Efficiency;

use super::proposal::Proposal;
use crate::inspection::inspector::RunNotes;

/// The tags of the stretch that was measured last. Its run's notes are shown its frames next, and claim them.
#[derive(Clone, Default)]
pub(super) struct Unclaimed(Arc<Mutex<[Efficiency; LAYERS]>>);

impl Unclaimed {
    pub fn set(&self, before: [Efficiency; LAYERS], after: [Efficiency; LAYERS]) {
        *self.0.lock().unwrap() = std::array::from_fn(|layer| Efficiency {
            tags: after[layer].tags - before[layer].tags,
            found: after[layer].found - before[layer].found,
        });
    }
}

pub(super) struct Notes {
    proposal: Proposal,
    efficiencies: [Efficiency; LAYERS],
    unclaimed: Unclaimed,
}

impl Notes {
    pub fn new(proposal: Proposal, unclaimed: &Unclaimed) -> Self {
        Self { proposal, efficiencies: Default::default(), unclaimed: unclaimed.clone() }
    }
}

impl RunNotes for Notes {
    fn see(&mut self, frame: Frame) {
        self.proposal.see(frame);
        for (own, more) in
            self.efficiencies.iter_mut().zip(std::mem::take(&mut *self.unclaimed.0.lock().unwrap()))
        {
            (own.tags, own.found) = (own.tags + more.tags, own.found + more.found);
        }
    }

    fn members(&self) -> Value {
        let mut members = json!(self.proposal.faults());
        members["hit_efficiency"] = json!(self.efficiencies.map(|efficiency| efficiency.share()));
        members
    }
}
