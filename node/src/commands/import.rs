use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use tempfile::TempDir;
use thresher_kernels::mu3e::pixels::{self, SENSORS};
use thresher_kernels::selection::Configuration;
use thresher_layout::ChunkShape;
use thresher_replay::import::{self, Imported, Sensors, is_root, is_table};
use thresher_replay::input;
use thresher_replay::paths::{Existing, ensure_apart};

use crate::config::{ChunkSizeFlag, SelectionFlags, ensure_tables};
use crate::progress::Progress;
use crate::selections;

/// Turn hits in CSV or in a ROOT file of the Mu3e simulation into a recording
///
/// The columns are frame,layer,x,y,z in mm, or frame,pixel_id with --sensors, and run if you wish.
/// With --preset pixels they are frame,pixel_id,time_ns, and the hits stay as they are.
/// With --preset velo-strips they are frame,layer,strip.
/// With --preset xenon they are frame,channel,start,samples.
/// Rows may come in any order. A ROOT file needs python3 with uproot.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  thresher import pixels.csv --sensors sensors.csv --out frames.mid")]
pub struct Import {
    /// A CSV file, a .root file, or - for CSV on standard input
    input: PathBuf,

    /// The recording. Further runs go to FILE.1.mid, FILE.2.mid and so on
    #[arg(long, value_name = "FILE.mid")]
    out: PathBuf,

    /// Replace output files that exist
    #[arg(long)]
    force: bool,

    #[command(flatten)]
    raw: ChunkSizeFlag,

    #[command(flatten)]
    settings: SelectionFlags,
}

impl Import {
    pub fn run(self) -> Result<ExitCode> {
        ensure_apart([&self.out], self.settings.paths()?.iter().chain([&self.input]))?;
        let selection = self.settings.resolve_for_first(&[])?;
        let job = import::Import {
            sensors: self.settings.sensor_table()?,
            chunk_bytes: self.raw.chunk_bytes.unwrap_or(largest_chunk(&selection)),
            existing: Existing::replace_if(self.force),
        };
        let Imported { frames, hits, files, .. } = import(&job, &selection, &self.input, &self.out)?;
        let files: Vec<_> = files.iter().map(|file| file.display().to_string()).collect();
        let items = selections::kit(selection.description()).map_or("hits", |kit| kit.items());
        writeln!(io::stdout(), "{frames} frames with {hits} {items} are in {}", files.join(", "))?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Replaces each table among `inputs` by recordings, which last as long as the folders returned. Also gives the
/// configuration for the first recording, which says what shape all inputs are to have.
pub(super) fn import_tables(
    flags: &SelectionFlags,
    inputs: &mut [PathBuf],
    chunk_bytes: Option<usize>,
) -> Result<(Configuration, Vec<TempDir>)> {
    let for_first = |inputs: &[PathBuf]| {
        let others = Vec::from_iter(inputs.iter().filter(|input| !is_table(input)).cloned());
        // A mistake in the settings is named before one in the inputs.
        flags.resolve_for_first(&input::survey(&others).or_else(|error| flags.check().and(Err(error)))?)
    };
    let selection = for_first(inputs)?;
    let chunk_bytes = chunk_bytes.unwrap_or(largest_chunk(&selection));
    let folders = import_tables_for(&selection, flags.sensor_table()?, inputs, chunk_bytes)?;
    if !folders.is_empty() {
        return Ok((for_first(inputs)?, folders));
    }
    if let Some(path) = flags.unused_sensors(&selection)? {
        log::warn!(
            "{} is not used, as the input is taken for points: is --preset pixels meant?",
            path.display()
        );
    }
    Ok((selection, folders))
}

/// As [`import_tables`], where the selection is known.
pub(super) fn import_tables_for(
    selection: &Configuration,
    sensors: Option<&Sensors>,
    inputs: &mut [PathBuf],
    chunk_bytes: usize,
) -> Result<Vec<TempDir>> {
    let (job, mut folders) =
        (import::Import { sensors, chunk_bytes, existing: Existing::Refuse }, Vec::new());
    for input in inputs.iter_mut().filter(|input| is_table(input)) {
        if !is_root(input) {
            ensure_tables(selection)?;
        }
        let folder = TempDir::new().context("cannot make a temporary folder: set TMPDIR")?;
        let recording = folder.path().join(input.file_name().unwrap_or_default()).with_added_extension("mid");
        import(&job, selection, input, &recording)?;
        *input = folder.path().into();
        folders.push(folder);
    }
    Ok(folders)
}

/// Where `--chunk-bytes` sets no limit.
fn largest_chunk(selection: &Configuration) -> usize {
    let of_kit = selections::kit(selection.description()).and_then(|kit| kit.largest_imported_chunk());
    of_kit.unwrap_or(selection.description().chunk_bytes)
}

pub(super) fn import(
    job: &import::Import,
    selection: &Configuration,
    input: &Path,
    out: &Path,
) -> Result<Imported> {
    if let Some(kit) = selections::kit(selection.description()) {
        return kit.import(job, selection, input, out);
    }
    match selection.description().shape {
        ChunkShape::POINTS => import_points(job, input, out),
        pixels::SHAPE => import_raw_hits(job, selection.clone(), input, out),
        _ => bail!("no table can be imported for the selection `{}`", selection.description().name),
    }
}

fn import_points(job: &import::Import, input: &Path, out: &Path) -> Result<Imported> {
    let (csv, bytes) = if job.sensors.is_some() { import::open_pixels(input) } else { import::open(input) }?;
    let imported = job.run(input, Progress::of_reading(csv, bytes), out)?;
    if job.sensors.is_some() {
        log::info!("{} hits of other stations are left out", imported.other_stations_hits);
    }
    Ok(imported)
}

fn import_raw_hits(
    job: &import::Import,
    mut selection: Configuration,
    input: &Path,
    out: &Path,
) -> Result<Imported> {
    if job.sensors.is_none() && is_root(input) {
        let own = Sensors::read(input).context("without --sensors, a ROOT file must have its own table")?;
        selection.attach(SENSORS, &own.central()?);
    }
    let (csv, bytes) = import::open_raw(input)?;
    job.run_raw(&selection, input, Progress::of_reading(csv, bytes), out)
}
