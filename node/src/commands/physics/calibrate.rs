use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use thresher_replay::calibration::{CalibrationFolder, CalibrationJob, table_file};
use thresher_replay::input;
use thresher_replay::paths::Existing;

use crate::commands::import::import_tables;
use crate::config::{ChunkSizeFlag, SelectionFlags, thread_count};
use crate::filter::ensure_tables;
use crate::selections;
use crate::summary::exit_status;

/// Measure the detector's constants from its own data, and write the settings that apply them
///
/// It needs no truth. A recording starts from its own settings and tables, unless the flags give others.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  \
    thresher calibrate beam.chunks --preset pixels --sensors believed.csv --out calibration\n  \
    thresher replay more.chunks --config calibration/settings.toml")]
pub struct Calibrate {
    /// Raw dumps, recordings or folders of them; or what `import` takes
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    /// The folder for settings.toml, the tables that it names, constants.csv and report.html
    #[arg(long, value_name = "FOLDER")]
    out: PathBuf,

    /// Replace those files if they exist
    #[arg(long)]
    force: bool,

    /// Worker threads [default: one a core]
    #[arg(long, value_name = "N", value_parser = thread_count())]
    threads: Option<usize>,

    #[command(flatten)]
    raw: ChunkSizeFlag,

    #[command(flatten)]
    settings: SelectionFlags,
}

impl Calibrate {
    pub fn run(self) -> Result<ExitCode> {
        let mut inputs = input::list(&self.inputs)?;
        let read = [inputs.clone(), self.settings.paths()?].concat();
        let (believed, _imported) = import_tables(&self.settings, &mut inputs, self.raw.chunk_bytes, None)?;
        ensure_tables(&believed)?;
        let selection = selections::of(&believed);
        let tables = Vec::from_iter(selection.tables().iter().map(|table| table.name));
        let folder = CalibrationFolder::check(&self.out, &tables, &read, Existing::replace_if(self.force))?;

        let chunk_bytes = self.raw.bytes_for(&believed);
        let job = CalibrationJob::new(believed, input::survey(&inputs)?, chunk_bytes);
        rayon_core::ThreadPoolBuilder::new().num_threads(self.threads.unwrap_or(0)).build_global()?;
        let calibration = selection.calibrate(&job)?;
        calibration.configuration.check().context("the selection cannot apply what was measured")?;
        let beside = calibration.tables.iter().map(|&(table, _)| (table, table_file(table).into()));
        folder.write(
            &calibration,
            &self.settings.to_file(&calibration.configuration, beside)?,
            &self.inputs,
        )?;

        let mut out = io::stdout().lock();
        calibration.findings.iter().try_for_each(|finding| writeln!(out, "{finding}"))?;
        calibration.undetermined.iter().try_for_each(|text| writeln!(out, "Not determined: {text}"))?;
        writeln!(out, "See report.html in {}, and give its settings.toml to --config.", self.out.display())?;
        Ok(exit_status(job.has_faults()))
    }
}
