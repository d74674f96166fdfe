//! Which of kernels, copy and host binds the GPUs.

use std::io::Write;
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use thresher_kernels::selection::SelectionOutput;
use thresher_layout::{Chunk, FrameId};
use zerocopy::IntoBytes;

use crate::filter::Filter;

const MEASURING_TIME: Duration = Duration::from_secs(1);

/// All streams judge these packed chunks at once, each its own again and again.
pub(super) fn report(filter: &Filter, packed: &[Arc<Vec<u32>>], mut out: impl Write) -> Result<()> {
    let chunks = packed.iter().map(|words| Chunk::parse(words.as_bytes(), filter.shape()));
    let chunks = chunks.collect::<Result<Vec<_>, _>>()?;
    // SAFETY: each vector is its own owner.
    let pin = |words: &Arc<Vec<u32>>| unsafe {
        filter.devices.pin(words.clone(), words.as_ptr().cast(), size_of_val(&words[..]))
    };
    let _pinned: Vec<_> = packed.iter().map(pin).collect();

    filter.devices.reuse_copies(true);
    let kernels = frames_a_second(filter, &chunks);
    filter.devices.reuse_copies(false);
    let both = frames_a_second(filter, &chunks);
    let [bytes, frames] =
        [Chunk::frame_bytes, Chunk::frame_count].map(|size| chunks.iter().map(size).sum::<usize>());
    let copies = filter.devices.copy_limits()?.iter().sum::<f64>() * frames as f64 / bytes as f64;
    ensure!(filter.devices.gpu_fallbacks() == 0, "a GPU has failed, so its rates would be the CPU's");
    for (part, rate) in
        [("the kernels alone", kernels), ("the copy alone", copies), ("copy and kernels", both)]
    {
        writeln!(out, "{part:<18} {:9.3} million frames/s", rate / 1e6)?;
    }
    Ok(())
}

fn frames_a_second(filter: &Filter, chunks: &[Chunk]) -> f64 {
    let ready = &Barrier::new(filter.devices.workers());
    let stream = |worker: usize| {
        let (mut selector, mut output) =
            (filter.selector(worker), SelectionOutput::new(&filter.configuration));
        let chunk = &chunks[worker % chunks.len()];
        let mut judge_once = || output.select(&mut *selector, chunk, FrameId { run: 0, frame: 0 });
        judge_once();
        ready.wait();
        let (start, mut frames) = (Instant::now(), 0);
        while start.elapsed() < MEASURING_TIME {
            judge_once();
            frames += chunk.frame_count();
        }
        frames as f64 / start.elapsed().as_secs_f64()
    };
    thread::scope(|scope| {
        let streams =
            Vec::from_iter((0..filter.devices.workers()).map(|worker| scope.spawn(move || stream(worker))));
        streams.into_iter().map(|stream| stream.join().expect("a selector has panicked")).sum()
    })
}
