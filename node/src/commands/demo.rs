use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;
use thresher_replay::recording::Header;

use crate::config::{BackendFlags, SelectionFlags, SimulationFlags, parse_seconds};
use crate::filter::Filter;
use crate::monitor::HttpFlags;
use crate::pipeline::Pipeline;
use crate::problem::counted;
use crate::selection::SimulationOptions;
use crate::selections::{self, DEMO_PRESET};
use crate::sink::OfflineSink;
use crate::status::{Role, Status};
use crate::stop::Stop;
use crate::summary::{Summary, SummaryFlag};

const DEFAULT_FRAMES: u64 = 50_000;
/// Long enough to open the page, and short enough for a script.
const UNATTENDED_TIME: Duration = Duration::from_secs(30);

/// Filter a simulated beam with a few signal decays mixed in
///
/// It judges raw pixel hits with time stamps, unless --preset names another selection.
/// The frames are simulated first and then repeated, so the speed shown is the filter's.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  thresher demo --dead 1:3")]
pub struct Demo {
    /// How long to filter for [default: at a terminal until Ctrl-C, and elsewhere 30]
    #[arg(long, value_name = "N", value_parser = parse_seconds)]
    seconds: Option<Duration>,

    /// How many different frames to simulate [default: 50000, and fewer where they are large]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=1_000_000))]
    frames: Option<u64>,

    #[command(flatten)]
    summary: SummaryFlag,

    #[command(flatten)]
    simulation: SimulationFlags,

    #[command(flatten)]
    monitor: HttpFlags,

    #[command(flatten)]
    settings: SelectionFlags,

    #[command(flatten)]
    backend: BackendFlags,
}

impl Demo {
    pub fn run(self) -> Result<ExitCode> {
        // Settings that only the default selection has name it as well as a preset does.
        let of_demo = self.settings.resolve_from(DEMO_PRESET);
        let mut configuration = of_demo.or_else(|error| self.settings.resolve().or(Err(error)))?;
        self.summary.check(false)?;
        let (selection, server) = (selections::of(&configuration), self.monitor.prepare_anyway()?);
        let frames = self.frames.unwrap_or(selection.default_frames().min(DEFAULT_FRAMES));
        let chunk_bytes = selection.description().chunk_bytes;
        log::info!("simulating {}", counted(frames, "frame"));
        let options =
            SimulationOptions { is_demo: true, ..self.simulation.options(selection, frames, chunk_bytes)? };
        let simulated = selection.simulate_in_memory(&mut configuration, &options)?;
        let filter = Filter::new(configuration, self.backend)?;

        let (status, stop) = (Status::new(Role::Demo, None), Stop::on_signals()?);
        status.configure(&filter.configuration);
        let watch = server.watch(&status, None)?;
        let limit = self.seconds.or((!io::stdout().is_terminal()).then_some(UNATTENDED_TIME));
        let end = limit.map_or("until Ctrl-C".into(), |limit| format!("for {limit:?}"));
        log::info!("filtering them again and again {end}");
        let header = Header::judged(&filter.configuration, 0, chunk_bytes);
        let mut sink = OfflineSink::new(None, header, |_: &_| Ok(()));
        let (started, pipeline) = (Instant::now(), Pipeline::new(&filter, &status, &stop));
        pipeline.run_source(&mut simulated.repeat(0), chunk_bytes, &mut sink, |_, _| {
            if limit.is_some_and(|limit| started.elapsed() >= limit) {
                stop.request();
            }
        })?;

        let (ledger, _) = sink.finish()?;
        let exit = Summary::of(&status, ledger.runs()).conclude(&watch, [], &self.summary)?;
        writeln!(io::stdout(), "{}", selection.demo_summary(&filter, &options, &simulated)?)?;
        Ok(exit)
    }
}
