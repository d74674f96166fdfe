use std::collections::BTreeSet;
use std::io::{self, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;
use thresher_layout::{Reason, chunk};

use super::simulate::BeamFlags;
use crate::config::{self, EngineFlags, Selection, SettingsFlags, parse_seconds};
use crate::monitor::HttpFlags;
use crate::pipeline::{Judged, Pipeline};
use crate::simulated::Stock;
use crate::sink::Offline;
use crate::status::{Role, Status};
use crate::stop::Stop;
use crate::summary::{Summary, SummaryFlag};

const SIGNAL_SHARE: f64 = 1e-3;

/// Filter a simulated beam with a few signal decays mixed in
///
/// The frames are simulated first and then repeated, so the speed shown is the filter's.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  thresher demo --seconds 600 --dead 1:3")]
pub struct Demo {
    /// How long to filter for
    #[arg(long, value_name = "N", default_value = "5", value_parser = parse_seconds)]
    seconds: Duration,

    /// How many different frames to simulate
    #[arg(long, value_name = "N", default_value_t = 50_000, value_parser = clap::value_parser!(u64).range(1..=1_000_000))]
    frames: u64,

    #[command(flatten)]
    summary: SummaryFlag,

    #[command(flatten)]
    beam: BeamFlags,

    #[command(flatten)]
    monitor: HttpFlags,

    #[command(flatten)]
    settings: SettingsFlags,

    #[command(flatten)]
    engine: EngineFlags,
}

impl Demo {
    pub fn run(self) -> Result<ExitCode> {
        let settings = self.settings.resolve()?;
        self.summary.check(false)?;
        let (simulation, selection) =
            (self.beam.simulation(SIGNAL_SHARE)?, Selection::new(settings, self.engine)?);
        let server = self.monitor.prepare_anyway()?;
        log::info!("simulating {} frames", self.frames);
        let stock = Stock::simulate(&simulation, self.frames, chunk::DEFAULT_BYTES)?;

        let (status, stop) = (Status::new(Role::Demo, None), Stop::on_signals()?);
        server.start(&status)?;
        log::info!(
            "filtering them again and again for {:?}; --seconds 600 leaves time to look",
            self.seconds
        );
        let mut found = BTreeSet::new();
        let header = config::header(&settings, 0, chunk::DEFAULT_BYTES);
        let mut sink = Offline::new(None, header, |judged: &Judged| {
            let vertices = judged.kept.iter().filter(|kept| kept.reason == Reason::Vertex);
            found.extend(vertices.map(|kept| kept.id.frame).filter(|frame| stock.signal.contains(frame)));
            Ok(())
        });
        let (started, pipeline) = (Instant::now(), Pipeline::new(&selection, &status, &stop));
        pipeline.run_source(&mut stock.repeat(0), chunk::DEFAULT_BYTES, &mut sink, |_, _| {
            if started.elapsed() >= self.seconds {
                stop.request();
            }
        })?;

        let (ledger, _) = sink.finish()?;
        let exit = Summary::new(&status, &settings, ledger.runs()).report(&self.summary)?;
        let planted = stock.signal.range(..ledger.accounts().books.frames).count();
        writeln!(io::stdout(), "found the vertex in {} of the {planted} planted signal decays", found.len())?;
        Ok(exit)
    }
}
