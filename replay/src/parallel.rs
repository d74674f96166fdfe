//! Spreads work on independent frames over the cores.

use std::num::NonZero;
use std::thread;

/// Each core takes so many at a time.
const BATCH_FRAMES: u64 = 256;

/// What `work` gives for each of the first so many frames, in order.
pub(crate) fn on_all_cores<T: Send>(frames: u64, work: impl Fn(u64) -> T + Sync) -> impl Iterator<Item = T> {
    let cores = thread::available_parallelism().map_or(1, NonZero::get) as u64;
    (0..frames).step_by((cores * BATCH_FRAMES) as usize).flat_map(move |first| {
        let batch = |core| {
            (first + core * BATCH_FRAMES..frames).take(BATCH_FRAMES as usize).map(&work).collect::<Vec<_>>()
        };
        thread::scope(|scope| {
            let threads: Vec<_> = (0..cores).map(|core| scope.spawn(move || batch(core))).collect();
            threads
                .into_iter()
                .flat_map(|thread| thread.join().expect("it does not panic"))
                .collect::<Vec<_>>()
        })
    })
}
