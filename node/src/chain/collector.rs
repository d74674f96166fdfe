//! The storage end: takes the outcomes of all nodes, and confirms them once they are synced.

use std::sync::{Arc, Mutex, Weak};
use std::thread;

use anyhow::{Context, Result, bail, ensure};
use thresher_layout::wire::{Delivery, Hello, Message, Payload, Refusal};
use thresher_layout::{ChunkShape, chunk};
use thresher_replay::ledger::{Ledger, hash_text};
use thresher_replay::recording::Header;
use thresher_replay::store::Store;

use super::{Link, Listener};
use crate::selections;
use crate::stop::POLL;

pub struct Collector<'a> {
    listener: Listener<'a>,
    /// The first error stays, so that nothing is confirmed after it.
    store: Mutex<Result<Store>>,
    terms: Mutex<TermsInForce>,
}

#[derive(Default)]
struct TermsInForce {
    /// They live while a node that has them is connected.
    shared: Weak<Terms>,
    /// Keeps them alive in a collector that was given settings.
    required: Option<Arc<Terms>>,
}

/// What all nodes must share.
#[derive(Clone, Copy, PartialEq)]
struct Terms {
    settings_hash: u64,
    shape: ChunkShape,
}

impl Terms {
    fn of(hello: &Hello) -> Self {
        Self { settings_hash: hello.settings_hash, shape: hello.shape().unwrap_or_default() }
    }
}

impl<'a> Collector<'a> {
    pub fn new(listener: Listener<'a>, store: Store) -> Self {
        Self { listener, store: Mutex::new(Ok(store)), terms: Mutex::default() }
    }

    /// Serves nodes until a stop is requested. Without `required` settings, it takes those of the
    /// first node that calls. A node that leads replaces either.
    pub fn run(self, required: Option<u64>) -> Result<Ledger> {
        let (stop, shape) = (self.listener.links.stop, self.listener.links.shape);
        if let Some(terms) = required.map(|settings_hash| Arc::new(Terms { settings_hash, shape })) {
            *self.terms.lock().unwrap() =
                TermsInForce { shared: Arc::downgrade(&terms), required: Some(terms) };
        }
        let greet = |caller: &Hello| {
            let shape = self
                .terms
                .lock()
                .unwrap()
                .shared
                .upgrade()
                .map_or(Terms::of(caller).shape, |terms| terms.shape);
            // It takes a leader's settings from the header that every node sends.
            Hello::new(Payload::Outcomes, caller.settings_hash, chunk::MAX_BYTES).of_shape(shape)
        };
        thread::scope(|scope| {
            // Runs that are over get closed even if no node is there to ask for a sync.
            scope.spawn(|| {
                while !stop.is_requested() && self.sync().is_ok() {
                    thread::sleep(POLL);
                }
            });
            // Nodes keep what has not been confirmed, so there is nothing to drain.
            self.listener.serve(
                greet,
                |caller| self.admit(caller),
                |link, terms| self.talk(link, *terms),
                || stop.abort(),
            );
        });
        self.store.into_inner().unwrap()?.close()
    }

    fn admit(&self, caller: &Hello) -> Result<Arc<Terms>, Refusal> {
        let (terms, wanted) = (&mut *self.terms.lock().unwrap(), Arc::new(Terms::of(caller)));
        match terms.shared.upgrade() {
            Some(in_force) if in_force == wanted => return Ok(in_force),
            Some(_) if !caller.leads() => return Err(Refusal::Settings),
            Some(_) => log::info!("the farm changes to the settings {}", hash_text(wanted.settings_hash)),
            None => {}
        }
        terms.shared = Arc::downgrade(&wanted);
        terms.required = terms.required.as_ref().map(|_| wanted.clone());
        Ok(wanted)
    }

    fn talk(&self, link: &Link, terms: Terms) -> Result<()> {
        let links = self.listener.links;
        let (mut header, mut body) = (None, Vec::new());
        while !links.stop.is_overdue() {
            let (message, bytes) = link.receive(links.timeout)?;
            link.read_body(&mut body, bytes, links.timeout)?;
            match (message, &header) {
                (Message::Header, None) => header = Some(self.take_header(&body, terms)?),
                (Message::Outcome, Some(header)) => {
                    let delivery = Delivery::parse(&body)?;
                    ensure!(delivery.outcome.counts.settings_hash == terms.settings_hash, Refusal::Settings);
                    self.with_store(|store| self.enter(store, header, &delivery))?;
                }
                (Message::Sync, _) => {
                    links.status.health_reports.hear(&body);
                    self.sync()?;
                    link.send(Message::Synced, [&[]; 2], links.timeout)?;
                }
                _ => bail!("the peer has sent {message:?} out of turn"),
            }
        }
        Ok(())
    }

    fn take_header(&self, json: &[u8], terms: Terms) -> Result<Header> {
        let (status, header) =
            (self.listener.links.status, Header::parse(json).context("its header is unreadable")?);
        header.ensure_shape(terms.shape)?;
        // The outcomes of a selection that this build lacks are stored all the same.
        if let Ok(Some(configuration)) = selections::recorded(&header)
            && configuration.missing_table().is_none()
            && configuration.check().is_ok()
        {
            status.configure(&configuration);
        }
        status.edit(|status| {
            status.settings = header.settings.clone().unwrap_or_default();
            status.settings_hash = hash_text(terms.settings_hash);
        });
        Ok(header)
    }

    fn enter(
        &self,
        store: &mut Store,
        header: &Header,
        Delivery { outcome, histograms, .. }: &Delivery,
    ) -> Result<()> {
        let run = outcome.counts.label.run;
        let settings_in_run =
            |store: &Store| store.ledger().run(run).map_or(0, |run| run.settings_hashes.len());
        let before = settings_in_run(store);
        if store.enter(header, outcome, histograms)? {
            self.listener.links.status.record(outcome, histograms);
        }
        if settings_in_run(store) > before.max(1) {
            log::error!("the selection settings have changed in the middle of run {run}; a new file begins");
        }
        Ok(())
    }

    /// The totals that it shows are on disk, so that none falls after a crash.
    fn sync(&self) -> Result<()> {
        self.with_store(|store| {
            store.sync()?;
            self.listener.links.status.set_totals(store.ledger().process_totals());
            Ok(())
        })
    }

    /// An error of the store ends the collector.
    fn with_store(&self, work: impl FnOnce(&mut Store) -> Result<()>) -> Result<()> {
        let mut guard = self.store.lock().unwrap();
        if let Ok(store) = &mut *guard
            && let Err(error) = work(store)
        {
            *guard = Err(error);
            self.listener.links.stop.abort();
        }
        ensure!(guard.is_ok(), "the output has failed");
        Ok(())
    }
}
