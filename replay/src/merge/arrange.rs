//! Checks that the files make up one whole job, before anything is merged.

use anyhow::{Context, Result, bail, ensure};

use crate::input::{self, InputFile, Shard, parts_of};
use crate::paths::is_partial;
use crate::recording::{self, Header, Place, Record, ShardOfJob};

/// A recording of judged chunks.
pub struct Part {
    pub(super) source: input::Part,
    pub(super) header: Header,
}

impl Part {
    fn name(&self) -> std::path::Display<'_> {
        self.source.file.path.display()
    }

    /// Where it stands among the files of its shard.
    fn place(&self) -> Result<Place> {
        let path = &self.source.file.path;
        let footer = match recording::read_footer(path).filter(|_| self.source.is_whole_file()) {
            None => self.source.reader(None)?.find_map(|record| match record {
                Record::Footer(footer) => Some(*footer),
                _ => None,
            }),
            found => found,
        };
        let place = footer.filter(|_| !is_partial(path)).and_then(|footer| footer.context.series);
        place.with_context(|| format!("{} is unfinished or cut short: run its shard again", self.name()))
    }
}

/// Puts the files in order. Refuses shards that are missing, doubled or of different jobs.
pub fn arrange(files: Vec<InputFile>) -> Result<Vec<Part>> {
    let part = |source: input::Part| match source.file.header.clone() {
        Some(header) if header.settings.is_some() => Ok(Part { source, header }),
        _ => bail!("{} is not a sound recording of judged chunks", source.file.path.display()),
    };
    let mut parts = parts_of(&files)?.into_iter().map(part).collect::<Result<Vec<_>>>()?;
    ensure!(!parts.is_empty(), "there is nothing to merge");
    for part in &parts {
        part.header.ensure_shape(parts[0].header.shape()).with_context(|| part.name().to_string())?;
    }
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
