//! The order of a calibration's steps.

use anyhow::Result;
use rayon::prelude::*;
use thresher_kernels::mu3e::pixels::SHAPE;
use thresher_layout::{Chunk, Histogram};
use zerocopy::IntoBytes;

use super::alignment::Alignment;
use super::coincidences::Coincidences;
use super::detector::{Detector, Point, stretches_of};
use super::finder::{Finder, Track};
use super::quality::Quality;
use super::target::Edge;
use super::timing::{TimeErrors, Timing};
use crate::calibration::Constant;

/// The first steps go over the start of the input again and again, and hold so much of it.
const HEAD_WORDS: usize = 2_500_000;
/// Each round finds tracks in so many words, allowing hits to be so far out in mm and in ns, and fits them.
const ROUNDS: [(usize, f32, f32); 6] = [
    (200_000, 1.0, 25.0),
    (200_000, 0.7, 22.0),
    (200_000, 0.45, 18.0),
    (400_000, 0.3, 14.0),
    (400_000, 0.15, 0.0),
    (800_000, 0.08, 0.0),
];
/// More would take time and memory, and shrink errors that no longer matter.
const MAX_TRACKS: usize = 300_000;
/// The last fits take hits to have the error of a pixel. The finder allows for more, or it would lock out a sensor
/// that is still far from its place.
const PIXEL_ERROR_MM: f32 = 0.03;
const MIN_FINDER_ERROR_MM: f32 = 0.15;
const REACH_SIGMAS: f32 = 5.0;
const LAST_FITS: usize = 2;
const QUALITY_WORDS: usize = 600_000;

pub(super) struct Outcome {
    pub detector: Detector,
    pub frames: usize,
    pub tracks: usize,
    pub places: Vec<Constant>,
    pub time_errors: TimeErrors,
    /// Its centre and their errors.
    pub target: Option<[Point; 2]>,
    /// Before and after.
    pub target_misses: [Histogram; 2],
    pub qualities: [Vec<u64>; 2],
}

/// Each of `chunks` is packed.
pub(super) fn run(
    believed: &Detector,
    mut chunks: impl Iterator<Item = Result<Vec<u32>>>,
) -> Result<Outcome> {
    let head = take(&mut chunks, HEAD_WORDS)?;
    let head_chunks = parse(&head)?;
    let stretches = Vec::from_iter(head_chunks.iter().flat_map(stretches_of));

    let coarse_ns = Coincidences::count(&stretches, believed).offsets_ns(believed);
    let mut timing = Timing::new(believed, &coarse_ns);
    let (mut detector, mut alignment) = (believed.clone(), Alignment::new(believed));
    timing.apply(&mut detector);

    let find =
        |detector: &Detector, stretches: &[Chunk], hit_error_mm: f32, time_error_ns: f32| -> Vec<Track> {
            let finder = Finder {
                detector,
                hit_error_mm: hit_error_mm.max(MIN_FINDER_ERROR_MM),
                reach_ns: REACH_SIGMAS * time_error_ns,
            };
            stretches.par_iter().flat_map_iter(|frames| finder.tracks(&detector.place(frames))).collect()
        };
    for (words, hit_error_mm, time_error_ns) in ROUNDS {
        let tracks =
            find(&detector, first(&stretches, words), hit_error_mm, time_error_ns.max(timing.error_ns));
        timing.improve(&tracks, &mut detector);
        alignment.improve(&tracks, &mut detector, hit_error_mm);
    }

    let mut tracks = find(&detector, &stretches, 0.0, timing.error_ns);
    let mut frames = head_chunks.iter().map(Chunk::frame_count).sum();
    while tracks.len() < MAX_TRACKS
        && let more @ [_, ..] = &take(&mut chunks, HEAD_WORDS / 2)?[..]
    {
        let more = parse(more)?;
        frames += more.iter().map(Chunk::frame_count).sum::<usize>();
        tracks.extend(find(
            &detector,
            &Vec::from_iter(more.iter().flat_map(stretches_of)),
            0.0,
            timing.error_ns,
        ));
    }
    let found = tracks.len();
    (0..LAST_FITS).for_each(|_| timing.improve(&tracks, &mut detector));
    let time_errors = timing.conclude(&mut detector);
    // A track that comes again, as in a sample that is played in a loop, says nothing new of places.
    let pixels = |track: &Track| track.map(|stamp| u32::from(stamp.sensor) << 16 | u32::from(stamp.pixel));
    tracks.par_sort_unstable_by_key(pixels);
    tracks.dedup_by_key(|track| pixels(track));
    (0..LAST_FITS).for_each(|_| alignment.improve(&tracks, &mut detector, PIXEL_ERROR_MM));
    let places = alignment.conclude(&mut detector);

    let edge = Edge::new(&tracks, &detector);
    let centre = edge.fit().map(|target| target.centre);
    let targets = [believed.target, centre.map_or(believed.target, |[centre, _]| centre)];
    let target_misses = targets.map(|centre| edge.histogram(centre));
    detector.target = targets[1];
    let quality = |detector: &Detector| {
        let mut sums = vec![0; Quality::SUMS];
        first(&stretches, QUALITY_WORDS)
            .iter()
            .for_each(|frames| Quality::measure(&mut sums, frames, detector));
        sums
    };
    let qualities = rayon::join(|| quality(believed), || quality(&detector)).into();
    Ok(Outcome {
        detector,
        frames,
        tracks: found,
        places,
        time_errors,
        target: centre,
        target_misses,
        qualities,
    })
}

/// At least so many words, if there are.
fn take(chunks: &mut impl Iterator<Item = Result<Vec<u32>>>, words: usize) -> Result<Vec<Vec<u32>>> {
    let (mut taken, mut all) = (Vec::new(), 0);
    while all < words
        && let Some(chunk) = chunks.next().transpose()?
    {
        all += chunk.len();
        taken.push(chunk);
    }
    Ok(taken)
}

fn parse(packed: &[Vec<u32>]) -> Result<Vec<Chunk<'_>>> {
    packed.iter().map(|words| Ok(Chunk::parse(words.as_bytes(), SHAPE)?)).collect()
}

/// Those that hold about so many words.
fn first<'a, 'b>(stretches: &'a [Chunk<'b>], words: usize) -> &'a [Chunk<'b>] {
    let starts = stretches
        .iter()
        .scan(0, |start, frames| Some(std::mem::replace(start, *start + frames.words().len())));
    &stretches[..starts.take_while(|&start| start < words).count()]
}
