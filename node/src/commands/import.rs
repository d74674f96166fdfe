use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use tempfile::TempDir;
use thresher_kernels::selection::{Configuration, Description};
use thresher_replay::import::{self, Imported, Input, WantedFrame, acquisition_of, is_root, is_table};
use thresher_replay::input;
use thresher_replay::paths::{Existing, ensure_apart};

use crate::config::{ChunkSizeFlag, SelectionFlags};
use crate::filter::ensure_tables;
use crate::problem::counted;
use crate::selection::Tables;
use crate::selections;

/// Turn a table into a recording
///
/// The columns depend on --preset, and are those that `dump --hits` writes: by default frame,layer,x,y,z in mm, and run if you wish.
/// Rows may come in any order. A ROOT file needs python3 with uproot.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  thresher import pixels.csv --sensors sensors.csv --out frames.mid")]
pub struct Import {
    /// A CSV file, a .root file, a digitiser's file, or - for CSV on standard input
    input: PathBuf,

    /// The digitiser's files of the other channels
    further: Vec<PathBuf>,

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
        if let Some(other) = self.further.iter().find(|path| acquisition_of(path).is_none()) {
            bail!("{} is no file of a digitiser's channel: import one table at a time", other.display());
        }
        let spared = [self.settings.paths()?, vec![self.input.clone()], self.further.clone()].concat();
        ensure_apart([&self.out], &spared)?;
        let configuration = self.settings.resolve_for_first(&[])?;
        let selection = selections::of(&configuration);
        let chunk_bytes = self.raw.chunk_bytes.unwrap_or(selection.max_imported_chunk_bytes());
        configuration.description().warn_of_small_chunks(chunk_bytes);
        let existing = Existing::replace_if(self.force);
        let job = import::Import {
            input: Input::File(&self.input),
            further: &self.further,
            out: Some(&self.out),
            until: None,
            chunk_bytes,
            existing,
            spared: &spared,
        };
        let Imported { frames, hits, files, .. } =
            selection.import(&job, &configuration, &self.settings.tables_for(&configuration)?)?;
        let files: Vec<_> = files.iter().map(|file| file.display().to_string()).collect();
        let verb = if frames == 1 { "is" } else { "are" };
        let (frames, hits) = (counted(frames, "frame"), counted(hits, selection.item()));
        writeln!(io::stdout(), "{frames} with {hits} {verb} in {}", files.join(", "))?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Replaces each table among `inputs` by recordings, which last as long as the folders returned. Also gives the
/// configuration for the first recording, which says what shape all inputs are to have.
pub(super) fn import_tables(
    flags: &SelectionFlags,
    inputs: &mut Vec<PathBuf>,
    chunk_bytes: Option<usize>,
    until: Option<WantedFrame>,
) -> Result<(Configuration, Vec<TempDir>)> {
    let for_first = |inputs: &[PathBuf]| {
        let others = Vec::from_iter(inputs.iter().filter(|input| !is_table(input)).cloned());
        // A mistake in the settings is named before one in the inputs.
        flags.resolve_for_first(&input::survey(&others).or_else(|error| flags.check().and(Err(error)))?)
    };
    let selection = for_first(inputs)?;
    ensure_shape_of_dumps(&selection, inputs, chunk_bytes)?;
    let chunk_bytes = chunk_bytes.unwrap_or(selections::of(&selection).max_imported_chunk_bytes());
    let folders = import_tables_for(&selection, &flags.tables_for(&selection)?, inputs, chunk_bytes, until)?;
    if !folders.is_empty() {
        return Ok((for_first(inputs)?, folders));
    }
    if let Some(why) = flags.unused_table(&selection)? {
        log::warn!("{why}");
    }
    Ok((selection, folders))
}

/// A raw dump does not say whose it is, so it is refused only if it is plainly another selection's.
fn ensure_shape_of_dumps(
    configuration: &Configuration,
    inputs: &[PathBuf],
    chunk_bytes: Option<usize>,
) -> Result<()> {
    let others = Vec::from_iter(inputs.iter().filter(|input| !is_table(input)).cloned());
    for file in input::survey(&others)? {
        let fits =
            |it: &Description| file.begins_with_chunk_of(it.shape, chunk_bytes.unwrap_or(it.chunk_bytes));
        let own = configuration.description();
        if !fits(own)
            && let Some(other) =
                selections::all().find(|it| it.description().shape != own.shape && fits(it.description()))
        {
            let (name, preset) = (file.path.display(), selections::first_preset(other));
            bail!(
                "{name} does not hold chunks of {}, but has the shape of --preset {preset}: give that",
                own.shape
            );
        }
    }
    Ok(())
}

/// As [`import_tables`], where the selection is known.
pub(super) fn import_tables_for(
    selection: &Configuration,
    tables: &Tables,
    inputs: &mut Vec<PathBuf>,
    chunk_bytes: usize,
    until: Option<WantedFrame>,
) -> Result<Vec<TempDir>> {
    let (mut folders, mut waiting) = (Vec::new(), std::mem::take(inputs));
    while !waiting.is_empty() {
        let input = &waiting.remove(0);
        if !is_table(input) {
            inputs.push(input.clone());
            continue;
        }
        let acquisition = acquisition_of(input);
        let is_further = |other: &mut PathBuf| {
            acquisition.is_some() && other != input && acquisition_of(other) == acquisition
        };
        let further = &Vec::from_iter(waiting.extract_if(.., is_further));
        if !is_root(input) {
            ensure_tables(selection)?;
        }
        let folder = TempDir::new().context("cannot make a temporary folder: set TMPDIR")?;
        let recording = folder.path().join(input.file_name().unwrap_or_default()).with_added_extension("mid");
        let job = import::Import {
            until,
            further,
            ..import::Import::new(Input::File(input), Some(&recording), chunk_bytes)
        };
        selections::of(selection).import(&job, selection, tables)?;
        inputs.push(folder.path().into());
        folders.push(folder);
    }
    Ok(folders)
}
