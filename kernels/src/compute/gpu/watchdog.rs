//! Gives every call of the driver a deadline.
//!
//! A call cannot be interrupted, so it is made on a thread that can be left behind. It owns all that it touches:
//! what a GPU that has been given up may still read or write is never freed.

use std::cell::Cell;
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, LazyLock};
use std::time::Duration;
use std::{env, mem, thread};

use super::error::GpuError;

/// How long a call may take. A sanitizer or debugger needs more.
static TIMEOUT: LazyLock<Duration> = LazyLock::new(|| {
    let Ok(text) = env::var("THRESHER_GPU_TIMEOUT") else { return DEFAULT_TIMEOUT };
    let seconds = text.trim().parse::<f32>().ok().filter(|seconds| (0.1..1e6).contains(seconds));
    seconds.map(Duration::from_secs_f32).unwrap_or_else(|| {
        log::warn!("THRESHER_GPU_TIMEOUT={text} is ignored: give seconds, from 0.1 to a million");
        DEFAULT_TIMEOUT
    })
});
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(8);
/// Starting the driver, compiling PTX and pinning take seconds.
const START_TIMEOUTS: u32 = 3;
/// While the GPU answers other calls slowly, one may be waiting for its turn.
const MAX_TIMEOUTS: u32 = 6;
const STOP_TIMEOUT: Duration = Duration::from_secs(2);
/// Time is counted in these steps, so none passes while the process is frozen.
const POLL: Duration = Duration::from_millis(100);

static IS_STOPPING: AtomicBool = AtomicBool::new(false);

/// For a process that is told to stop: from now on, no call is waited for longer than two seconds.
pub fn shorten_gpu_timeouts() {
    IS_STOPPING.store(true, Relaxed);
}

/// The driver's exit handlers may wait for a GPU that hangs. One that is registered later runs before them.
pub(super) fn limit_time_to_exit() {
    #[cfg(target_env = "gnu")]
    {
        unsafe extern "C" {
            safe fn on_exit(handler: extern "C" fn(i32, usize), argument: usize) -> i32;
        }
        extern "C" fn start_timer(status: i32, _: usize) {
            let _ = thread::Builder::new().spawn(move || {
                thread::sleep(*TIMEOUT / EXITS_PER_TIMEOUT);
                // SAFETY: the process is ending anyway.
                unsafe { libc::_exit(status) }
            });
        }
        const EXITS_PER_TIMEOUT: u32 = 8;
        on_exit(start_timer, 0);
    }
}

type Job = Box<dyn FnOnce() + Send>;

thread_local! {
    /// The thread that makes this thread's calls, while it is idle.
    static DRIVER_THREAD: Cell<Option<Sender<Job>>> = const { Cell::new(None) };
}

/// That of one GPU. After one timeout it makes no more calls.
#[derive(Default)]
pub(super) struct Watchdog {
    has_expired: AtomicBool,
    slow_answers: AtomicU64,
}

impl Watchdog {
    pub fn call<T: Send + 'static>(
        &self,
        call: impl FnOnce() -> Result<T, GpuError> + Send + 'static,
    ) -> Result<T, GpuError> {
        self.call_within(*TIMEOUT, call)
    }

    pub fn call_at_start<T: Send + 'static>(
        &self,
        call: impl FnOnce() -> Result<T, GpuError> + Send + 'static,
    ) -> Result<T, GpuError> {
        self.call_within(START_TIMEOUTS * *TIMEOUT, call)
    }

    fn call_within<T: Send + 'static>(
        &self,
        timeout: Duration,
        call: impl FnOnce() -> Result<T, GpuError> + Send + 'static,
    ) -> Result<T, GpuError> {
        if self.has_expired.load(Relaxed) {
            mem::forget(call);
            return Err(GpuError::Timeout);
        }
        let driver_thread = DRIVER_THREAD.take().unwrap_or_else(|| {
            let (sender, jobs) = mpsc::channel::<Job>();
            thread::spawn(move || jobs.into_iter().for_each(|job| job()));
            sender
        });
        // Without a buffer, an answer that comes too late is dropped on that thread too.
        let (reply, answer) = mpsc::sync_channel(0);
        driver_thread.send(Box::new(move || drop(reply.send(call())))).expect("it is idle");

        let [mut waited, mut silence, mut stopping] = [Duration::ZERO; 3];
        while silence < timeout && waited < MAX_TIMEOUTS * timeout && stopping < STOP_TIMEOUT {
            let answers = self.slow_answers.load(Relaxed);
            match answer.recv_timeout(POLL) {
                Ok(result) => {
                    self.slow_answers.fetch_add(u64::from(waited >= POLL), Relaxed);
                    DRIVER_THREAD.set(Some(driver_thread));
                    return result;
                }
                Err(RecvTimeoutError::Timeout) if !self.has_expired.load(Relaxed) => waited += POLL,
                // It has panicked, or another call has timed out.
                Err(_) => break,
            }
            silence =
                if self.slow_answers.load(Relaxed) == answers { silence + POLL } else { Duration::ZERO };
            stopping += POLL * u32::from(IS_STOPPING.load(Relaxed));
        }
        self.has_expired.store(true, Relaxed);
        Err(GpuError::Timeout)
    }
}

/// An object of the driver. Dropping it calls the driver, and so has a deadline too.
pub(crate) struct Watched<T: Send + 'static> {
    object: Option<T>,
    watchdog: Arc<Watchdog>,
}

impl<T: Send> Watched<T> {
    pub(super) fn new(object: T, watchdog: &Arc<Watchdog>) -> Arc<Self> {
        Arc::new(Self { object: Some(object), watchdog: watchdog.clone() })
    }
}

impl<T: Send> Deref for Watched<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.object.as_ref().expect("only `drop` takes it")
    }
}

impl<T: Send> Drop for Watched<T> {
    fn drop(&mut self) {
        let (object, had_expired) = (self.object.take(), self.watchdog.has_expired.load(Relaxed));
        let freed = self.watchdog.call(move || {
            drop(object);
            Ok(())
        });
        if let (Err(error), false) = (freed, had_expired) {
            log::warn!("a GPU's memory cannot be freed: {error}");
        }
    }
}
