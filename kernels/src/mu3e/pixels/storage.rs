//! From the frames that are needed to the frames that are stored.
//!
//! A candidate needs the frames that its hits can lie in. Its score can depend on more: a track a little later
//! may show its electron to be a looper. Rather than store every frame that could matter, each run of frames is
//! judged again as a chunk of its own, and is widened until that gives what the whole chunk gave. So a recording
//! replays to the very same findings, and few frames are stored for it.

use std::ops::Range;

/// Runs among so many `frames` that hold all of `needed`, and that each stand alone. If `stands_alone` will not
/// say, all frames are one run.
pub(super) fn self_contained_runs(
    frames: usize,
    needed: impl Iterator<Item = Range<usize>>,
    mut stands_alone: impl FnMut(Range<usize>) -> Option<bool>,
) -> Vec<Range<usize>> {
    let mut runs = Vec::new();
    needed.for_each(|frames| join(&mut runs, Run { frames, is_settled: false }));
    while runs.iter().any(|run| !run.is_settled) {
        for mut run in std::mem::take(&mut runs) {
            let is_known = run.is_settled || run.frames.len() == frames;
            let Some(is_settled) = (if is_known { Some(true) } else { stands_alone(run.frames.clone()) })
            else {
                return Vec::from_iter(std::iter::once(0..frames));
            };
            run.is_settled = is_settled;
            if !run.is_settled {
                // In proportion, so that all rounds together cost no more than three times the last.
                let more = (run.frames.len() / 3).max(1);
                run.frames = run.frames.start.saturating_sub(more)..frames.min(run.frames.end + more);
            }
            join(&mut runs, run);
        }
    }
    runs.into_iter().map(|run| run.frames).collect()
}

struct Run {
    frames: Range<usize>,
    is_settled: bool,
}

/// Keeps `runs` in order, with a gap between any two. It is quickest if they come nearly in order.
fn join(runs: &mut Vec<Run>, mut new: Run) {
    let first = runs.partition_point(|run| run.frames.end < new.frames.start);
    let end = runs.partition_point(|run| run.frames.start <= new.frames.end);
    for Run { frames, .. } in &runs[first..end] {
        let frames = frames.start.min(new.frames.start)..frames.end.max(new.frames.end);
        new = Run { frames, is_settled: false };
    }
    runs.splice(first..end, [new]);
}
