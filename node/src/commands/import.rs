use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use tempfile::TempDir;
use thresher_replay::import::{self, Imported, Sensors};
use thresher_replay::paths::{Existing, ensure_apart};

use crate::config::ChunkBytesFlag;
use crate::progress::Progress;

/// Turn hits in CSV or in a ROOT file of the Mu3e simulation into a recording
///
/// The columns are frame,layer,x,y,z in mm, or frame,pixel_id with --sensors, and run if you wish.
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
    sensors: SensorsFlag,

    #[command(flatten)]
    raw: ChunkBytesFlag,
}

#[derive(clap::Args)]
pub struct SensorsFlag {
    /// The table that places a CSV file's pixel ids: id,vx,vy,vz,rowx,rowy,rowz,colx,coly,colz
    #[arg(id = "sensors", long = "sensors", value_name = "FILE.csv")]
    pub path: Option<PathBuf>,
}

impl Import {
    pub fn run(self) -> Result<ExitCode> {
        ensure_apart([&self.out], self.sensors.path.iter().chain([&self.input]))?;
        let existing = Existing::replace_if(self.force);
        let Imported { frames, hits, files, .. } =
            self.sensors.import(&self.input, &self.out, self.raw.chunk_bytes, existing)?;
        let files: Vec<_> = files.iter().map(|file| file.display().to_string()).collect();
        writeln!(io::stdout(), "{frames} frames with {hits} hits are in {}", files.join(", "))?;
        Ok(ExitCode::SUCCESS)
    }
}

impl SensorsFlag {
    /// Replaces each table among `inputs` by recordings, which last as long as the folders returned.
    pub fn import_tables(&self, inputs: &mut [PathBuf], chunk_bytes: usize) -> Result<Vec<TempDir>> {
        let import = |input: &mut PathBuf| {
            let folder = TempDir::new().context("cannot make a temporary folder: set TMPDIR")?;
            let recording =
                folder.path().join(input.file_name().unwrap_or_default()).with_added_extension("mid");
            self.import(input, &recording, chunk_bytes, Existing::Refuse)?;
            *input = folder.path().into();
            Ok(folder)
        };
        inputs.iter_mut().filter(|input| import::is_table(input)).map(import).collect()
    }

    fn import(&self, input: &Path, out: &Path, chunk_bytes: usize, existing: Existing) -> Result<Imported> {
        let sensors = self.path.as_deref().map(Sensors::read).transpose()?;
        let (csv, bytes) = import::open(input)?;
        let csv = Progress::of_reading(csv, bytes);
        let imported =
            import::Import { sensors: sensors.as_ref(), chunk_bytes, existing }.run(input, csv, out)?;
        if sensors.is_some() {
            log::info!("{} hits of other stations are left out", imported.other_stations_hits);
        }
        Ok(imported)
    }
}
