//! Takes calls, and gives each that passes the handshake a thread.

use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, anyhow, ensure};
use rustix::event::PollFlags;
use thresher_layout::wire::{Hello, Refusal};

use super::{Link, Links, handshake};
use crate::secret::SecretFlag;
use crate::stop::POLL;
use crate::timed::is_ready;

/// Connections at once, with those that have not yet proved themselves.
const MAX_PEERS: usize = 128;
/// A caller that is turned away calls again and again. Each reason is logged only this often.
const LOG_INTERVAL: Duration = Duration::from_secs(30);

pub struct Listener<'a> {
    socket: TcpListener,
    pub(super) links: &'a Links<'a>,
    logged: Mutex<Vec<(Option<Refusal>, Instant)>>,
}

impl<'a> Listener<'a> {
    pub(crate) fn bind(address: &str, secret: &SecretFlag, links: &'a Links<'a>) -> Result<Self> {
        let cannot = || format!("cannot listen on {address}");
        let addresses: Vec<_> = address.to_socket_addrs().with_context(cannot)?.collect();
        ensure!(
            secret.secret_file.is_some() || addresses.iter().all(|address| address.ip().is_loopback()),
            "{address} is open to other machines, so it needs a shared secret: give --secret-file"
        );
        let socket = TcpListener::bind(&addresses[..]).with_context(cannot)?;
        socket.set_nonblocking(true)?;
        log::info!("listening on {}", socket.local_addr()?);
        Ok(Self { socket, links, logged: Mutex::default() })
    }

    /// Takes calls until a stop is requested, then calls `on_stop` and waits for the links to end.
    /// `greet` answers a caller's hello and `admit` judges it; what it gives lives as long as the link.
    pub(super) fn serve<T>(
        &self,
        greet: impl Fn(&Hello) -> Hello + Sync,
        admit: impl Fn(&Hello) -> Result<T, Refusal> + Sync,
        talk: impl Fn(&Link, T) -> Result<()> + Sync,
        on_stop: impl FnOnce(),
    ) {
        let Links { secret, status, stop, .. } = self.links;
        let answer = |stream, peer| {
            let mut link = Link::new(stream, stop)?;
            let admitted = handshake::as_listener(&mut link, &greet, secret, &admit)?;
            status.edit(|status| status.connected_peers += 1);
            if let Err(error) = talk(&link, admitted)
                && !stop.is_requested()
            {
                log::info!("the link from {peer} has ended: {error:#}");
            }
            status.edit(|status| status.connected_peers -= 1);
            Ok(())
        };
        thread::scope(|scope| {
            let mut peers = Vec::<thread::ScopedJoinHandle<()>>::new();
            while !stop.is_requested() {
                let ready = is_ready(&self.socket, PollFlags::IN, Some(POLL)).unwrap_or(false);
                // After a change of settings, the call is answered under the new ones.
                if stop.is_requested() {
                    break;
                }
                let Ok((stream, peer)) = self.socket.accept() else {
                    // Out of file descriptors, say: the call stays in the queue.
                    thread::sleep(if ready { POLL } else { Duration::ZERO });
                    continue;
                };
                peers.retain(|peer| !peer.is_finished());
                if peers.len() < MAX_PEERS {
                    let answer = &answer;
                    peers.push(scope.spawn(move || {
                        answer(stream, peer).unwrap_or_else(|why| self.turn_away(peer, &why))
                    }));
                } else {
                    self.turn_away(peer, &anyhow!("{MAX_PEERS} peers are connected already"));
                }
            }
            on_stop();
        });
    }

    fn turn_away(&self, peer: SocketAddr, why: &Error) {
        self.links.status.edit(|status| status.refused_peers += 1);
        let reason = why.downcast_ref::<Refusal>().copied();
        if reason == Some(Refusal::Settings) {
            self.links.status.count_unlike_peer();
        }
        let mut logged = self.logged.lock().unwrap();
        logged.retain(|(_, at)| at.elapsed() < LOG_INTERVAL);
        if logged.iter().all(|(earlier, _)| *earlier != reason) {
            logged.push((reason, Instant::now()));
            log::warn!("{peer} is refused: {why:#}");
        }
    }
}
