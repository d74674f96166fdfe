//! Kept frames as a ROOT file, or as entries of the ROOT file that they came from. uproot does the writing.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{BufWriter, Seek, Write};
use std::path::{self, Path};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use thresher_kernels::mu3e::pixels::{self, SENSORS, UNJUDGED_GROUP, hits_of};
use thresher_layout::{ChunkShape, FrameId, KeptFrame};

use super::import::root::{NO_PYTHON, Print, open_as, python};
use crate::import::{EXPECTED, is_root};
use crate::input::{InputFaults, InputFile, ensure_recordings, kept_in, read_distinct};
use crate::output::Output;
use crate::paths::{Existing, PARTIAL, folder_of};
use crate::recording::Header;
use crate::table::Table;

const SCRIPT: &str = include_str!("import/write_root.py");
/// The step of the collaboration's time stamps. Finer stamps are written in ns.
const STAMP_NS: u32 = 8;

pub struct Exported {
    pub frames: u64,
    pub input_faults: InputFaults,
}

/// One line for the script. The names are those of the branches.
#[derive(Default, Serialize)]
struct Branches {
    #[serde(rename = "runId")]
    run: u32,
    #[serde(rename = "frameId")]
    frame: u64,
    /// Its number in the file that it is copied from.
    entry: u64,
    hit_pixelid: Vec<u32>,
    /// In ns.
    hit_timestamp: Vec<u32>,
    hit_tot: Vec<u32>,
    /// Of the unjudged group, the pairs that would pass for hits of the central station.
    other_words: Vec<u32>,
}

/// The kept frames that a ROOT file has, each with the number of its entry, in the order of that file.
pub fn entries_in(source: &Path, files: &[InputFile]) -> Result<(Vec<(u64, FrameId)>, InputFaults)> {
    let name = source.display();
    let csv = open_as(source, Print::Entries)?.0;
    ensure!(is_root(source), "{name} is no ROOT file, so it has no entries");
    let mut kept = HashSet::new();
    let input_faults = for_each_kept(files, |frame, _| {
        kept.insert(frame.id);
        Ok(())
    })?;
    let (table, mut entries, mut entry) = (Table::open(name.to_string(), csv, &EXPECTED)?, Vec::new(), 0);
    let (run, frame) = (table.column("run")?, table.column("frame")?);
    table.for_each_row(|row| {
        let id = FrameId { run: row.whole(run, u32::MAX.into())? as u32, frame: row.whole(frame, u64::MAX)? };
        entries.extend(kept.remove(&id).then_some((entry, id)));
        entry += 1;
        Ok(())
    })?;
    if let Some(FrameId { run, frame }) = kept.iter().min() {
        let lacking =
            format!("{} kept frames, such as frame {frame} of run {run}, are not in {name}", kept.len());
        ensure!(
            !entries.is_empty(),
            "{lacking}: is it the file that was replayed, under its own run numbers?"
        );
        log::warn!("{lacking}");
    }
    Ok((entries, input_faults))
}

/// Copies the entries of the kept frames, with all their branches.
pub fn copy_entries(source: &Path, files: &[InputFile], out: &Path, existing: Existing) -> Result<Exported> {
    let mut file = RootFile::create(out, existing)?;
    let (entries, input_faults) = entries_in(source, files)?;
    for (entry, FrameId { run, frame }) in entries {
        file.push(&Branches { run, frame, entry, ..Branches::default() })?;
    }
    Ok(Exported { frames: file.finish(&["--source".as_ref(), &path::absolute(source)?])?, input_faults })
}

/// Writes the raw hits of the kept frames, and the sensor table.
pub fn write_hits(files: &[InputFile], out: &Path, existing: Existing) -> Result<Exported> {
    let (mut file, mut table, mut stamp_ns) = (RootFile::create(out, existing)?, None, STAMP_NS);
    let input_faults = for_each_kept(files, |kept, header| {
        ensure!(
            header.is_none_or(|header| header.shape() == pixels::SHAPE),
            "only a recording of --preset pixels holds pixel ids: name the ROOT file that was replayed, with --from"
        );
        if let Some(sensors) = header.and_then(|header| header.tables.get(SENSORS)) {
            // The latest copy is held, so that the next comparison is one of addresses.
            ensure!(
                table.replace(sensors.clone()).is_none_or(|earlier| earlier == *sensors),
                "these recordings have different sensor tables, and a ROOT file has one: export each alone"
            );
        }
        let branches = Branches::of(kept)?;
        if branches.hit_timestamp.iter().any(|time| !time.is_multiple_of(STAMP_NS)) {
            stamp_ns = 1;
        }
        file.push(&branches)
    })?;
    let sensors = tempfile::NamedTempFile::new_in(folder_of(out))?;
    fs::write(&sensors, serde_json::to_vec(&table)?)?;
    let stamp_ns = stamp_ns.to_string();
    let arguments = ["--sensors".as_ref(), sensors.path(), "--stamp-ns".as_ref(), stamp_ns.as_ref()];
    Ok(Exported { frames: file.finish(&arguments)?, input_faults })
}

fn for_each_kept(
    files: &[InputFile],
    mut take: impl FnMut(KeptFrame, Option<&Header>) -> Result<()>,
) -> Result<InputFaults> {
    ensure_recordings(files)?;
    read_distinct(
        files,
        |_| {},
        |record, header| {
            if let Some(foreign) =
                header.filter(|header| ![ChunkShape::POINTS, pixels::SHAPE].contains(&header.shape()))
            {
                bail!(
                    "only Mu3e's frames can be exported, and this is a recording of the selection {:?}: \
                     `dump` writes it as CSV",
                    foreign.selection()
                );
            }
            kept_in(&record).try_for_each(|kept| take(kept, header))
        },
    )
}

impl Branches {
    fn of(kept: KeptFrame) -> Result<Self> {
        let mut branches = Self { run: kept.id.run, frame: kept.id.frame, ..Self::default() };
        for (group, words) in kept.chunk(pixels::SHAPE)?.frame(0).groups().enumerate() {
            for hit in hits_of(words) {
                if group == UNJUDGED_GROUP && hit.layer().is_some() {
                    branches.other_words.extend([hit.pixel_id, hit.word]);
                } else {
                    branches.hit_pixelid.push(hit.pixel_id);
                    branches.hit_timestamp.push(hit.time_ns());
                    branches.hit_tot.push(hit.carried());
                }
            }
        }
        Ok(branches)
    }
}

/// Its frames wait in a file with no name until the script is given them all.
struct RootFile<'a> {
    path: &'a Path,
    output: Output,
    lines: BufWriter<File>,
    frames: u64,
}

impl<'a> RootFile<'a> {
    fn create(path: &'a Path, existing: Existing) -> Result<Self> {
        let is_named_right = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("root"));
        ensure!(is_named_right, "{} would be a ROOT file: end its name in .root", path.display());
        let output = Output::create(path, existing)?;
        Ok(Self { path, output, lines: BufWriter::new(tempfile::tempfile_in(folder_of(path))?), frames: 0 })
    }

    fn push(&mut self, branches: &Branches) -> Result<()> {
        self.frames += 1;
        let line = serde_json::to_string(branches)?;
        writeln!(self.lines, "{line}").with_context(|| format!("cannot write beside {}", self.path.display()))
    }

    /// Returns how many frames it has.
    fn finish(self, arguments: &[&Path]) -> Result<u64> {
        let name = self.path.display();
        ensure!(self.frames > 0, "no frame has been kept, so {name} is not written");
        let mut lines = self.lines.into_inner().with_context(|| format!("cannot write beside {name}"))?;
        lines.rewind()?;
        let mut script = python(SCRIPT);
        script.args(arguments).arg("--").arg(self.path.with_added_extension(PARTIAL)).stdin(lines);
        ensure!(script.status().context(NO_PYTHON)?.success(), "cannot write {name}: see the error above");
        self.output.finish()?;
        Ok(self.frames)
    }
}
