//! Hands a change of settings down the chain.
//!
//! The head changes between two runs, when all that it has passed on is stored. From then on it *leads*: its hello
//! says so, and a listener that has other settings asks for the head's instead of refusing. So does each node that
//! has followed. A member that was away, or that restarts with an old file, follows when it is next called.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use thresher_layout::wire::{Message, Refusal};
use thresher_replay::recording::Header;

use super::{COLLECTOR_TIMEOUT, Link, Links};
use crate::config::InForce;
use crate::selections;

/// A node that has just followed has this long for its predecessor to call again.
const RECALL: Duration = Duration::from_secs(5);

impl Links<'_> {
    /// The settings to call with, and whether they lead. A node that the head has left behind must not lead.
    pub(super) fn standing(&self) -> Option<(InForce, bool)> {
        let in_force = self.changes?.in_force();
        let has_predecessor = self.status.edit(|status| status.connected_peers > 0);
        let leads =
            in_force.since.is_some_and(|since| self.is_head || has_predecessor || since.elapsed() < RECALL);
        Some((in_force, leads))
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

/// Takes the settings with this hash from a caller that leads, and interrupts the node so that it starts on them.
/// The chunks that it holds are stored already, or else they go elsewhere.
pub(super) fn follow(link: &Link, links: &Links, hash: u64) -> Result<()> {
    let (message, bytes) = link.receive(links.timeout)?;
    ensure!(message == Message::Header, "the peer has sent {message:?} out of turn");
    let mut json = Vec::new();
    link.read_body(&mut json, bytes, links.timeout)?;
    let reply = match adopt(&json, links, hash) {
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

fn adopt(json: &[u8], links: &Links, hash: u64) -> Result<()> {
    let changes = links.changes.context("this program cannot change its settings")?;
    let mut new = selections::recorded(&Header::parse(json)?)?.context("the header has no settings")?;
    let own = changes.in_force().configuration;
    // They suit this machine's GPU.
    for (_, key, value) in own.values().filter(|(section, ..)| section.name == "cuda") {
        new.set(&format!("cuda.{}={value}", key.name))?;
    }
    new.check()?;
    ensure!(
        new.hash() == hash,
        "this build would judge differently with them: install the same version on all"
    );
    changes.propose(new)
}
