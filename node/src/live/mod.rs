//! The live node: the pipeline on a ring that a producer or the node before this one fills.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use thresher_replay::ledger::hash_text;
use thresher_replay::recording::Header;

use crate::chain::{Caller, Listener, pass_on, take_in};
use crate::config::{Changes, SelectionFlags};
use crate::filter::Filter;
use crate::pipeline::{Dispatcher, OutcomeSink, Pipeline};
use crate::ring::{Claimer, Ring};
use crate::stop::on_hangup;

/// Hardware cannot wake the node, so it also looks: this often while chunks flow, and while none do.
const BUSY_POLL: Duration = Duration::from_millis(1);
const IDLE_POLL: Duration = Duration::from_millis(10);
const CHECK_INTERVAL: Duration = Duration::from_secs(1);

pub(crate) struct Node<'n, 'a> {
    pub ring: &'n mut Ring,
    /// Without one, a producer fills the ring.
    pub listener: Option<&'n Listener<'a>>,
    pub successors: &'n mut [Caller<'a>],
    pub changes: &'n Changes,
}

impl Node<'_, '_> {
    /// Runs until a stop is requested, or until the settings are superseded and all that they began is stored.
    /// A node with a listener learns of that from its predecessor.
    pub fn serve(&mut self, pipeline: &Pipeline, sink: &mut (impl OutcomeSink + Send)) -> Result<()> {
        let Self { ring, listener, successors, changes } = self;
        let size = ring.size();
        let (producer, mut claimer, mut releaser) = ring.ends();
        // A chunk that is passed on must be copied whole.
        claimer.copy_lazily(pipeline.filter.devices.uses_gpus() && successors.is_empty());
        let served = pipeline.run(&mut releaser, sink, |dispatcher| {
            let drain = || {
                dispatcher.drain(pipeline.stop);
                // Either ends the links.
                if pipeline.stop.is_requested() { pipeline.stop.abort() } else { pipeline.stop.interrupt() }
            };
            thread::scope(|scope| {
                for (place, caller) in successors.iter_mut().enumerate() {
                    scope.spawn(move || pass_on(caller, place, size.slots, dispatcher));
                }
                if let Some(listener) = listener {
                    take_in(
                        listener,
                        pipeline.filter.hash,
                        (producer, claimer),
                        size.chunk_bytes,
                        dispatcher,
                        drain,
                    );
                    return Ok(());
                }
                let followed = follow(&mut claimer, dispatcher, pipeline, changes)
                    .inspect_err(|_| pipeline.stop.request());
                drain();
                followed
            })
        });
        pipeline.stop.resume();
        served
    }
}

/// Hands the dispatcher each chunk that the producer publishes.
fn follow<'r>(
    claimer: &mut Claimer<'r>,
    dispatcher: &Dispatcher<'_, 'r>,
    pipeline: &Pipeline,
    changes: &Changes,
) -> Result<()> {
    let (mut arrived, mut checked) = (Instant::now(), Instant::now());
    while !pipeline.stop.is_requested() {
        if let Some(configuration) = changes.take_unsaved()
            && let Err(error) = claimer.ring().save_settings(&Header::judged(
                &configuration,
                0,
                claimer.ring().size().chunk_bytes,
            ))
        {
            log::error!(
                "the ring cannot hold the settings, so do not restart with others in mid-run: {error:#}"
            );
        }
        // In this order, no chunk is claimed that `is_between_runs` has not seen.
        let has_news = claimer.has_news();
        if changes.are_due(|| claimer.is_between_runs()) {
            break;
        }
        if has_news && let Some(claim) = claimer.claim() {
            dispatcher.arrive(claim, None);
            arrived = Instant::now();
        } else {
            claimer.wait(if arrived.elapsed() < CHECK_INTERVAL { BUSY_POLL } else { IDLE_POLL });
        }
        if checked.elapsed() > CHECK_INTERVAL {
            checked = Instant::now();
            claimer.ring().check_file()?;
        }
    }
    Ok(())
}

/// A head that restarts ends the run with the settings that it began with, whatever its files say by now.
pub(crate) fn resume(ring: &mut Ring, changes: &Changes, filter: &mut Filter) {
    let Some(earlier) = ring.saved_settings() else { return };
    changes.lead();
    if earlier.settings_hash == Some(hash_text(filter.hash)) || ring.ends().1.is_between_runs() {
        return;
    }
    match changes.resume(&earlier, filter) {
        Ok(()) => {
            log::info!("they hold from the next run on: the open run ends with those that it began with")
        }
        Err(error) => log::warn!("the settings of the open run cannot be taken up again: {error:#}"),
    }
}

/// At each SIGHUP, reads the files of the flags again and proposes what they give.
pub(crate) fn reload_on_hangup(flags: SelectionFlags, changes: Arc<Changes>, at_once: bool) -> Result<()> {
    on_hangup(move || {
        let flags = flags.afresh();
        let proposed = flags.resolve().and_then(|new| {
            flags.overrides()?.iter().for_each(|flag| log::info!("{flag}"));
            changes.propose(new, at_once).inspect(|()| changes.lead())
        });
        match proposed {
            Ok(()) => log::info!("they hold from the next {} on", if at_once { "chunk" } else { "run" }),
            Err(error) => {
                log::error!("the new settings are refused, and the old ones stay: {error:#}");
                changes.refuse(format!("{error:#}"));
            }
        }
    })
}

/// For the members of a farm that follow its head.
pub(crate) fn ignore_hangups() -> Result<()> {
    on_hangup(|| {
        log::warn!("SIGHUP is ignored here: send it to the head of the chain, which the others follow")
    })
}
