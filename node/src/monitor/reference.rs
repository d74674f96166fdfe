//! Reads a reference from an earlier recording.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use thresher_layout::{Chunk, histogram};
use thresher_replay::input;
use thresher_replay::recording::{Header, Record};
use zerocopy::IntoBytes;

use super::sample::Counter;
use crate::inspection::reference::Reference;
use crate::selections;

/// More would only delay the start.
const MIN_FRAMES: u64 = 150_000;

pub(super) fn read(path: &Path) -> Result<Reference> {
    sum(path).with_context(|| format!("cannot take a reference from {}", path.display()))
}

fn sum(path: &Path) -> Result<Reference> {
    let files = input::survey(&[path.into()])?;
    input::ensure_recordings(&files)?;
    let (mut histograms, mut counter, mut judged_by) = (Vec::new(), Counter::default(), None);
    let take = |record, header: Option<&Header>| {
        if let (None, Some(header)) = (&judged_by, header)
            && let Some(configuration) = selections::recorded(header)?
        {
            let (inspector, description) =
                (selections::of(&configuration).inspector(&configuration), configuration.description());
            counter = Counter::new(&*inspector, description.shape);
            judged_by = Some((inspector, description));
        }
        match (record, &judged_by) {
            (Record::Histogram(more), _) => histogram::accumulate(&mut histograms, more)?,
            (Record::Outcome(outcome), Some((inspector, description))) if counter.frames < MIN_FRAMES => {
                let chunks: Vec<_> = match &outcome.content.whole {
                    Some(whole) => vec![Chunk::parse(whole.words.as_bytes(), description.shape)],
                    None => outcome.content.kept.iter().map(|kept| kept.chunk(description.shape)).collect(),
                };
                chunks.iter().flatten().for_each(|chunk| counter.count(chunk, &**inspector, 0.0));
            }
            _ => {}
        }
        Ok(())
    };
    input::read_distinct(&files, |_| {}, take)?;
    ensure!(
        histograms.iter().any(|histogram| histogram.entries() > 0),
        "it holds no histograms: take a finished file of `run`, `collect` or `replay --out`"
    );
    let selection = judged_by.map_or("", |(_, description)| description.name);
    Ok(Reference { name: path.display().to_string(), selection, histograms, cells: counter.sums.cells })
}
