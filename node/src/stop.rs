//! The request to stop, which every wait in the node looks at.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;
use thresher_replay::draft;

/// The longest that a thread sleeps before it looks for a request to stop.
pub const POLL: Duration = Duration::from_millis(100);
/// Half a second short of the 4 s promised, which leaves time for the last poll.
const DRAIN: Duration = Duration::from_millis(3500);

/// Once requested, no more chunks are claimed. Once overdue, those in hand are given up as pending.
#[derive(Clone, Default)]
pub struct Stop {
    deadline: Arc<Mutex<Option<Instant>>>,
    interrupted: Arc<AtomicBool>,
}

impl Stop {
    /// Requested by SIGINT and SIGTERM.
    pub fn on_signals() -> Result<Self> {
        let stop = Self::default();
        let (on_interrupt, on_terminate) = (stop.clone(), stop.clone());
        ctrlc::set_handler(move || on_interrupt.request()).context("cannot catch SIGINT")?;
        on_signal(SIGTERM, move || on_terminate.request())?;
        // Caught, a file past its size limit is a write error like any full disk.
        signal_hook::flag::register(SIGXFSZ, Arc::default()).context("cannot catch SIGXFSZ")?;
        Ok(stop)
    }

    pub fn request(&self) {
        thresher_kernels::shorten_gpu_timeouts();
        self.deadline.lock().unwrap().get_or_insert(Instant::now() + DRAIN);
    }

    /// Stops without draining. Threads that an interruption has ended call this too, and then it does nothing.
    pub fn abort(&self) {
        if !self.interrupted.load(SeqCst) {
            *self.deadline.lock().unwrap() = Some(Instant::now());
        }
    }

    /// Ends every wait as an overdue stop does, but only until [`Self::resume`]: for a change of settings.
    pub(crate) fn interrupt(&self) {
        self.interrupted.store(true, SeqCst);
    }

    pub(crate) fn resume(&self) {
        self.interrupted.store(false, SeqCst);
    }

    pub fn is_requested(&self) -> bool {
        self.interrupted.load(SeqCst) || self.deadline.lock().unwrap().is_some()
    }

    pub fn is_overdue(&self) -> bool {
        self.interrupted.load(SeqCst)
            || self.deadline.lock().unwrap().is_some_and(|deadline| deadline <= Instant::now())
    }
}

/// For a command that SIGINT and SIGTERM end at once. It then leaves no `.partial` file.
pub fn remove_drafts_on_signals() {
    let end = |signal| move || draft::remove_all_and(|| drop(emulate_default_handler(signal)));
    // The first fails where SIGINT is ignored, as in a script's background job.
    let _ = ctrlc::try_set_handler(end(SIGINT));
    let _ = on_signal(SIGTERM, end(SIGTERM));
}

pub fn on_hangup(react: impl FnMut() + Send + 'static) -> Result<()> {
    on_signal(SIGHUP, react)
}

/// Calls `react` on a thread of its own.
fn on_signal(signal: i32, mut react: impl FnMut() + Send + 'static) -> Result<()> {
    let mut signals = Signals::new([signal]).with_context(|| format!("cannot catch signal {signal}"))?;
    std::thread::spawn(move || signals.forever().for_each(|_| react()));
    Ok(())
}
