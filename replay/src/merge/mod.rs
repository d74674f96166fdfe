//! Joins the shards of a replay, or the folders of several nodes, into one recording.

mod arrange;

use anyhow::{Result, bail};
use thresher_layout::{Histogram, histogram};

pub use arrange::{Part, arrange};

use crate::ledger::Ledger;
use crate::recording::{self, Header, Reader, Record, Series};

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
    let mut merged = Merged { ledger: Ledger::default(), histograms: Vec::new() };
    let mut done = 0;
    let header_of = |part: &Part| Header { shard: None, ..part.header.clone() };
    // Each group becomes one file.
    for group in parts.chunk_by(|a, b| header_of(a) == header_of(b)) {
        let (header, mut histograms) = (header_of(&group[0]), Vec::new());
        let mut empty = true;
        for part in group {
            let mut reader = Reader::open(&part.file.path)?;
            while let Some(record) = reader.next() {
                match record {
                    Record::Outcome(outcome) if merged.ledger.admit(&outcome.counts) => {
                        empty = false;
                        if let Some(output) = &mut output {
                            output
                                .writer(&header)?
                                .write_outcome(&outcome.counts, &recording::encode(&outcome))?;
                        }
                    }
                    Record::Histogram(more) => histogram::accumulate(&mut histograms, more)?,
                    Record::Fault(fault) => bail!("{fault}. `dump` and `replay` can still use what is whole"),
                    _ => {}
                }
                progress(done + reader.file_bytes_read());
            }
            done += part.file.bytes;
        }
        // A shard with no chunk knows no run, and gets no file of its own.
        if let Some(output) = output.as_mut().filter(|_| !empty || group.len() == parts.len()) {
            output.writer(&header)?.write_histograms(&histograms)?;
        }
        histograms.into_iter().try_for_each(|more| histogram::accumulate(&mut merged.histograms, more))?;
    }
    Ok(merged)
}
