//! The live node: the pipeline on a ring that a producer or the node before this one fills.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use crossbeam_channel::Receiver;

use crate::chain::{Caller, Listener, pass_on, take_in};
use crate::config::{EngineFlags, Selection, SettingsFlags};
use crate::pipeline::{Board, Pipeline};
use crate::ring::{Claimer, Ring};
use crate::sink::Sink;
use crate::stop::on_hangup;

/// Hardware cannot wake the node, so it also looks: this often while chunks flow, and while none do.
const BUSY_POLL: Duration = Duration::from_millis(1);
const IDLE_POLL: Duration = Duration::from_millis(10);
const CHECK_INTERVAL: Duration = Duration::from_secs(1);

pub struct Node<'a> {
    pub ring: Ring,
    /// Without one, a producer fills the ring.
    pub listener: Option<Listener<'a>>,
    pub successors: Vec<Caller<'a>>,
    pub reloads: Receiver<Selection>,
}

impl Node<'_> {
    /// Runs until a stop is requested, or until new settings are ready and all that the old ones began
    /// is stored.
    pub fn serve(&mut self, pipeline: &Pipeline, sink: &mut (impl Sink + Send)) -> Result<()> {
        let Self { ring, listener, successors, reloads } = self;
        let shape = ring.shape();
        let (producer, mut claimer, mut releaser) = ring.ends();
        pipeline.run(&mut releaser, sink, |board| {
            let drain = || {
                board.drain(pipeline.stop);
                if pipeline.stop.is_requested() {
                    // Ends the links.
                    pipeline.stop.abort();
                }
            };
            thread::scope(|scope| {
                for (place, caller) in successors.iter_mut().enumerate() {
                    scope.spawn(move || pass_on(caller, place, shape.slots, board));
                }
                if let Some(listener) = listener {
                    take_in(
                        listener,
                        pipeline.selection.hash,
                        (producer, claimer),
                        shape.chunk_bytes,
                        board,
                        drain,
                    );
                    return Ok(());
                }
                let followed =
                    follow(&mut claimer, board, pipeline, reloads).inspect_err(|_| pipeline.stop.request());
                drain();
                followed
            })
        })
    }
}

/// Hands the board each chunk that the producer publishes.
fn follow<'r>(
    claimer: &mut Claimer<'r>,
    board: &Board<'_, 'r>,
    pipeline: &Pipeline,
    reloads: &Receiver<Selection>,
) -> Result<()> {
    let (mut arrived, mut checked, mut warned) = (Instant::now(), Instant::now(), false);
    while !pipeline.stop.is_requested() && reloads.is_empty() {
        if let Some(claim) = claimer.claim() {
            board.arrive(claim, None);
            arrived = Instant::now();
        } else {
            claimer.wait(if arrived.elapsed() < CHECK_INTERVAL { BUSY_POLL } else { IDLE_POLL });
        }
        if checked.elapsed() > CHECK_INTERVAL {
            checked = Instant::now();
            claimer.check_file()?;
            if !warned {
                let warnings = pipeline.status.tally().warnings(&pipeline.selection.settings);
                warnings.iter().for_each(|warning| log::warn!("{warning}"));
                warned = !warnings.is_empty();
            }
        }
    }
    Ok(())
}

/// At each SIGHUP, reads the settings again and prepares a selection while the old one runs on.
pub fn reloads(flags: SettingsFlags, engine: EngineFlags) -> Result<Receiver<Selection>> {
    let (ready, reloads) = crossbeam_channel::bounded(1);
    on_hangup(move || match flags.resolve().and_then(|settings| Selection::new(settings, engine)) {
        Ok(selection) => drop(ready.send(selection)),
        Err(error) => log::error!("the new settings are refused, and the old ones stay: {error:#}"),
    })?;
    Ok(reloads)
}

/// For the members of a farm, which must agree on their settings.
pub fn no_reloads() -> Result<Receiver<Selection>> {
    on_hangup(|| log::warn!("SIGHUP is ignored: a farm changes its settings by a restart between runs"))?;
    Ok(crossbeam_channel::never())
}
