use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use thresher_kernels::selection::Configuration;
use thresher_layout::Outcome;
use thresher_replay::import::is_table;
use thresher_replay::input::{self, Options, Shard, Stream};
use thresher_replay::ledger::hash_text;
use thresher_replay::paths::ensure_apart;
use thresher_replay::recording::{Header, ShardOfJob};

use super::import::import_tables;
use super::output::{OutputFlags, name_further_files};
use crate::compare::Comparison;
use crate::config::{BackendFlags, ChunkSizeFlag, SelectionFlags};
use crate::filter::{Filter, ensure_tables};
use crate::monitor::{Following, ReportFlags, job};
use crate::pipeline::Pipeline;
use crate::progress::Progress;
use crate::selections::DEFAULT_PRESET;
use crate::sink::OfflineSink;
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
    /// Raw dumps (.chunks), recordings (.mid, .mid.lz4, .mid.gz) or folders of them; or what `import` takes
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    #[command(flatten)]
    output: OutputFlags,

    /// List the verdicts that differ from those recorded, and fail if any does that this revision of the selection made
    #[arg(long)]
    compare: bool,

    /// The run number [default: a recording's own, and 0 for raw dumps]
    #[arg(long, value_name = "N")]
    run: Option<u32>,

    /// Do only part I of N, counted from 0; `merge` joins the parts
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,

    #[command(flatten)]
    raw: ChunkSizeFlag,

    /// Drop every frame unseen, to time the pipeline alone
    #[arg(long, hide = true, conflicts_with = "out")]
    no_selection: bool,

    #[command(flatten)]
    report: ReportFlags,

    #[command(flatten)]
    settings: SelectionFlags,

    #[command(flatten)]
    backend: BackendFlags,
}

impl Replay {
    pub fn run(self) -> Result<ExitCode> {
        let mut inputs = input::list(&self.inputs)?;
        ensure_apart(
            self.output.paths().chain(&self.report.report),
            inputs.iter().chain(&self.settings.paths()?),
        )?;
        let output = self.output.open(&inputs)?;
        let report = self.report.prepare(self.output.force)?;
        ensure!(
            self.shard.is_none() || !inputs.iter().any(|input| is_table(input)),
            "each shard would read all of a CSV or ROOT file: `thresher import` it first"
        );
        let (first, _imported) = import_tables(&self.settings, &mut inputs, self.raw.chunk_bytes, None)?;
        ensure_tables(&first)?;
        let status = Status::new(Role::Replay, self.output.out.clone());
        status.configure(&first);
        let options = Options {
            chunk_bytes: self.raw.bytes_for(&first),
            run: self.run,
            looping: false,
            shard: self.shard,
        };
        let mut stream = Stream::joining(input::survey(&inputs)?, options, first.description())?;
        let chunk_bytes = stream.largest_chunk();
        let job = hash_text(stream.identity()? ^ first.hash());
        let header = |configuration: &Configuration| {
            let mut header = Header::judged(configuration, self.run.unwrap_or(0), chunk_bytes);
            header.shard = self.shard.map(|shard| ShardOfJob { shard, job: job.clone() });
            header
        };

        // No more verdicts wait here than there are frames in the ring.
        let (expect, expected) = crossbeam_channel::unbounded();
        let mut comparison = Comparison::default();
        let mut sink =
            OfflineSink::new(output, header(&first), |outcome: &Outcome| match expected.try_recv() {
                Ok((Some(recorded), is_same_revision)) => {
                    Ok(comparison.add_outcome((&recorded, is_same_revision), outcome)?)
                }
                _ => Ok(()),
            });

        let mut following = Following::start(report, &status, &self.inputs, stream.progress().1);
        following.shard = self.shard;
        if self.no_selection {
            status.sampler.set_share(0.0);
        }
        let mut progress = Progress::of_bytes(stream.progress().1);
        while let Some(file) = stream.next_segment()?.cloned() {
            // What states no selection has the shape of the first recording, and so is judged as that is.
            let configuration = match file.header {
                None if !first.description().presets.contains(&DEFAULT_PRESET) => first.clone(),
                _ => self.settings.for_input(&file)?,
            };
            let (now, then) =
                (configuration.description().revision, file.header.as_ref().and_then(Header::revision));
            let is_same_revision = then.is_none_or(|then| then == now);
            if let Some(then) = then.filter(|_| self.compare && !is_same_revision) {
                log::warn!(
                    "{} was judged by revision {then} of its selection, and this build has revision {now}: \
                     its verdicts may differ, and that is no fault",
                    file.path.display()
                );
            }
            let (filter, stop) = (Filter::new(configuration, self.backend)?, Stop::default());
            sink.begin(header(&filter.configuration))?;
            let pipeline =
                Pipeline { skip_selection: self.no_selection, ..Pipeline::new(&filter, &status, &stop) };
            pipeline.run_source(&mut stream, chunk_bytes, &mut sink, |stream, filled| {
                progress.set(stream.progress().0);
                if self.compare {
                    for recorded in stream.recorded(filled) {
                        let _ = expect.send((recorded.clone(), is_same_revision));
                    }
                }
            })?;
        }
        drop(progress);

        let (ledger, written) = sink.finish()?;
        name_further_files(&written);
        let mut summary = Summary::of(&status, ledger.runs());
        summary.add(stream.input_faults());
        // A shard stops before the end of its input, and may have nothing to do.
        let of_the_whole = [
            job::incomplete_runs(stream.shortfalls()),
            job::zero_chunks(stream.zero_chunks, stream.raw_chunks),
            job::no_frames(summary.status.process_totals.totals.frames),
        ];
        let differences =
            self.compare.then(|| comparison.check().err()).flatten().map(job::comparison_failed);
        let symptoms = of_the_whole.into_iter().flatten().filter(|_| self.shard.is_none()).chain(differences);
        let exit = summary.conclude(&following.watch, symptoms, &self.output.summary)?;
        following.finish(serde_json::Value::Null)?;
        if self.compare {
            comparison.finish()?;
        }
        Ok(exit)
    }
}
