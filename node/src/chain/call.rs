//! Makes a link, again and again, and reports each change of its state once.

use std::net::{TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result};
use thresher_layout::wire::{Hello, Payload, Refusal};

use super::{Link, Links, handshake, lead};
use crate::status::{LinkState, LinkStatus, Peer, Status};
use crate::stop::POLL;

/// The pause after a refusal, which only an operator can mend.
const REFUSED_PAUSE: Duration = Duration::from_secs(1);

pub struct Caller<'a> {
    pub(super) links: &'a Links<'a>,
    address: String,
    payload: Payload,
    chunk_bytes: usize,
    /// Its place among the status' links, and what the log calls it.
    index: usize,
    name: String,
    /// `None` before the first attempt.
    state: Option<LinkState>,
    next_attempt: Instant,
}

impl<'a> Caller<'a> {
    pub fn new(links: &'a Links<'a>, to: Peer, address: &str, chunk_bytes: usize) -> Self {
        let index = links.status.edit(|status| {
            status.links.push(LinkStatus { to, address: address.into(), state: LinkState::Down });
            status.links.len() - 1
        });
        let (payload, name) = match to {
            Peer::Next => (Payload::Chunks, format!("the next node {address}")),
            Peer::Collector => (Payload::Outcomes, format!("the collector {address}")),
        };
        Self {
            links,
            address: address.into(),
            payload,
            chunk_bytes,
            index,
            name,
            state: None,
            next_attempt: Instant::now(),
        }
    }

    /// One attempt, unless the last has only just failed. It takes a second at most, unless it hands over settings.
    pub fn call(&mut self) -> Option<Link> {
        if Instant::now() < self.next_attempt {
            return None;
        }
        let link = self.connect().map_err(|error| self.failed(&error)).ok()?;
        self.report(LinkState::Up, "");
        Some(link)
    }

    pub(crate) fn status(&self) -> &Status {
        self.links.status
    }

    pub fn failed(&mut self, error: &Error) {
        if error.downcast_ref() == Some(&Refusal::Settings) {
            self.links.status.count_unlike_peer();
        }
        let (state, pause) = match error.downcast_ref::<Refusal>() {
            Some(_) => (LinkState::Refused, REFUSED_PAUSE),
            None => (LinkState::Down, POLL / 2),
        };
        self.next_attempt = Instant::now() + pause;
        if !self.links.stop.is_overdue() {
            self.report(state, &format!("{error:#}"));
        }
    }

    pub(super) fn report(&mut self, state: LinkState, why: &str) {
        if self.state.replace(state) == Some(state) {
            return;
        }
        self.links.status.edit(|status| status.links[self.index].state = state);
        let name = &self.name;
        match state {
            LinkState::Up => log::info!("{name} is up"),
            LinkState::Stalled => log::warn!("{name} is stalled, and is skipped until it catches up"),
            LinkState::Down => log::warn!("{name} is down, and will be tried again: {why}"),
            LinkState::Refused => log::error!("the link to {name} is refused: {why}"),
        }
    }

    fn connect(&mut self) -> Result<Link> {
        let (in_force, leads) = self.links.settings_to_offer(self.payload);
        let hello = Hello::new(self.payload, in_force.hash, self.chunk_bytes)
            .of_shape(self.links.shape)
            .leading(leads);
        let (link, theirs) = self.dial(hello)?;
        if self.payload == Payload::Outcomes {
            self.links.changes().accept();
        }
        if !leads || theirs.settings_hash == in_force.hash {
            return Ok(link);
        }
        lead::hand_over(&link, &in_force)?;
        Ok(self.dial(hello.leading(false))?.0)
    }

    /// Also gives the listener's hello.
    fn dial(&self, hello: Hello) -> Result<(Link, Hello)> {
        let addresses: Vec<_> = self.address.to_socket_addrs()?.collect();
        let deadline = Instant::now() + handshake::HANDSHAKE_TIMEOUT;
        let mut stream = None;
        for address in &addresses {
            let attempt =
                TcpStream::connect_timeout(address, handshake::HANDSHAKE_TIMEOUT / addresses.len() as u32);
            if stream.insert(attempt).is_ok() {
                break;
            }
        }
        let mut link = Link::new(stream.context("its name has no address")??, self.links.stop)?;
        let theirs = handshake::as_caller(&mut link, hello, &self.links.secret, deadline)?;
        Ok((link, theirs))
    }
}
