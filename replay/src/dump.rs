//! Recordings as CSV or JSON.

use std::io::Write;

use anyhow::{Result, ensure};
use thresher_layout::histogram;

pub use crate::input::ensure_recordings;
pub use crate::mu3e::dump::{Table, dump};

use crate::input::{InputFaults, InputFile, read_distinct};
use crate::recording::Record;
use crate::uhi;

/// The histograms of all the files, summed, as UHI JSON.
pub fn dump_histograms(
    files: &[InputFile],
    mut out: impl Write,
    progress: impl FnMut(u64),
) -> Result<InputFaults> {
    ensure_recordings(files)?;
    let (mut sums, mut frames) = (Vec::new(), 0_u64);
    let input_faults = read_distinct(files, progress, |record, _| match record {
        Record::Histogram(more) => Ok(histogram::accumulate(&mut sums, more)?),
        Record::Outcome(outcome) => {
            frames = frames.saturating_add(outcome.counts.frames);
            Ok(())
        }
        _ => Ok(()),
    })?;
    ensure!(!sums.is_empty(), "there are no histograms: only a finished recording of judged frames has them");
    let (mut json, covered) = (uhi::to_json(&sums), histogram::frames_covered(&sums));
    if covered != frames {
        log::warn!("the histograms cover {covered} of {frames} frames: a crash or damage has cost the rest");
        for histogram in json.as_object_mut().into_iter().flat_map(|all| all.values_mut()) {
            histogram["metadata"]["coverage"] = format!("{covered} of {frames} frames").into();
        }
    }
    writeln!(out, "{json}")?;
    out.flush()?;
    Ok(input_faults)
}
