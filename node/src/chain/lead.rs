//! Hands a change of settings down the chain.
//!
//! The head changes between two runs, when all that it has passed on is stored. From its first SIGHUP or restart on it
//! *leads*: its hello says so, and a listener that has other settings asks for the head's instead of refusing. So does
//! each node that a leader has called. A member that was away, or that restarts with another file, follows when it is
//! next called.

use std::time::Duration;

use anyhow::{Result, ensure};
use thresher_layout::wire::{Message, Payload, Refusal};
use thresher_replay::recording::Header;

use super::{COLLECTOR_TIMEOUT, Link, Links};
use crate::config::{Changes, InForce};

/// A node that has just followed has this long for its predecessor to call again.
const REDIAL_TIMEOUT: Duration = Duration::from_secs(5);

impl<'a> Links<'a> {
    pub(super) fn changes(&self) -> &'a Changes {
        self.changes.expect("only a node calls, or takes chunks")
    }

    /// The settings to call with, and whether they lead. A node that the head has left behind must not lead.
    pub(super) fn settings_to_offer(&self, towards: Payload) -> (InForce, bool) {
        let in_force = self.changes().in_force();
        let has_predecessor = self.status.edit(|status| status.connected_peers > 0);
        let leads = in_force
            .leads_since
            .is_some_and(|since| self.is_head || has_predecessor || since.elapsed() < REDIAL_TIMEOUT);
        // A collector that has taken them once must take them again, whatever file it has restarted with.
        let was_taken = self.is_head && towards == Payload::Outcomes && in_force.is_accepted;
        (in_force, leads || was_taken)
    }
}

/// Returns once the listener has taken the settings. It then ends the link.
pub(super) fn hand_over(link: &Link, in_force: &InForce) -> Result<()> {
    let header = serde_json::to_vec(&Header::judged(&in_force.configuration, 0, link.chunk_bytes))?;
    link.send(Message::Header, [&header, &[]], COLLECTOR_TIMEOUT)?;
    let (reply, _) = link.receive(COLLECTOR_TIMEOUT)?;
    let refusal =
        anyhow::Error::new(Refusal::Settings).context("it cannot follow the change, and its log says why");
    if reply == Message::Synced { Ok(()) } else { Err(refusal) }
}

/// Takes the settings from a caller that leads, and interrupts the node so that it starts on them.
/// The chunks that it holds are stored already, or else they go elsewhere.
pub(super) fn follow(link: &Link, links: &Links) -> Result<()> {
    let (message, bytes) = link.receive(links.timeout)?;
    ensure!(message == Message::Header, "the peer has sent {message:?} out of turn");
    let mut json = Vec::new();
    link.read_body(&mut json, bytes, links.timeout)?;
    let reply = match Header::parse(&json).and_then(|header| links.changes().propose_recorded(&header)) {
        Ok(()) => {
            links.stop.interrupt();
            Message::Synced
        }
        Err(why) => {
            log::error!("the farm's new settings are refused, so this node gets no chunks: {why:#}");
            Message::Room { allowed: 0 }
        }
    };
    link.send(reply, [&[]; 2], links.timeout)
}
