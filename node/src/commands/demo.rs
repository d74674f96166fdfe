use std::collections::BTreeSet;
use std::io::{self, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;
use thresher_kernels::mu3e::pixels::{PIXELS, SENSORS};
use thresher_layout::{ChunkShape, Outcome, Reason};
use thresher_replay::recording::Header;

use super::simulate::BeamFlags;
use crate::config::{BackendFlags, Filter, SelectionFlags, parse_seconds};
use crate::monitor::HttpFlags;
use crate::pipeline::Pipeline;
use crate::selections;
use crate::simulated::SimulatedChunks;
use crate::sink::OfflineSink;
use crate::status::{Role, Status};
use crate::stop::Stop;
use crate::summary::{Summary, SummaryFlag};

const SIGNAL_SHARE: f64 = 1e-3;
const DEFAULT_FRAMES: u64 = 50_000;

/// Filter a simulated beam with a few signal decays mixed in
///
/// It judges raw pixel hits with time stamps, unless --preset names another selection.
/// The frames are simulated first and then repeated, so the speed shown is the filter's.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  thresher demo --seconds 600 --dead 1:3")]
pub struct Demo {
    /// How long to filter for
    #[arg(long, value_name = "N", default_value = "5", value_parser = parse_seconds)]
    seconds: Duration,

    /// How many different frames to simulate [default: 50000 of Mu3e, and fewer where they are larger]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=1_000_000))]
    frames: Option<u64>,

    #[command(flatten)]
    summary: SummaryFlag,

    #[command(flatten)]
    beam: BeamFlags,

    #[command(flatten)]
    monitor: HttpFlags,

    #[command(flatten)]
    settings: SelectionFlags,

    #[command(flatten)]
    backend: BackendFlags,
}

impl Demo {
    pub fn run(self) -> Result<ExitCode> {
        // Settings that only the selection on points has name it as well as a preset does.
        let of_pixels = self.settings.resolve_from(PIXELS.name);
        let mut configuration = of_pixels.or_else(|error| self.settings.resolve().or(Err(error)))?;
        self.summary.check(false)?;
        let (kit, server) = (selections::kit(configuration.description()), self.monitor.prepare_anyway()?);
        let frames = self.frames.unwrap_or(kit.map_or(DEFAULT_FRAMES, |kit| kit.default_frames()));
        let chunk_bytes = configuration.description().chunk_bytes;
        log::info!("simulating {frames} frames");
        let (simulated, order) = if let Some(kit) = kit {
            let order = self.beam.order(frames, 0.0, chunk_bytes)?;
            (kit.simulated(&mut configuration, &order)?, Some(order))
        } else {
            let simulation = self.beam.simulation(SIGNAL_SHARE)?;
            if configuration.missing_table() == Some(SENSORS) {
                configuration.attach(SENSORS, &simulation.sensors());
                configuration.check()?;
            }
            let shape = configuration.description().shape;
            (SimulatedChunks::of_shape(shape, &simulation, frames, chunk_bytes)?, None)
        };
        let filter = Filter::new(configuration, self.backend)?;

        let (status, stop) = (Status::new(Role::Demo, None), Stop::on_signals()?);
        status.configure(&filter.configuration);
        let watch = server.watch(&status, None)?;
        log::info!(
            "filtering them again and again for {:?}; --seconds 600 leaves time to look",
            self.seconds
        );
        // A candidate is stored with the frame of its measured time, which may be next to that of its decay.
        let (mut found, slack) = (BTreeSet::<u64>::new(), u64::from(filter.shape() != ChunkShape::POINTS));
        let header = Header::judged(&filter.configuration, 0, chunk_bytes);
        let mut sink = OfflineSink::new(None, header, |outcome: &Outcome| {
            let vertices = outcome.content.kept.iter().filter(|kept| kept.reason == Reason::Vertex);
            found.extend(
                vertices
                    .map(|kept| kept.id.frame)
                    .flat_map(|frame| simulated.signal.range(frame.saturating_sub(slack)..=frame + slack)),
            );
            Ok(())
        });
        let (started, pipeline) = (Instant::now(), Pipeline::new(&filter, &status, &stop));
        pipeline.run_source(&mut simulated.repeat(0), chunk_bytes, &mut sink, |_, _| {
            if started.elapsed() >= self.seconds {
                stop.request();
            }
        })?;

        let (ledger, _) = sink.finish()?;
        let exit = Summary::of(&status, ledger.runs()).conclude(&watch, [], &self.summary)?;
        if let Some((kit, order)) = kit.zip(order) {
            writeln!(io::stdout(), "{}", kit.appraise(&filter, &order)?)?;
            return Ok(exit);
        }
        let planted = simulated.signal.range(..ledger.accounts().totals.frames).count();
        writeln!(io::stdout(), "found the vertex in {} of the {planted} planted signal decays", found.len())?;
        Ok(exit)
    }
}
