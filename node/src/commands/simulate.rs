use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{Args, FromArgMatches};
use thresher_kernels::mu3e::pixels::PIXELS;
use thresher_kernels::mu3e::points::POINTS;
use thresher_replay::paths::Existing;
use thresher_replay::simulate::{Conditions, Dead, RawSample, Sample, Simulation};

use crate::config::ChunkSizeFlag;
use crate::kit::{SampleFiles, SimulationOptions};
use crate::progress::Progress;
use crate::selections;

const DEFAULT_FRAMES: u64 = 100_000;

/// Write frames of the built-in fast simulation
///
/// It is meant for tests and load. It is kinder than a real detector, so take physics figures from Geant4.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  thresher simulate signal --frames 20000 --signal --truth")]
pub struct Simulate {
    /// Writes PREFIX.chunks
    prefix: PathBuf,

    /// How many frames [default: 100000 of Mu3e, and fewer where they are larger]
    #[arg(long, value_name = "N")]
    frames: Option<u64>,

    /// The selection that they are for. With pixels: raw hits with time stamps, and PREFIX.sensors.csv
    #[arg(long, value_name = "NAME", default_value = "default", value_parser = selections::presets())]
    preset: String,

    /// Add one findable signal decay to every frame; of raw hits, to every eighth
    #[arg(long)]
    signal: bool,

    /// Add one to this share of the frames
    #[arg(long, value_name = "SHARE", default_value_t = 0.0, conflicts_with = "signal")]
    signal_share: f64,

    /// Also write PREFIX.hits.csv and PREFIX.particles.csv; of raw hits, PREFIX.decays.csv and PREFIX.decay_hits.csv
    #[arg(long)]
    truth: bool,

    /// Replace output files that exist
    #[arg(long)]
    force: bool,

    #[command(flatten)]
    raw: ChunkSizeFlag,

    #[command(flatten)]
    beam: BeamFlags,
}

#[derive(clap::Args, Debug, PartialEq)]
#[command(next_help_heading = "Simulated beam and detector")]
pub struct BeamFlags {
    /// Muon decays a second
    #[arg(long, default_value_t = Conditions::default().rate)]
    rate: f64,

    /// Noise, in Hz a pixel
    #[arg(long, value_name = "HZ", default_value_t = Conditions::default().noise)]
    noise: f64,

    /// The share of hits that fire a neighbouring pixel too
    #[arg(long, value_name = "SHARE", default_value_t = 0.0)]
    clusters: f64,

    /// The r.m.s. shift of each sensor, in mm
    #[arg(long, value_name = "MM", default_value_t = 0.0)]
    misalign: f64,

    /// The r.m.s. error of a raw hit's time, in ns
    #[arg(long, value_name = "NS", default_value_t = Conditions::default().resolution_ns)]
    resolution: f64,

    /// The share of hits that the sensors report
    #[arg(long, value_name = "SHARE", default_value_t = Conditions::default().hit_efficiency)]
    hit_efficiency: f64,

    /// Where the target's centre lies, in mm
    #[arg(long, value_name = "X,Y,Z", default_value = "0,0,0", value_parser = position, allow_hyphen_values = true)]
    target: [f64; 3],

    /// Unseen particles take this much from each signal decay, as in mu -> eee nu nu
    #[arg(long, value_name = "MEV", default_value_t = 0.0)]
    missing_energy: f64,

    /// Flip y: the same detector with the field along +z
    #[arg(long)]
    mirror: bool,

    /// A layer, ladder or sensor that gives no hits, each counted from 0; may be repeated
    #[arg(long, value_name = "LAYER[:LADDER[:SENSOR]]")]
    dead: Vec<Dead>,

    /// How busy a frame is, over the usual one. It is for other detectors than Mu3e, which has --rate
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0)]
    occupancy: f64,

    /// The same seed gives the same frames
    #[arg(long, value_name = "N", default_value_t = Conditions::default().seed)]
    seed: u64,
}

fn position(text: &str) -> Result<[f64; 3], &'static str> {
    let parts: Option<Vec<f64>> = text.split(',').map(|part| part.trim().parse().ok()).collect();
    parts.and_then(|parts| parts.try_into().ok()).ok_or("give three numbers, such as 3,0,-1.5")
}

impl BeamFlags {
    /// For a selection with a kit, which takes none of the flags that describe Mu3e.
    pub(crate) fn order(
        &self,
        frames: u64,
        signal_share: f64,
        chunk_bytes: usize,
    ) -> Result<SimulationOptions> {
        let Self { seed, occupancy, .. } = *self;
        let no_flags = Self::augment_args(clap::Command::default()).get_matches_from([""]);
        ensure!(
            signal_share == 0.0 && *self == Self { seed, occupancy, ..Self::from_arg_matches(&no_flags)? },
            "this selection's simulation takes --occupancy and --seed; the other flags describe Mu3e"
        );
        ensure!((0.0..=100.0).contains(&occupancy), "--occupancy must be from 0 to 100");
        Ok(SimulationOptions { frames, seed, occupancy, chunk_bytes })
    }

    pub fn simulation(self, signal_share: f64) -> Result<Simulation> {
        let Self {
            rate,
            noise,
            clusters,
            misalign,
            resolution,
            hit_efficiency,
            target,
            missing_energy,
            mirror,
            dead,
            occupancy,
            seed,
        } = self;
        ensure!(occupancy == 1.0, "Mu3e's simulation takes --rate, and not --occupancy");
        Simulation::new(Conditions {
            rate,
            signal_share,
            noise,
            clusters,
            misalign,
            mirror,
            dead,
            seed,
            resolution_ns: resolution,
            hit_efficiency,
            target_mm: target,
            missing_mev: missing_energy,
        })
    }
}

impl Simulate {
    pub fn run(self) -> Result<ExitCode> {
        let signal_share = if self.signal { 1.0 } else { self.signal_share };
        let selection = selections::preset(&self.preset)?;
        let (existing, chunk_bytes) = (Existing::replace_if(self.force), self.raw.bytes_for(&selection));
        if let Some(kit) = selections::kit(selection.description()) {
            let order =
                self.beam.order(self.frames.unwrap_or(kit.default_frames()), signal_share, chunk_bytes)?;
            kit.simulate(
                &selection,
                &order,
                &SampleFiles { prefix: &self.prefix, truth: self.truth, existing },
            )?;
            return Ok(ExitCode::SUCCESS);
        }
        let is_mu3e = [POINTS.name, PIXELS.name].contains(&selection.description().name);
        ensure!(is_mu3e, "--preset {} has no simulation", self.preset);
        let (simulation, frames) =
            (self.beam.simulation(signal_share)?, self.frames.unwrap_or(DEFAULT_FRAMES));
        let mut progress = Progress::of_steps(frames);
        if PIXELS.presets.contains(&self.preset.as_str()) {
            let mut sample =
                RawSample::create(&self.prefix, &simulation.sensors(), chunk_bytes, self.truth, existing)?;
            for (done, frame) in (1..).zip(simulation.stream(frames)) {
                sample.push(&frame)?;
                progress.set(done);
            }
            sample.finish()?;
        } else {
            let mut sample = Sample::create(&self.prefix, chunk_bytes, self.truth, existing)?;
            for (done, event) in (1..).zip(simulation.events(frames)) {
                sample.push(&event)?;
                progress.set(done);
            }
            sample.finish()?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
