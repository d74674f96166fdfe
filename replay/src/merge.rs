//! Joins the shards of a replay, or the folders of several nodes, into one recording.

use anyhow::{Context, Result, bail, ensure};
use thresher_layout::{Histogram, histogram};

use crate::input::{InputFile, Shard};
use crate::ledger::Ledger;
use crate::recording::{self, Header, Place, Reader, Record, Series, ShardOfJob};

pub struct Merged {
    pub ledger: Ledger,
    /// Summed over all runs.
    pub histograms: Vec<Histogram>,
}

/// A recording of judged chunks.
pub struct Part {
    file: InputFile,
    header: Header,
}

impl Part {
    fn name(&self) -> std::path::Display<'_> {
        self.file.path.display()
    }

    /// Where it stands among the files of its shard.
    fn place(&self) -> Result<Place> {
        let path = &self.file.path;
        let footer = match recording::read_footer(path) {
            None => Reader::open(path)?.find_map(|record| match record {
                Record::Footer(footer) => Some(*footer),
                _ => None,
            }),
            found => found,
        };
        let place = footer.filter(|_| !recording::is_partial(path)).and_then(|footer| footer.context.series);
        place.with_context(|| format!("{} is unfinished or cut short: run its shard again", self.name()))
    }
}

/// Puts the files in order. Refuses shards that are missing, doubled or of different jobs.
pub fn arrange(files: Vec<InputFile>) -> Result<Vec<Part>> {
    let part = |file: InputFile| match file.header.clone() {
        Some(header) if header.settings.is_some() => Ok(Part { file, header }),
        _ => bail!("{} is not a sound recording of judged chunks", file.path.display()),
    };
    let mut parts = files.into_iter().map(part).collect::<Result<Vec<_>>>()?;
    ensure!(!parts.is_empty(), "there is nothing to merge");
    let Some((first, job)) = parts.iter().find_map(|part| Some((part, part.header.shard.clone()?))) else {
        parts.sort_by_key(|part| part.header.run);
        return Ok(parts);
    };

    let (first, count) = (first.name().to_string(), job.shard.count);
    let mut placed = Vec::new();
    for part in parts {
        let index = match &part.header.shard {
            Some(ShardOfJob { shard, job: id }) if *id == job.job && shard.count == count => shard.index,
            Some(_) => {
                bail!("{} and {first} are shards of jobs with other inputs, settings or counts", part.name())
            }
            None => bail!("{} is not a shard, and {first} is", part.name()),
        };
        placed.push((Shard { index, count }, part.place()?, part));
    }
    placed.sort_by_key(|(shard, place, _)| (shard.index, place.index));

    // The shard and the file of it that must come next.
    let mut due = (0, 0);
    let mut previous: Option<&Part> = None;
    for (shard, place, part) in &placed {
        match ((shard.index, place.index).cmp(&due), previous.replace(part)) {
            (std::cmp::Ordering::Equal, _) => {}
            (std::cmp::Ordering::Less, Some(twin)) => {
                bail!(
                    "shard {}/{count} is there twice: in {} and in {}",
                    shard.index,
                    twin.name(),
                    part.name()
                )
            }
            _ => break,
        }
        due = if place.last { (shard.index + 1, 0) } else { (shard.index, place.index + 1) };
    }
    match due {
        (index, _) if index == count => Ok(placed.into_iter().map(|(_, _, part)| part).collect()),
        (index, 0) => bail!("shard {index}/{count} is missing: run it again, and name all {count}"),
        (index, file) => {
            bail!("shard {index}/{count} has several files, and the one ending in .{file}.mid is missing")
        }
    }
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
