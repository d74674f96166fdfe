use std::io::{self, BufWriter, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use thresher_replay::dump::{Table, dump, dump_histograms};
use thresher_replay::input::{self, InputFile};

use crate::kit::{Kit, Listing};
use crate::progress::Progress;
use crate::selections;
use crate::summary::exit_status;

/// Print the kept frames of recordings as CSV
#[derive(clap::Args)]
#[command(after_help = "Example:\n  thresher dump kept.mid --hits > hits.csv")]
pub struct Dump {
    /// Recordings, or folders of them
    #[arg(required = true, value_name = "FILE_OR_DIR")]
    inputs: Vec<PathBuf>,

    /// A row for each hit of the kept frames, and of imported ones; of xenon, for each POD
    #[arg(long, group = "rows", visible_alias = "pods")]
    hits: bool,

    /// A row for each track: of Mu3e's candidates, or of every frame where the selection finds straight tracks
    #[arg(long, group = "rows")]
    tracks: bool,

    /// A row for each hit of each straight track: run,frame,track,layer,hit
    #[arg(long, group = "rows")]
    track_hits: bool,

    /// Of xenon: a row for each pulse of every frame
    #[arg(long, group = "rows")]
    pulses: bool,

    /// Of xenon: a row for each frame that has pulses, with its class, S1 and S2
    #[arg(long, group = "rows")]
    events: bool,

    /// Of xenon: the summed waveforms of the kept frames, and of imported ones
    #[arg(long, group = "rows")]
    waveforms: bool,

    /// The histograms, summed over the files, as UHI JSON
    #[arg(long, group = "rows")]
    histograms: bool,
}

impl Dump {
    pub fn run(self) -> Result<ExitCode> {
        let (files, mut out) = (input::survey(&self.inputs)?, BufWriter::new(io::stdout().lock()));
        // A bar would mix with rows on the same terminal.
        let mut bar = (!io::stdout().is_terminal()).then(|| Progress::of_bytes(input::total_bytes(&files)));
        let mut progress = |done| bar.iter_mut().for_each(|bar| bar.set(done));
        let input_faults = match (self.listing(), kit_of(&files)?) {
            _ if self.histograms => dump_histograms(&files, out, progress),
            (None, _) => dump(&files, Table::Frames, out, progress),
            (Some(listing), Some(kit)) => kit.dump(&files, listing, &mut out, &mut progress),
            (Some(Listing::Hits), None) => dump(&files, Table::Hits, out, progress),
            (Some(Listing::Tracks), None) => dump(&files, Table::Tracks, out, progress),
            (Some(Listing::TrackHits), None) => {
                bail!("--track-hits is for recordings of straight tracks: see --tracks")
            }
            (Some(_), None) => {
                bail!("--pulses, --events and --waveforms are for recordings of --preset xenon")
            }
        }?;
        Ok(exit_status(input_faults.faults > 0))
    }

    fn listing(&self) -> Option<Listing> {
        let flags = [
            (self.hits, Listing::Hits),
            (self.tracks, Listing::Tracks),
            (self.track_hits, Listing::TrackHits),
            (self.pulses, Listing::Pulses),
            (self.events, Listing::Events),
            (self.waveforms, Listing::Waveforms),
        ];
        flags.into_iter().find_map(|(is_given, listing)| is_given.then_some(listing))
    }
}

/// That of the first recording.
fn kit_of(files: &[InputFile]) -> Result<Option<&'static dyn Kit>> {
    let first = files.iter().find_map(|file| file.header.clone());
    Ok(first.and_then(|header| selections::of(&header).ok()).and_then(selections::kit))
}
