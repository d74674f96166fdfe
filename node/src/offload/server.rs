//! Starts the workers, takes clients in, and ends it all.

use std::io::{self, Write};
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use prometheus::{Registry, TextEncoder};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use thresher_layout::offload::reply;

use super::batch::BatchWorker;
use super::batcher::{Batcher, ServedPreset};
use super::conversation::converse;
use super::recorder::Recorder;
use super::socket::Socket;
use crate::monitor::http::{self, Response};
use crate::stop::{POLL, Stop};

/// Each has a thread.
const MAX_CLIENTS: usize = 1024;
const SYNC_EVERY: Duration = Duration::from_secs(1);

pub(crate) struct Server {
    batchers: Arc<[Batcher]>,
    registry: Registry,
}

impl Server {
    pub fn new(offers: Vec<ServedPreset>, record_in: Option<&Path>) -> Result<Self> {
        let registry = Registry::new();
        let batchers = offers.into_iter().map(|offer| Batcher::new(offer, record_in, &registry));
        Ok(Self { batchers: batchers.collect::<Result<_>>()?, registry })
    }

    /// Until the process ends.
    pub fn serve_metrics(&self, listener: http::Listener) -> io::Result<()> {
        log::info!("the metrics are at {}metrics", listener.url());
        let (batchers, registry) = (Arc::clone(&self.batchers), self.registry.clone());
        listener.serve(move |path| match path {
            "/metrics" => {
                for Batcher { metrics, queue, filter, .. } in &*batchers {
                    metrics.clients.set(queue.clients() as i64);
                    metrics.gpu_fallbacks.set(filter.devices.gpu_fallbacks() as i64);
                }
                let text = TextEncoder::new().encode_to_string(&registry.gather());
                Response::ok(prometheus::TEXT_FORMAT, text.expect("every family has a series"))
            }
            "/healthz" => Response::plain(200, "OK"),
            _ => Response::plain(404, "Not Found"),
        })
    }

    /// Until it is asked to stop, or a recording fails. Clients are cut off only when the process ends.
    pub fn run(&self, socket: Socket, stop: &Stop) -> Result<()> {
        let (listener, batchers) = (socket.listener.try_clone()?, Arc::clone(&self.batchers));
        thread::Builder::new().name("accept".into()).spawn(move || accept(&listener, &batchers))?;
        let workers = self
            .batchers
            .iter()
            .flat_map(|batcher| (0..batcher.filter.devices.workers()).map(move |n| (batcher, n)));
        let ready = &Barrier::new(workers.clone().count() + 1);
        thread::scope(|scope| {
            for (batcher, number) in workers {
                scope.spawn(move || {
                    let mut worker = BatchWorker::new(number, &batcher.filter, &batcher.metrics);
                    ready.wait();
                    while let Some(batch) = batcher.queue.next_batch(|| stop.is_requested()) {
                        worker.answer(batch);
                    }
                });
            }
            ready.wait();
            for Batcher { preset, filter, .. } in &*self.batchers {
                log::info!("serving {preset} on {}", filter.devices.description());
            }
            self.sync_until(stop);
            drop(socket);
        });
        let recordings = Vec::from_iter(self.batchers.iter().map(Batcher::stop_recording));
        for Batcher { preset, metrics, .. } in &*self.batchers {
            let _ = writeln!(io::stdout(), "{preset}: {}", metrics.totals());
        }
        recordings.into_iter().collect()
    }

    fn sync_until(&self, stop: &Stop) {
        let mut due = Instant::now();
        while !stop.is_requested() {
            thread::sleep(POLL);
            if due < Instant::now() {
                if !self.batchers.iter().all(|batcher| batcher.record(Recorder::sync)) {
                    stop.request();
                }
                due = Instant::now() + SYNC_EVERY;
            }
        }
    }
}

fn accept(listener: &UnixListener, batchers: &Arc<[Batcher]>) {
    // The usual limit of 1024 open files leaves too few for so many clients.
    let maximum = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    let presence = Arc::new(());
    for stream in listener.incoming() {
        match stream {
            Ok(stream) if Arc::strong_count(&presence) > MAX_CLIENTS => {
                let _ = reply(&stream, Err(&format!("the server has {MAX_CLIENTS} clients already")));
            }
            Ok(stream) => {
                let (batchers, presence) = (Arc::clone(batchers), Arc::clone(&presence));
                let _ = thread::Builder::new().spawn(move || {
                    let _ = converse(&batchers, &stream);
                    drop(presence);
                });
            }
            // Such as too many open files, which trying again at once would not mend.
            Err(_) => thread::sleep(POLL),
        }
    }
}
