use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use thresher_kernels::Settings;
use thresher_replay::import::is_table;
use thresher_replay::input::{self, Options, Shard, Stream};
use thresher_replay::ledger::hash_text;
use thresher_replay::paths::ensure_apart;
use thresher_replay::recording::{Header, ShardOfJob};

use super::import::SensorsFlag;
use super::output::{OutputFlags, name_further_files};
use crate::compare::Comparison;
use crate::config::{self, ChunkBytesFlag, EngineFlags, Selection, SettingsFlags};
use crate::monitor::ReportFlags;
use crate::pipeline::{Judged, Pipeline};
use crate::progress::Progress;
use crate::sink::Offline;
use crate::status::{Role, Status};
use crate::stop::Stop;
use crate::summary::Summary;

/// Filter raw dumps, recordings, or hits in CSV or ROOT files
///
/// A recording is replayed with its own settings, unless --preset or --config gives others.
/// --set changes either.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  thresher replay beam.chunks --out kept.mid --summary summary.json")]
pub struct Replay {
    /// Raw dumps (.chunks), recordings (.mid, .mid.lz4) or folders of them; or what `import` takes
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    #[command(flatten)]
    output: OutputFlags,

    /// List the verdicts that differ from those recorded, and fail if any does
    #[arg(long)]
    compare: bool,

    /// The run number [default: a recording's own, and 0 for raw dumps]
    #[arg(long, value_name = "N")]
    run: Option<u32>,

    /// Do only part I of N, counted from 0; `merge` joins the parts
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,

    #[command(flatten)]
    raw: ChunkBytesFlag,

    #[command(flatten)]
    sensors: SensorsFlag,

    /// Drop every frame unseen, to time the pipeline alone
    #[arg(long, hide = true, conflicts_with = "out")]
    no_selection: bool,

    #[command(flatten)]
    report: ReportFlags,

    #[command(flatten)]
    settings: SettingsFlags,

    #[command(flatten)]
    engine: EngineFlags,
}

impl Replay {
    pub fn run(self) -> Result<ExitCode> {
        let mut settings = self.settings.resolve()?;
        let mut inputs = input::list(&self.inputs)?;
        ensure_apart(
            self.output.paths().chain(&self.report.report),
            inputs.iter().chain(&self.sensors.path),
        )?;
        let output = self.output.open(&inputs)?;
        let report = self.report.prepare(self.output.force)?;
        ensure!(
            self.shard.is_none() || !inputs.iter().any(|input| is_table(input)),
            "each shard would read all of a CSV or ROOT file: `thresher import` it first"
        );
        let _imported = self.sensors.import_tables(&mut inputs, self.raw.chunk_bytes)?;
        let status = Status::new(Role::Replay, self.output.out.clone());
        let report = report.map(|report| report.follow(&status));
        let options =
            Options { chunk_bytes: self.raw.chunk_bytes, run: self.run, looping: false, shard: self.shard };
        let mut stream = Stream::new(input::survey(&inputs)?, options)?;
        let chunk_bytes = stream.largest_chunk();
        let job = hash_text(stream.identity()? ^ settings.hash());
        let header = |settings: &Settings| Header {
            shard: self.shard.map(|shard| ShardOfJob { shard, job: job.clone() }),
            ..config::header(settings, self.run.unwrap_or(0), chunk_bytes)
        };

        // No more verdicts wait here than there are chunks in the ring.
        let (expect, expected) = crossbeam_channel::unbounded();
        let mut comparison = Comparison::default();
        let mut sink = Offline::new(output, header(&settings), |judged: &Judged| match expected.try_recv() {
            Ok(Some::<Vec<_>>(recorded)) => Ok(comparison.add(&recorded, judged)?),
            _ => Ok(()),
        });

        let mut progress = Progress::of_bytes(stream.progress().1);
        while let Some(file) = stream.next_stretch()? {
            settings = self.settings.for_input(file)?;
            sink.begin(header(&settings))?;
            let (selection, stop) = (Selection::new(settings, self.engine)?, Stop::default());
            let pipeline =
                Pipeline { skip_selection: self.no_selection, ..Pipeline::new(&selection, &status, &stop) };
            pipeline.run_source(&mut stream, chunk_bytes, &mut sink, |stream, filled| {
                progress.set(stream.progress().0);
                let _ = expect.send(filled.recorded.filter(|_| self.compare));
            })?;
        }
        drop(progress);

        let (ledger, written) = sink.finish()?;
        name_further_files(&written);
        let mut summary = Summary::new(&status, &settings, ledger.runs());
        summary.add(stream.blemishes());
        let exit = summary.report(&self.output.summary)?;
        report.map_or(Ok(()), |report| report.write(None))?;
        if self.compare {
            comparison.finish()?;
        }
        Ok(exit)
    }
}
