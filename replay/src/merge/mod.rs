//! Joins the shards of a replay, or the folders of several nodes, into one recording.

mod arrange;

use anyhow::{Result, bail};
use thresher_layout::{Histogram, histogram};

pub use arrange::{Part, arrange};

use crate::input::Deduplicator;
use crate::ledger::Ledger;
use crate::recording::{Record, Series};

pub struct Merged {
    pub ledger: Ledger,
    /// Summed over all runs.
    pub histograms: Vec<Histogram>,
}

/// `progress` hears how many bytes of the inputs are done.
pub fn merge(
    parts: &[Part],
    mut output: Option<&mut Series>,
    mut progress: impl FnMut(u64),
) -> Result<Merged> {
    let (mut deduplicator, mut sums) = (Deduplicator::default(), Vec::new());
    let (mut done, mut spent) = (0, None);
    let header_of = |part: &Part| {
        let mut header = part.header.clone();
        header.shard = None;
        header
    };
    // Each group becomes one file.
    for group in parts.chunk_by(|a, b| header_of(a) == header_of(b)) {
        let (header, mut histograms) = (header_of(&group[0]), Vec::new());
        let mut empty = true;
        for part in group {
            let mut reader = part.source.reader(spent.take())?;
            while let Some(record) = deduplicator.next(&mut reader) {
                match record {
                    Record::Outcome(outcome) => {
                        empty = false;
                        if let Some(output) = &mut output {
                            output.writer(&header)?.write(&outcome)?;
                        }
                    }
                    Record::Histogram(more) => histogram::accumulate(&mut histograms, more)?,
                    Record::Fault(fault) => bail!("{fault}. `dump` and `replay` can still use what is whole"),
                    _ => {}
                }
                progress(done + part.source.bytes_read(&reader));
            }
            (done, spent) = (done + part.source.file.bytes, Some(reader));
        }
        // A shard with no chunk knows no run, and gets no file of its own.
        if let Some(output) = output.as_mut().filter(|_| !empty || group.len() == parts.len()) {
            output.writer(&header)?.write_histograms(&histograms)?;
        }
        histograms.into_iter().try_for_each(|more| histogram::accumulate(&mut sums, more))?;
    }
    Ok(Merged { ledger: deduplicator.ledger, histograms: sums })
}
