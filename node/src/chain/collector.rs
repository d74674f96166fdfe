//! The storage end: takes the outcomes of all nodes, and confirms them once they are synced.

use std::sync::{Arc, Mutex, Weak};
use std::thread;

use anyhow::{Context, Result, bail, ensure};
use thresher_layout::chunk;
use thresher_layout::wire::{Cargo, Delivery, Hello, Message, Refusal};
use thresher_replay::ledger::{Ledger, hash_text};
use thresher_replay::recording::Header;
use thresher_replay::store::Store;

use super::{Link, Listener};
use crate::stop::POLL;

pub struct Collector<'a> {
    listener: Listener<'a>,
    /// The first error stays, so that nothing is confirmed after it.
    store: Mutex<Result<Store>>,
    /// The hash of the settings in force. It lives while a node that has them is connected.
    settings: Mutex<Weak<u64>>,
}

impl<'a> Collector<'a> {
    pub fn new(listener: Listener<'a>, store: Store) -> Self {
        Self { listener, store: Mutex::new(Ok(store)), settings: Mutex::default() }
    }

    /// Serves nodes until a stop is requested. Without `required` settings, it takes those of the
    /// first node that calls.
    pub fn run(self, required: Option<u64>) -> Result<Ledger> {
        let _required = required.map(|hash| self.admit(hash));
        let stop = self.listener.links.stop;
        let hello = Hello::new(Cargo::Outcomes, required.unwrap_or(0), chunk::MAX_BYTES);
        thread::scope(|scope| {
            // Runs that are over get closed even if no node is there to ask for a sync.
            scope.spawn(|| {
                while !stop.is_requested() && self.with_store(Store::sync).is_ok() {
                    thread::sleep(POLL);
                }
            });
            // Nodes keep what has not been confirmed, so there is nothing to drain.
            self.listener.serve(
                hello,
                |hash| self.admit(hash),
                |link, hash| self.talk(link, *hash),
                || stop.abort(),
            );
        });
        self.store.into_inner().unwrap()?.close()
    }

    fn admit(&self, hash: u64) -> Result<Arc<u64>, Refusal> {
        let mut settings = self.settings.lock().unwrap();
        let in_force = settings.upgrade().unwrap_or_else(|| Arc::new(hash));
        *settings = Arc::downgrade(&in_force);
        if *in_force == hash { Ok(in_force) } else { Err(Refusal::Settings) }
    }

    fn talk(&self, link: &Link, hash: u64) -> Result<()> {
        let links = self.listener.links;
        let (mut header, mut body) = (None, Vec::new());
        while !links.stop.is_overdue() {
            let (message, bytes) = link.receive(links.timeout)?;
            link.read_body(&mut body, bytes, links.timeout)?;
            match (message, &header) {
                (Message::Header, None) => {
                    let sent: Header = serde_json::from_slice(&body).context("its header is unreadable")?;
                    links.status.edit(|status| {
                        status.settings = sent.settings.clone().unwrap_or_default();
                        status.settings_hash = hash_text(hash);
                    });
                    header = Some(sent);
                }
                (Message::Outcome, Some(header)) => {
                    let delivery = Delivery::parse(&body)?;
                    ensure!(delivery.outcome.counts.settings_hash == hash, Refusal::Settings);
                    self.with_store(|store| self.enter(store, header, delivery))?;
                }
                (Message::Sync, _) => {
                    self.with_store(Store::sync)?;
                    link.send(Message::Synced, [&[]; 2], links.timeout)?;
                }
                _ => bail!("the peer has sent {message:?} out of turn"),
            }
        }
        Ok(())
    }

    fn enter(&self, store: &mut Store, header: &Header, delivery: Delivery) -> Result<()> {
        let Delivery { outcome, events, histograms } = delivery;
        let run = outcome.counts.label.run;
        let settings_in_run =
            |store: &Store| store.ledger().run(run).map_or(0, |run| run.settings_hashes.len());
        let before = settings_in_run(store);
        if !store.accept(header, &outcome.counts, events)? {
            return Ok(());
        }
        if settings_in_run(store) > before.max(1) {
            log::error!("the selection settings have changed in the middle of run {run}; a new file begins");
        }
        self.listener.links.status.record_foreign(run, outcome.content.kept, &histograms);
        store.add_histograms(run, histograms)
    }

    /// An error of the store ends the collector.
    fn with_store(&self, work: impl FnOnce(&mut Store) -> Result<()>) -> Result<()> {
        let links = self.listener.links;
        let mut guard = self.store.lock().unwrap();
        if let Ok(store) = &mut *guard {
            match work(store) {
                Ok(()) => links.status.edit(|status| status.accounts.clone_from(store.ledger().accounts())),
                Err(error) => {
                    *guard = Err(error);
                    links.stop.abort();
                }
            }
        }
        ensure!(guard.is_ok(), "the output has failed");
        Ok(())
    }
}
