//! Starts the threads of a pipeline, and brings them to an end.

use std::thread;

use anyhow::{Result, anyhow};
use thresher_layout::ring::RingSize;
use thresher_replay::input::{Filled, Source};

use super::commit;
use super::dispatcher::Dispatcher;
use super::options::Pipeline;
use super::outlet::OutcomeSink;
use super::worker::Worker;
use crate::ring::{Releaser, Ring};
use crate::stop::Stop;

impl Pipeline<'_> {
    /// Runs `intake`, which hands claims to the dispatcher, and then waits until they have all been
    /// released or the stop is overdue.
    pub fn run<'r>(
        &self,
        releaser: &mut Releaser<'r>,
        sink: &mut (impl OutcomeSink + Send),
        intake: impl FnOnce(&Dispatcher<'_, 'r>) -> Result<()>,
    ) -> Result<()> {
        let devices = &self.filter.devices;
        releaser.pin(devices);
        let slots = releaser.size().slots;
        self.status.begin(self.filter, slots);
        let workers = if self.pass_only { 0 } else { devices.workers() };
        let (dispatcher, jobs, results) = Dispatcher::new(releaser, workers, self.status);

        thread::scope(|scope| {
            for number in 0..workers {
                let (worker, jobs, dispatcher) = (Worker::new(number, self), jobs.clone(), &dispatcher);
                scope.spawn(move || worker.serve(&jobs, dispatcher));
            }
            let commit = scope.spawn(|| {
                let _on_any_end = AbortUnlessClosed(&dispatcher, self.stop);
                commit::commit(self.filter, self.status, results, slots, sink, &dispatcher)
            });
            let _on_panic = AbortUnlessClosed(&dispatcher, self.stop);
            let taken_in = intake(&dispatcher);
            dispatcher.drain(self.stop);
            commit.join().map_err(|_| anyhow!("the thread that stores outcomes has panicked"))?.and(taken_in)
        })
    }

    /// Judges all that `source` has, through a ring of its own. `watch` sees each chunk go in.
    pub fn run_source<S: Source>(
        &self,
        source: &mut S,
        chunk_bytes: usize,
        sink: &mut (impl OutcomeSink + Send),
        mut watch: impl FnMut(&S, &Filled),
    ) -> Result<()> {
        let workers = self.filter.devices.workers();
        // Enough to keep every worker busy, and few enough to stay in the cache.
        let mut ring = Ring::private(RingSize { slots: 2 * workers + 2, chunk_bytes })?;
        let (mut producer, mut claimer, mut releaser) = ring.ends();
        self.run(&mut releaser, sink, |dispatcher| {
            while !self.stop.is_requested() {
                let mut slots = producer.free_slots(workers.div_ceil(2));
                if slots.is_empty() {
                    continue;
                }
                let batch = source.fill(&mut slots)?;
                if batch.is_empty() {
                    break;
                }
                for filled in batch {
                    producer.publish_as(filled.descriptor, source.is_sparse());
                    let mut claim = claimer.claim().expect("it has just been published");
                    watch(source, &filled);
                    claim.stretches = filled.stretches;
                    dispatcher.arrive(claim, None);
                }
            }
            Ok(())
        })
    }
}

/// Brings the other threads to an end when one ends before the work is done.
struct AbortUnlessClosed<'a, 'b, 'r>(&'a Dispatcher<'b, 'r>, &'a Stop);

impl Drop for AbortUnlessClosed<'_, '_, '_> {
    fn drop(&mut self) {
        if self.0.close() {
            self.1.abort();
        }
    }
}
