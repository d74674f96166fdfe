//! All that the commands and the monitor know of a selection. docs/contributing.md shows how to add one.

use std::any::Any;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Error, Result, anyhow, ensure};
use clap::{Arg, ArgAction, ArgMatches, Args};
use serde::Serialize;
use thresher_kernels::selection::{BackendOptions, Configuration, Description, Device, SelectionOutput};
use thresher_layout::{Chunk, FrameId, Histogram};
use thresher_replay::calibration::{Calibration, CalibrationJob};
use thresher_replay::dump::{DumpJob, FrameRow, Records};
use thresher_replay::import::{Import, Imported};
use thresher_replay::input::{InputFaults, InputFile};
use thresher_replay::paths::Existing;
use thresher_replay::root::RootWriter;

use crate::filter::{Filter, ensure_tables};
use crate::inspection::inspector::{Inspector, Plain};
use crate::problem::Symptom;
use crate::simulated::SimulatedChunks;

/// The table of kept frames, which every selection has.
pub const FRAMES: &str = "frames";

/// With its description alone, a selection is replayed, run, served, explained and monitored. Each further method
/// gives it a command, or more of one.
pub trait Selection: Sync {
    fn description(&self) -> &'static Description;

    /// The flags that it adds to a command. Several selections may share one.
    fn flags(&self, _command: FlagsFor) -> Vec<Arg> {
        Vec::new()
    }

    /// In the order in which they are attached. One that its description lacks is for [`Self::import`] alone.
    fn tables(&self) -> &'static [&'static TableFormat] {
        &[]
    }

    fn inspector(&self, _configuration: &Configuration) -> Arc<dyn Inspector> {
        Arc::new(Plain)
    }

    /// JavaScript for the page, which draws what its inspector gives.
    fn script(&self) -> &'static str {
        ""
    }

    fn import(&self, _job: &Import, _configuration: &Configuration, _tables: &Tables) -> Result<Imported> {
        Err(lacks(self, "import"))
    }

    /// What a row of an imported table is.
    fn item(&self) -> &'static str {
        "hit"
    }

    /// Where `--chunk-bytes` sets no limit.
    fn max_imported_chunk_bytes(&self) -> usize {
        self.description().chunk_bytes
    }

    /// `listing` is the id of its flag. With none, the kept frames are listed.
    fn dump(&self, job: DumpJob, _listing: Option<&str>) -> Result<InputFaults> {
        dump_kept_frames(job)
    }

    /// Further columns of `runs`, from a run's counters.
    fn run_columns(&self, _counters: &BTreeMap<String, u64>) -> Vec<(&'static str, f64)> {
        Vec::new()
    }

    /// `table` is [`FRAMES`], or a listing.
    fn dump_table(&self, job: DumpJob, table: &str) -> Result<InputFaults> {
        let listings =
            Vec::from_iter(self.flags(FlagsFor::Dump).iter().map(|flag| flag.get_id().to_string()));
        let listing = listings.iter().find(|listing| **listing == table.replace('_', "-"));
        let name = self.description().name;
        ensure!(
            table == FRAMES || listing.is_some(),
            "the selection `{name}` has no table {table:?}, but {FRAMES}, {}",
            listings.join(", ")
        );
        self.dump(job, listing.map(String::as_str))
    }

    /// Those that `export` writes, each as a tree of that name.
    fn exported_tables(&self) -> &'static [&'static str] {
        &[FRAMES]
    }

    fn export(&self, job: &ExportJob) -> Result<InputFaults> {
        let (None, Some(path)) = (job.from, job.out) else { return Err(lacks(self, "export --from")) };
        export_tables(self, job.files, path, RootWriter::create(path, job.existing, None)?)
    }

    /// How many frames are simulated where no number is given.
    fn default_frames(&self) -> u64 {
        1000
    }

    /// Writes `PREFIX.chunks`, and whatever goes with it.
    fn simulate(
        &self,
        _configuration: &Configuration,
        _options: &SimulationOptions,
        _files: &SampleFiles,
    ) -> Result<()> {
        Err(lacks(self, "simulate"))
    }

    /// Frames for `demo` and `feed`. It attaches any table that the selection needs for them and lacks.
    fn simulate_in_memory(
        &self,
        _configuration: &mut Configuration,
        _options: &SimulationOptions,
    ) -> Result<SimulatedChunks> {
        Err(lacks(self, "simulate"))
    }

    /// The demo's last words: how well the selection does on these frames.
    fn demo_summary(
        &self,
        _filter: &Filter,
        _options: &SimulationOptions,
        simulated: &SimulatedChunks,
    ) -> Result<String> {
        Ok(format!("{} different frames were simulated", simulated.frames))
    }

    /// Measures the detector's constants from its data, with no truth.
    fn calibrate(&self, _job: &CalibrationJob) -> Result<Calibration> {
        Err(lacks(self, "calibrate"))
    }

    fn validate(&self, _samples: Samples, _backend: BackendOptions) -> Result<ValidationResult> {
        Err(lacks(self, "validate"))
    }

    /// Gives settings that are fitted to the samples.
    fn tune(&self, _samples: Samples, _flags: &ArgMatches, _threads: Option<usize>) -> Result<Configuration> {
        Err(lacks(self, "tune"))
    }

    /// Of the frame at `place` in the chunk. `all` asks for even the steps that are too many to read.
    fn explain(
        &self,
        configuration: &Configuration,
        chunk: &Chunk,
        first: FrameId,
        place: usize,
        _all: bool,
    ) -> Result<String> {
        ensure_tables(configuration)?;
        let mut output = SelectionOutput::new(configuration);
        output.select(&mut *(self.description().selector)(configuration, Device::Reference), chunk, first);
        let kept = output.kept().find(|kept| kept.frame == place);
        let verdict = kept.map_or("Dropped.".into(), |kept| format!("Kept as {}.", kept.reason));
        let (frame, bytes) = (first.frame + place as u64, chunk.frame(place).bytes());
        Ok(format!("Run {}, frame {frame}, of {bytes} bytes.\n{verdict}\n", first.run))
    }

    /// What prints the position of each light pattern of a table.
    fn locator(&self) -> Option<fn(&Filter, &Path) -> Result<()>> {
        None
    }
}

fn lacks(selection: &(impl Selection + ?Sized), command: &str) -> Error {
    anyhow!("`thresher {command}` is not for the selection `{}`", selection.description().name)
}

/// Adds the selection's tables to a ROOT file, and finishes it.
pub fn export_tables(
    selection: &(impl Selection + ?Sized),
    files: &[InputFile],
    path: &Path,
    mut out: RootWriter,
) -> Result<InputFaults> {
    let mut input_faults = InputFaults::default();
    for table in selection.exported_tables() {
        let sink = &mut |batch| out.write(table, &batch);
        input_faults = selection
            .dump_table(DumpJob { records: Records::Files(files), sink, progress: &mut |_| {} }, table)?;
    }
    let trees = Vec::from_iter(out.finish()?.iter().map(|(tree, entries)| format!("{tree} ({entries})")));
    writeln!(io::stdout(), "{} has these trees and entries: {}", path.display(), trees.join(", "))?;
    Ok(input_faults)
}

/// With the columns that every selection has.
pub fn dump_kept_frames(job: DumpJob) -> Result<InputFaults> {
    job.kept_frames(FrameRow::schema(), |_, _| Ok(()))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FlagsFor {
    /// Each is a [`listing`].
    Dump,
    /// `simulate`, `demo` and `feed`.
    Simulation,
    Tune,
}

/// Those that a struct declares.
pub fn flags_of<A: Args>() -> Vec<Arg> {
    A::augment_args(clap::Command::default()).get_arguments().cloned().collect()
}

/// A flag of `dump` that chooses what a row stands for.
pub fn listing(flag: &'static str, help: &'static str) -> Arg {
    Arg::new(flag).long(flag).help(help).action(ArgAction::SetTrue)
}

/// How a table is read from the file that a flag, or a key of a settings file, names.
pub struct TableFormat {
    /// Of the flag, the key and the table.
    pub name: &'static str,
    pub help: &'static str,
    pub read: fn(&Path) -> Result<Arc<dyn TableFile>>,
}

pub trait TableFile: Any + Send + Sync {
    /// Not called for a table that the selection's description lacks.
    fn attach_to(&self, _configuration: &mut Configuration) -> Result<()> {
        Ok(())
    }
}

/// A table that is attached just as it is read.
pub trait PlainTable: Serialize + Any + Send + Sync {
    const NAME: &str;
}

impl<T: PlainTable> TableFile for T {
    fn attach_to(&self, configuration: &mut Configuration) -> Result<()> {
        configuration.attach(T::NAME, self);
        Ok(())
    }
}

/// The files that have been read for one selection, by the names of their tables.
#[derive(Default)]
pub struct Tables(pub Vec<(&'static str, Arc<dyn TableFile>)>);

impl Tables {
    pub fn find<T: TableFile>(&self) -> Option<&T> {
        self.0.iter().find_map(|(_, table)| (&**table as &dyn Any).downcast_ref())
    }
}

pub struct ExportJob<'a> {
    pub files: &'a [InputFile],
    /// The file that the frames came from, to copy their entries.
    pub from: Option<&'a Path>,
    /// With none, the numbers of those entries are printed.
    pub out: Option<&'a Path>,
    pub existing: Existing,
}

pub struct SimulationOptions<'a> {
    pub frames: u64,
    pub seed: u64,
    pub chunk_bytes: usize,
    pub is_demo: bool,
    /// Holds the selection's own.
    pub flags: &'a ArgMatches,
}

pub struct SampleFiles<'a> {
    pub prefix: &'a Path,
    pub truth: bool,
    pub existing: Existing,
}

/// What `validate` and `tune` work on.
pub struct Samples<'a> {
    pub names: &'a [PathBuf],
    pub chunk_bytes: usize,
    /// It may lack a table that lies beside the samples.
    pub configuration: Configuration,
}

impl Samples<'_> {
    /// Unless the flags have named a table, attaches the one that lies beside the samples.
    pub fn attach_own<T: TableFile + PartialEq>(
        &mut self,
        files: impl IntoIterator<Item = PathBuf>,
        read: impl Fn(&Path) -> Result<T>,
    ) -> Result<()> {
        let mut files = files.into_iter().filter(|path| path.exists());
        if let Some((name, first)) = self.configuration.missing_table().zip(files.next()) {
            let table = read(&first)?;
            for other in files {
                ensure!(
                    read(&other)? == table,
                    "{} and {} differ: choose one with --{name}",
                    first.display(),
                    other.display()
                );
            }
            table.attach_to(&mut self.configuration)?;
            self.configuration.check().with_context(|| format!("with {}", first.display()))?;
        }
        ensure_tables(&self.configuration)
    }
}

pub struct ValidationResult {
    pub table: String,
    pub json: String,
    /// All that it has read, which no output may replace.
    pub inputs: Vec<PathBuf>,
    pub has_damage: bool,
    /// `None` if the selection's script cannot draw a validation.
    pub health: Option<ValidationHealth>,
}

/// What the monitor needs to judge a validation, and to write its page.
pub struct ValidationHealth {
    pub filter: Filter,
    pub chunk_files: Vec<InputFile>,
    pub histograms: Vec<Histogram>,
    pub symptoms: Vec<Symptom>,
}
