mod folder;
mod history;
mod reading;
mod sender;
mod watch;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use thresher_layout::chunk;
use thresher_replay::input::{self, Options, Stream};
use xxhash_rust::xxh3::xxh3_64;

use crate::config::{SimulationFlags, parse_chunk_bytes, parse_positive, parse_seconds};
use crate::feeder::{Fed, Feeder, Job, await_ring};
use crate::problem::counted;
use crate::ring::Pace;
use crate::selections;
use crate::stop::Stop;
use crate::summary::exit_status;
use history::History;
use sender::Sender;
use watch::Watcher;

/// They are all held in memory.
const MAX_SIMULATED_FRAMES: u64 = 2_000_000;
const DEFAULT_FRAMES: u64 = 20_000;

/// Stand in for the FPGA: play chunks into a node's ring
///
/// It waits for the ring to exist, and ends when the node has released all that it wrote.
/// If it is interrupted, the same command resumes.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  thresher feed beam.chunks --ring /dev/shm/thresher.ring --run 12")]
pub struct Feed {
    /// Raw dumps (.chunks), recordings (.mid, .mid.lz4) or folders of them
    #[arg(required_unless_present_any = ["simulate", "watch"], conflicts_with = "own_flags", value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    /// Play the data that are in this folder, or come to be, each once; until SIGINT or SIGTERM
    #[arg(long, value_name = "DIR", conflicts_with_all = ["inputs", "simulate", "looping", "own_flags"])]
    watch: Option<PathBuf>,

    /// Play so many frames of the built-in simulation instead [default: 20000, and fewer where they are large]
    #[arg(long, value_name = "FRAMES", num_args = 0..=1, conflicts_with = "inputs",
        value_parser = clap::value_parser!(u64).range(1..=MAX_SIMULATED_FRAMES))]
    simulate: Option<Option<u64>>,

    /// The ring that `thresher run` has created
    #[arg(long, value_name = "PATH")]
    ring: PathBuf,

    /// The run number, which a ring takes once [default: a recording's own, and else 0]
    #[arg(long, value_name = "N")]
    run: Option<u32>,

    /// The detector makes 15.6e6 [default: flat out]
    #[arg(long, value_name = "R", value_parser = parse_positive)]
    frames_per_second: Option<f64>,

    /// Start again at the end, with frame numbers that go on rising
    #[arg(long = "loop")]
    looping: bool,

    /// End the run after so long
    #[arg(long, value_name = "N", value_parser = parse_seconds)]
    seconds: Option<Duration>,

    /// Overwrite slots without waiting for the node, as DMA hardware does
    #[arg(long)]
    free_running: bool,

    /// The size of a raw chunk [default: that of the ring's selection, or the ring's slots if they are smaller]
    #[arg(long, value_name = "N", value_parser = parse_chunk_bytes)]
    chunk_bytes: Option<usize>,

    #[command(flatten)]
    simulation: SimulationFlags,
}

impl Feed {
    pub fn run(self) -> Result<ExitCode> {
        let stop = Stop::on_signals()?;
        let files = input::survey(&self.inputs)?;
        let Some(mut ring) = await_ring(&self.ring, &stop)? else { return Ok(ExitCode::SUCCESS) };
        let slot_bytes = ring.size().chunk_bytes;
        let shape = ring.chunk_shape();
        let selection = selections::with_shape(shape);
        let usual_bytes =
            selection.map_or(chunk::DEFAULT_BYTES, |selection| selection.description().chunk_bytes);
        let chunk_bytes = self.chunk_bytes.unwrap_or(usual_bytes.min(slot_bytes));
        selection.inspect(|selection| selection.description().warn_of_small_chunks(chunk_bytes));
        ensure!(
            chunk_bytes <= slot_bytes,
            "a slot of this ring holds {slot_bytes} bytes: give the node --chunk-bytes {chunk_bytes} and a new ring"
        );
        let pace = if self.free_running { Pace::FreeRunning } else { Pace::Waiting };
        let feeder =
            Feeder { pace, frames_per_second: self.frames_per_second, stop: &stop, is_closing: false };
        if let Some(folder) = &self.watch {
            let selection = selection
                .map(|selection| selections::preset(selections::first_preset(selection)))
                .transpose()?;
            let sender = Sender::new(&mut ring, feeder, History::open(folder)?, self.run)?;
            let watcher =
                Watcher { sender, selection, shape, chunk_bytes, slot_bytes, faulty: Default::default() };
            let (fed, has_faults) = watcher.feed(folder, self.seconds)?;
            report(&fed)?;
            return Ok(exit_status(has_faults));
        }
        if let Some(frames) = self.simulate {
            let selection = selection.with_context(|| format!("chunks of {shape} cannot be simulated"))?;
            let frames = frames.unwrap_or(selection.default_frames().min(DEFAULT_FRAMES));
            let (run, looping) = (self.run.unwrap_or(0), self.looping);
            let job = format!("{:?}", (self.simulation.identity(), frames, chunk_bytes, run, looping));
            let job = Job { identity: xxh3_64(job.as_bytes()), runs: vec![run], duration: self.seconds };
            let mut configuration = selections::preset(selections::first_preset(selection))?;
            let simulated = selection.simulate_in_memory(
                &mut configuration,
                &self.simulation.options(selection, frames, chunk_bytes)?,
            )?;
            let mut source = if looping { simulated.repeat(run) } else { simulated.once(run) };
            report(&feeder.feed(&mut ring, &mut source, &job)?)?;
            return Ok(ExitCode::SUCCESS);
        }
        let options = Options { chunk_bytes, run: self.run, looping: self.looping, shard: None };
        let mut stream = Stream::new(files, options, shape)?;
        let job = Job { identity: stream.identity()?, runs: stream.runs(), duration: self.seconds };
        let fed = feeder.feed(&mut ring, &mut stream, &job)?;
        report(&fed)?;
        Ok(exit_status(stream.input_faults().faults > 0))
    }
}

fn report(&Fed { chunks, frames, bytes, seconds, pending, whole, .. }: &Fed) -> io::Result<()> {
    if !whole || pending > 0 {
        log::warn!("interrupted with {} pending; the same command resumes", counted(pending, "chunk"));
    }
    let [frame_rate, byte_rate] = [frames, bytes].map(|count| count as f64 / seconds / 1e6);
    let (frames, chunks) = (counted(frames, "frame"), counted(chunks, "chunk"));
    writeln!(
        io::stdout(),
        "fed {frames} in {chunks}: {frame_rate:.3} million frames/s, {byte_rate:.0} MB/s over {seconds:.2} s"
    )
}
