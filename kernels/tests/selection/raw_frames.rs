//! Raw hits to test with, and what every backend finds in them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use thresher_kernels::mu3e::pixels::{
    Annotation, GROUPS, PixelSettings, RawHit, SHAPE, Sensor, Sensors, TimedCandidate, hits_of,
};
use thresher_kernels::selection::{Configuration, Devices, SelectionOutput};
use thresher_kernels::{Backend, BackendOptions, SimdLevel};
use thresher_layout::{Chunk, ChunkWriter, FrameId, Histogram, KeepReason, chunk};
use zerocopy::{FromBytes, IntoBytes};

use crate::backends::EMULATOR;

pub type RawFrame = [Vec<RawHit>; GROUPS];

fn read(suffix: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../benches/geant4/sample/raw.{suffix}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn rows(suffix: &str) -> Vec<Vec<f64>> {
    let text = String::from_utf8(read(suffix)).unwrap();
    text.lines().skip(1).map(|line| line.split(',').map(|field| field.parse().unwrap()).collect()).collect()
}

/// A Geant4 beam at a resolution of 8 ns, with a decay in every eighth frame.
pub fn stream() -> Vec<RawFrame> {
    let frames = |bytes| {
        let chunk = Chunk::parse(bytes, SHAPE).unwrap();
        let frames =
            chunk.frames().map(|frame| std::array::from_fn(|group| hits_of(frame.group(group)).to_vec()));
        frames.collect::<Vec<_>>()
    };
    chunk::to_words(&read("chunks")).as_bytes().chunks(1 << 16).flat_map(frames).collect()
}

/// For each of its decays, the first and the last frame with a hit.
pub fn decays() -> Vec<[usize; 2]> {
    rows("decays.csv").iter().map(|row| [row[1] as usize, row[2] as usize]).collect()
}

/// The frame of its decay, its track, its own frame and its pixel id, of each hit of a decay.
pub fn decay_hits() -> Vec<[usize; 4]> {
    rows("decay_hits.csv").iter().map(|row| [0, 1, 2, 3].map(|column| row[column] as usize)).collect()
}

/// The decays within so many frames that are stored whole, and all of them.
pub fn stored_whole(found: &Found, frames: usize) -> (usize, usize) {
    let decays: Vec<_> = decays().into_iter().filter(|[_, last]| *last < frames).collect();
    let is_whole =
        |&&[first, last]: &&[usize; 2]| (first..=last).all(|frame| found.stored.contains_key(&frame));
    (decays.iter().filter(is_whole).count(), decays.len())
}

pub fn sensors() -> Vec<Sensor> {
    let sensor = |row: &Vec<f64>| {
        let row = Vec::from_iter(row.iter().map(|&number| number as f32));
        let [corner, rows, columns] = row[1..].as_chunks().0.try_into().unwrap();
        Sensor::new(row[0] as u16, corner, rows, columns)
    };
    rows("sensors.csv").iter().map(sensor).collect()
}

/// The default with no prescale, and these changes. No line but that of the signal keeps a frame.
pub fn configured(assignments: &[&str]) -> Configuration {
    with_sensors(sensors(), assignments)
}

pub fn with_sensors(sensors: Vec<Sensor>, assignments: &[&str]) -> Configuration {
    let mut settings = PixelSettings::default();
    settings.line[1..].iter_mut().for_each(|line| line.prescale = 0);
    let mut configuration = settings.configuration(&Sensors::new(sensors).unwrap());
    ["selection.prescale=0"].iter().chain(assignments).for_each(|change| configuration.set(change).unwrap());
    configuration.check().unwrap();
    configuration
}

/// Each hit is so many ns later, and goes to the frame that then holds it.
pub fn delayed(frames: &[RawFrame], delay: impl Fn(RawHit) -> i64) -> Vec<RawFrame> {
    let mut later = vec![RawFrame::default(); frames.len()];
    for (frame, groups) in (0..).zip(frames) {
        for (group, hits) in groups.iter().enumerate() {
            for &hit in hits {
                let time = 64 * frame + i64::from(hit.time_ns()) + delay(hit);
                if let Some(frame) = later.get_mut(time.div_euclid(64) as usize) {
                    frame[group]
                        .push(RawHit { word: hit.carried() << 8 | time.rem_euclid(64) as u32, ..hit });
                }
            }
        }
    }
    later
}

/// So many stretches of the frames, one on top of the other.
pub fn piled(frames: &[RawFrame], times: usize, length: usize) -> Vec<RawFrame> {
    let layer = |frame: usize, group: usize| {
        (0..times).flat_map(move |it| frames[it * length + frame][group].clone())
    };
    (0..length).map(|frame| std::array::from_fn(|group| layer(frame, group).collect())).collect()
}

#[derive(Clone, Debug, PartialEq)]
pub struct Stored {
    pub reason: KeepReason,
    pub prescaled: bool,
    pub words: Vec<u32>,
}

impl Stored {
    pub fn candidate(&self) -> Option<TimedCandidate> {
        Annotation::of(&self.words).candidate
    }
}

#[derive(Debug, PartialEq)]
pub struct Found {
    /// By frame number.
    pub stored: BTreeMap<usize, Stored>,
    pub histograms: Vec<Histogram>,
    pub counters: BTreeMap<String, u64>,
}

impl Found {
    pub fn reason(&self, frame: usize) -> Option<&str> {
        self.stored.get(&frame).map(|stored| stored.reason.name())
    }

    pub fn count(&self, reason: &str) -> usize {
        self.stored.values().filter(|stored| stored.reason.name() == reason).count()
    }

    pub fn entries(&self, histogram: &str) -> u64 {
        self.histograms.iter().find(|it| it.name == histogram).unwrap().counts.iter().sum()
    }
}

/// One judge takes the chunks in turn. Each comes with the number of its first frame.
pub fn judged_by(
    chunks: &[(usize, &[RawFrame])],
    configuration: &Configuration,
    options: BackendOptions,
) -> Vec<Found> {
    judged_joined(chunks.chunks(1), configuration, options)
}

/// The same for chunks that are each joined from stretches.
pub fn judged_joined<'a>(
    chunks: impl IntoIterator<Item = &'a [(usize, &'a [RawFrame])]>,
    configuration: &Configuration,
    options: BackendOptions,
) -> Vec<Found> {
    judged_with(chunks, |_| None, configuration, options)
}

/// `recorded` gives what was stored with a stretch's first frame.
pub fn judged_with<'a>(
    chunks: impl IntoIterator<Item = &'a [(usize, &'a [RawFrame])]>,
    recorded: impl Fn(usize) -> Option<&'a [u32]>,
    configuration: &Configuration,
    options: BackendOptions,
) -> Vec<Found> {
    LazyLock::force(&EMULATOR);
    let devices = Devices::open(configuration, options).unwrap();
    let mut selector = (configuration.description().selector)(configuration, devices.device(0));
    let mut output = SelectionOutput::new(configuration);
    let find = |stretches: &[(usize, &[RawFrame])]| {
        let mut writer = ChunkWriter::new(SHAPE);
        for frame in stretches.iter().flat_map(|&(_, frames)| frames) {
            writer.push(frame.iter().map(|hits| <[u32]>::ref_from_bytes(hits.as_bytes()).unwrap()));
        }
        let numbers =
            Vec::from_iter(stretches.iter().flat_map(|&(first, frames)| first..first + frames.len()));
        let id = |first| FrameId { frame: first as u64, ..FrameId::default() };
        let is_independent = stretches.iter().all(|&(first, _)| recorded(first).is_none());
        let stretches = stretches
            .iter()
            .map(|&(first, frames)| (id(first), frames.len(), recorded(first).unwrap_or_default()));
        output.select_in_stretches(&mut *selector, &writer.as_chunk(), stretches, is_independent);
        let stored = output.kept().map(|kept| {
            (
                numbers[kept.frame],
                Stored { reason: kept.reason, prescaled: kept.prescaled, words: kept.candidate.into() },
            )
        });
        Found {
            stored: stored.collect(),
            histograms: output.histograms.clone(),
            counters: output.counters.clone(),
        }
    };
    let found = chunks.into_iter().map(find).collect();
    assert_eq!(devices.gpu_fallbacks(), 0, "the CPU stood in for the GPU");
    found
}

pub fn on(backend: Backend) -> BackendOptions {
    BackendOptions { backend, simd: None, threads: Some(1) }
}

pub fn on_cpu(frames: &[RawFrame], configuration: &Configuration) -> Found {
    judged_by(&[(0, frames)], configuration, on(Backend::Cpu)).remove(0)
}

/// What the reference finds, which every SIMD level of this CPU and the CUDA kernels must find too.
#[track_caller]
pub fn agreed_on_each(chunks: &[(usize, &[RawFrame])], configuration: &Configuration) -> Vec<Found> {
    let expected = judged_by(chunks, configuration, on(Backend::Reference));
    let levels = SimdLevel::ALL.into_iter().filter(|level| level.is_available());
    let levels = levels.map(|level| BackendOptions { simd: Some(level), ..on(Backend::Cpu) });
    for options in levels.chain([on(Backend::Cuda)]) {
        for (found, expected) in judged_by(chunks, configuration, options).iter().zip(&expected) {
            for (found, expected) in found.histograms.iter().zip(&expected.histograms) {
                assert_eq!(found, expected, "{options:?}");
            }
            assert_eq!(found.counters, expected.counters, "{options:?}");
            assert_eq!(found, expected, "{options:?}");
        }
    }
    expected
}

#[track_caller]
pub fn agreed(frames: &[RawFrame], configuration: &Configuration) -> Found {
    agreed_on_each(&[(0, frames)], configuration).remove(0)
}

/// Each run of consecutive frames that `found` stores, judged as a chunk of its own.
pub fn replayed(
    frames: &[RawFrame],
    found: &Found,
    configuration: &Configuration,
) -> BTreeMap<usize, Stored> {
    let runs = stored_runs(frames, found);
    let again = judged_with(
        runs.chunks(1),
        |first| Some(&found.stored[&first].words),
        configuration,
        on(Backend::Cpu),
    );
    assert!(again.len() > 10);
    again.into_iter().flat_map(|found| found.stored).collect()
}

pub fn stored_runs<'a>(frames: &'a [RawFrame], found: &Found) -> Vec<(usize, &'a [RawFrame])> {
    let numbers: Vec<_> = found.stored.keys().copied().collect();
    numbers
        .chunk_by(|one, next| one + 1 == *next)
        .map(|run| (run[0], &frames[run[0]..][..run.len()]))
        .collect()
}
