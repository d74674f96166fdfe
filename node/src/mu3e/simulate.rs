//! Mu3e's simulation, for `simulate`, `demo` and `feed`.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow};
use clap::FromArgMatches;
use thresher_kernels::selection::{Configuration, SelectionOutput};
use thresher_layout::{FrameId, Reason};
use thresher_replay::mu3e::simulate::{Conditions, Dead, Faults, RawSample, Sample, Simulation};

use crate::filter::Filter;
use crate::progress::Progress;
use crate::selection::{SampleFiles, SimulationOptions, TableFile};
use crate::simulated::{DeadFlag, SimulatedChunks};

const DEMO_SIGNAL_SHARE: f64 = 1e-3;

#[derive(clap::Args)]
pub struct BeamFlags {
    /// Add one findable signal decay to every frame; of raw hits, to every eighth
    #[arg(long)]
    signal: bool,

    /// Add one to this share of the frames [default: 0; in the demo, 0.001]
    #[arg(long, value_name = "SHARE", conflicts_with = "signal")]
    signal_share: Option<f64>,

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
    #[arg(long, visible_alias = "misalign-sensors", value_name = "MM", default_value_t = 0.0)]
    misalign: f64,

    /// The r.m.s. shift of each ladder, in mm
    #[arg(long, value_name = "MM", default_value_t = 0.0)]
    misalign_ladders: f64,

    /// Turn a layer about the axis; may be repeated
    #[arg(long, value_name = "LAYER,MRAD", value_parser = numbers::<2>)]
    turn_layer: Vec<[f64; 2]>,

    /// Shift a layer, in mm; may be repeated
    #[arg(long, value_name = "LAYER,X,Y,Z", value_parser = numbers::<4>)]
    shift_layer: Vec<[f64; 4]>,

    /// The r.m.s. of the sensors' time offsets
    #[arg(long, value_name = "NS", default_value_t = 0.0)]
    offsets: f64,

    /// A ladder whose stamps are late; may be repeated
    #[arg(long, value_name = "LAYER,LADDER,NS", value_parser = numbers::<3>)]
    late_ladder: Vec<[f64; 3]>,

    /// The r.m.s. of a delay that grows as the time over threshold falls
    #[arg(long, value_name = "NS", default_value_t = 0.0)]
    walk: f64,

    /// So many pixels fire at this rate
    #[arg(long, value_name = "PIXELS,HZ", default_value = "0,0", value_parser = numbers::<2>)]
    hot: [f64; 2],

    /// The seed of the faults: samples with the same one share a detector [default: --seed]
    #[arg(long, value_name = "N")]
    detector: Option<u64>,

    /// The r.m.s. error of a raw hit's time, in ns
    #[arg(long, value_name = "NS", default_value_t = Conditions::default().resolution_ns)]
    resolution: f64,

    /// The share of hits that the sensors report
    #[arg(long, value_name = "SHARE", default_value_t = Conditions::default().hit_efficiency)]
    hit_efficiency: f64,

    /// The share of hits that they do not report
    #[arg(long, value_name = "SHARE", conflicts_with = "hit_efficiency", value_parser = share)]
    missing: Option<f64>,

    /// Where the target's centre lies, in mm
    #[arg(long, value_name = "X,Y,Z", default_value = "0,0,0", value_parser = numbers::<3>, allow_hyphen_values = true)]
    target: [f64; 3],

    /// Unseen particles take this much from each signal decay, as in mu -> eee nu nu
    #[arg(long, value_name = "MEV", default_value_t = 0.0)]
    missing_energy: f64,

    /// Flip y: the same detector with the field along +z
    #[arg(long)]
    mirror: bool,

    #[command(flatten)]
    dead: DeadFlag,
}

#[derive(Clone)]
enum DeadPart {
    Part(Dead),
    Share(f64),
}

fn dead(text: &str) -> Result<DeadPart, String> {
    if text.contains('.') { share(text).map(DeadPart::Share) } else { text.parse().map(DeadPart::Part) }
}

fn share(text: &str) -> Result<f64, String> {
    text.trim()
        .parse()
        .ok()
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or("give a share from 0 to 1".into())
}

fn numbers<const N: usize>(text: &str) -> Result<[f64; N], String> {
    let parts: Option<Vec<f64>> = text.split(',').map(|part| part.trim().parse().ok()).collect();
    parts.and_then(|parts| parts.try_into().ok()).ok_or(format!("give {N} numbers, with commas between them"))
}

fn simulation(options: &SimulationOptions) -> Result<Simulation> {
    let flags = BeamFlags::from_arg_matches(options.flags)?;
    let default_share = if options.is_demo { DEMO_SIGNAL_SHARE } else { 0.0 };
    let parts = flags.dead.dead.iter().map(|part| dead(part).map_err(|why| anyhow!("--dead {part}: {why}")));
    let dead = parts.collect::<Result<Vec<_>>>()?;
    Simulation::new(Conditions {
        rate: flags.rate,
        signal_share: if flags.signal { 1.0 } else { flags.signal_share.unwrap_or(default_share) },
        noise: flags.noise,
        clusters: flags.clusters,
        faults: Faults {
            offsets: flags.offsets,
            late_ladders: flags.late_ladder,
            walk: flags.walk,
            misalign: flags.misalign,
            misalign_ladders: flags.misalign_ladders,
            turned_layers: flags.turn_layer,
            shifted_layers: flags.shift_layer,
            dead_share: dead
                .iter()
                .map(|dead| if let DeadPart::Share(share) = dead { *share } else { 0.0 })
                .sum(),
            hot: flags.hot,
        },
        detector: flags.detector,
        mirror: flags.mirror,
        dead: dead
            .into_iter()
            .filter_map(|dead| if let DeadPart::Part(part) = dead { Some(part) } else { None })
            .collect(),
        resolution_ns: flags.resolution,
        hit_efficiency: flags.missing.map_or(flags.hit_efficiency, |missing| 1.0 - missing),
        target_mm: flags.target,
        missing_mev: flags.missing_energy,
        seed: options.seed,
    })
}

pub fn write(is_raw: bool, options: &SimulationOptions, files: &SampleFiles) -> Result<()> {
    let (simulation, &SimulationOptions { frames, chunk_bytes, .. }) = (simulation(options)?, options);
    let &SampleFiles { prefix, truth, existing } = files;
    if is_raw {
        let mut sample = RawSample::create(prefix, &simulation, chunk_bytes, truth, existing)?;
        Progress::of_items(simulation.stream(frames), frames).try_for_each(|frame| sample.push(&frame))?;
        sample.finish()
    } else {
        let mut sample = Sample::create(prefix, chunk_bytes, truth, existing)?;
        Progress::of_items(simulation.events(frames), frames).try_for_each(|event| sample.push(&event))?;
        sample.finish()
    }
}

pub fn in_memory(
    is_raw: bool,
    configuration: &mut Configuration,
    options: &SimulationOptions,
) -> Result<SimulatedChunks> {
    let (simulation, &SimulationOptions { frames, chunk_bytes, .. }) = (simulation(options)?, options);
    if configuration.missing_table().is_some() {
        simulation.sensors().attach_to(configuration)?;
        configuration.check()?;
    }
    let mut simulated = SimulatedChunks::empty(configuration.description().shape);
    if is_raw {
        simulation
            .stream(frames)
            .try_for_each(|frame| simulated.push(&frame.words(), frame.signal.is_some(), chunk_bytes))?;
    } else {
        for event in simulation.events(frames) {
            simulated.push(&Vec::from_iter(event.frame()), event.has_signal(), chunk_bytes)?;
        }
    }
    Ok(simulated)
}

pub fn found_decays(is_raw: bool, filter: &Filter, simulated: &SimulatedChunks) -> String {
    let (mut selector, mut output) = (filter.selector(0), SelectionOutput::new(&filter.configuration));
    // A candidate is stored with the frame of its measured time, which may be next to that of its decay.
    let (mut found, mut first, slack) = (BTreeSet::<u64>::new(), FrameId::default(), u64::from(is_raw));
    for chunk in simulated.chunks() {
        output.select(&mut *selector, &chunk, first);
        for kept in output.kept().filter(|kept| kept.reason == Reason::Vertex) {
            let frame = first.frame + kept.frame as u64;
            found.extend(simulated.signal.range(frame.saturating_sub(slack)..=frame + slack));
        }
        first.frame += chunk.frame_count() as u64;
    }
    format!("found the vertex in {} of the {} planted signal decays", found.len(), simulated.signal.len())
}
