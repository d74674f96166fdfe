//! Tells what the selection made of one frame.

mod points;
mod raw;
mod steps;

use std::fmt::Write;

use anyhow::{Context, Result};
use thresher_kernels::SimdLevel;
use thresher_kernels::mu3e::pixels::{Annotation, Plan, line_names};
use thresher_kernels::selection::{Configuration, Device, SelectionOutput};
use thresher_layout::{Chunk, ChunkShape, FrameId};

use steps::Steps;

/// Of the frame at `index` in a chunk of one stretch. Without `all`, what the quickest cuts end is counted
/// and not listed.
pub fn explain(
    configuration: &Configuration,
    chunk: &Chunk,
    first: FrameId,
    index: usize,
    all: bool,
) -> Result<String> {
    let plan = (chunk.shape() != ChunkShape::POINTS)
        .then(|| Plan::of(configuration).context("raw hits need a table of sensors: give --sensors FILE"))
        .transpose()?
        .map(|plan| plan.for_chunk(chunk));
    let mut output = SelectionOutput::new(configuration);
    let mut selector = (configuration.description().selector)(configuration, Device::Cpu(SimdLevel::best()));
    output.select(&mut *selector, chunk, first);
    let kept = output.kept().find(|kept| kept.frame == index);
    let (words, frame) =
        (kept.map_or(&[][..], |kept| kept.candidate), first.frame.wrapping_add(index as u64));

    let mut text =
        format!("Run {}, frame {frame}. Tracks are named by their hits, from layer 0 on.\n", first.run);
    let mut steps = Steps::new(all);
    let best = match &plan {
        Some(plan) => raw::trace(plan, chunk, first, index, words, &mut text, &mut steps),
        None => points::trace(
            &configuration.settings(),
            chunk.frame(index).points(),
            words,
            &mut text,
            &mut steps,
        ),
    }?;
    write!(text, "{steps}\n{}", kept.map_or("Dropped.".into(), |kept| format!("Kept as {}.", kept.reason)))?;
    best.into_iter().try_for_each(|best| write!(text, " The best candidate is {best}."))?;
    let lines = plan.iter().flat_map(|_| line_names(configuration)).enumerate();
    for (_, line) in lines.filter(|(bit, _)| Annotation::of(words).lines >> bit & 1 == 1) {
        write!(text, " Line {line} keeps it.")?;
    }
    Ok(text + "\n")
}
