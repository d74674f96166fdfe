//! The live node: the pipeline on a ring that a producer or the node before this one fills.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::chain::{Caller, Listener, pass_on, take_in};
use crate::config::{Changes, SelectionFlags};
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
}

impl Node<'_, '_> {
    /// Runs until a stop is requested, or until the settings are superseded and all that they began is stored.
    /// A node with a listener learns of that from its predecessor.
    pub fn serve(
        &mut self,
        pipeline: &Pipeline,
        sink: &mut (impl OutcomeSink + Send),
        is_superseded: impl Fn(&Claimer) -> bool,
    ) -> Result<()> {
        let Self { ring, listener, successors } = self;
        let size = ring.size();
        let (producer, mut claimer, mut releaser) = ring.ends();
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
                let followed = follow(&mut claimer, dispatcher, pipeline, is_superseded)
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
    is_superseded: impl Fn(&Claimer) -> bool,
) -> Result<()> {
    let (mut arrived, mut checked) = (Instant::now(), Instant::now());
    while !pipeline.stop.is_requested() {
        // In this order, no chunk is claimed that `is_superseded` has not seen.
        let has_news = claimer.has_news();
        if is_superseded(claimer) {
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
            claimer.check_file()?;
        }
    }
    Ok(())
}

/// At each SIGHUP, reads the files of the flags again and proposes what they give.
pub(crate) fn reload_on_hangup(
    flags: SelectionFlags,
    changes: Arc<Changes>,
    when: &'static str,
) -> Result<()> {
    on_hangup(move || {
        let flags = flags.afresh();
        let proposed = flags.resolve().and_then(|new| {
            flags.overrides()?.iter().for_each(|flag| log::info!("{flag}"));
            changes.propose(new)
        });
        match proposed {
            Ok(()) => log::info!("they hold from the next {when} on"),
            Err(error) => log_refusal(&error),
        }
    })
}

fn log_refusal(error: &anyhow::Error) {
    log::error!("the new settings are refused, and the old ones stay: {error:#}");
}

/// For the members of a farm that follow its head.
pub(crate) fn ignore_hangups() -> Result<()> {
    on_hangup(|| {
        log::warn!("SIGHUP is ignored here: send it to the head of the chain, which the others follow")
    })
}
