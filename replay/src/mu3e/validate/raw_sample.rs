//! A sample of raw hits: `PREFIX.chunks` and, if it has truth, `PREFIX.decays.csv` and `PREFIX.decay_hits.csv`.

use std::collections::VecDeque;
use std::ops::{ControlFlow, RangeInclusive};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use thresher_kernels::mu3e::pixels::{RawHit, SHAPE, hits_of};
use thresher_layout::{Chunk, FrameId, LAYERS};

use super::rows::Rows;
use super::sample::or_compressed;
use super::truth::Particle;
use crate::input::{InputFile, Walk};
use crate::mu3e::sample::{prefix_of, raw_files_of};

/// A frame is one of beam alone if no signal decay happens within so many frames of it.
const CLEAR_FRAMES: u64 = 4;
const KINEMATICS: [&str; 13] =
    ["time_ns", "vx", "vy", "vz", "px0", "py0", "pz0", "px1", "py1", "pz1", "px2", "py2", "pz2"];

pub(crate) struct RawDecay {
    /// Where it happens.
    pub frame: u64,
    /// Those with a hit of its tracks' first way out.
    pub frames: RangeInclusive<u64>,
    /// Its time in its frame, and its two positrons and its electron.
    pub kinematics: Option<(f32, [Particle; 3])>,
    pub hits: Option<Vec<DecayHit>>,
}

#[derive(Clone, Copy)]
pub(crate) struct DecayHit {
    pub track: usize,
    pub frame: u64,
    /// With its time alone in its word.
    pub hit: RawHit,
}

impl RawDecay {
    /// The track that made a hit.
    pub fn track_of(&self, frame: u64, pixel_id: u32) -> Option<usize> {
        self.hits
            .iter()
            .flatten()
            .find(|it| (it.frame, it.hit.pixel_id) == (frame, pixel_id))
            .map(|it| it.track)
    }

    pub fn has_every_hit(&self) -> Option<bool> {
        let hits = self.hits.as_ref()?;
        let has = |track, layer| hits.iter().any(|it| it.track == track && it.hit.layer() == Some(layer));
        Some((0..3).all(|track| (0..LAYERS).all(|layer| has(track, layer))))
    }
}

/// A chunk, with what the truth says of it.
pub(crate) struct TrueChunk<'a> {
    pub chunk: &'a Chunk<'a>,
    pub first: FrameId,
    /// Those whose last frame it holds.
    pub decays: Vec<RawDecay>,
    /// For each frame.
    pub is_beam: Vec<bool>,
}

pub struct RawSample {
    /// The frames, the two files of their truth, and the sensors.
    pub files: [PathBuf; 4],
    chunks: Walk,
    decays: Option<VecDeque<RawDecay>>,
}

impl RawSample {
    /// Takes the prefix, or the name of any of its files.
    pub fn open(name: &Path, chunk_bytes: usize) -> Result<Self> {
        let files = raw_files_of(prefix_of(name)).map(or_compressed);
        let [chunks, decays, hits, _] = &files;
        let walk = Walk::open(chunks, chunk_bytes, SHAPE)?;
        let decays = match [decays.exists(), hits.exists()] {
            [true, has_hits] => Some(read_decays(decays, has_hits.then_some(hits))?),
            [false, true] => {
                bail!("{} is of no use without {}, which is missing", hits.display(), decays.display())
            }
            [false, false] => {
                log::info!("{} has no truth, so all its frames count as beam", chunks.display());
                None
            }
        };
        Ok(Self { files, chunks: walk, decays })
    }

    /// The table of sensors that lies beside a sample, if one does.
    pub fn sensors_of(name: &Path) -> Option<PathBuf> {
        let [.., sensors] = raw_files_of(prefix_of(name));
        Some(or_compressed(sensors)).filter(|path| path.exists())
    }

    pub fn has_truth(&self) -> bool {
        self.decays.is_some()
    }

    pub fn chunk_files(&self) -> &[InputFile] {
        self.chunks.stream.files()
    }

    pub fn bytes(&self) -> u64 {
        self.chunks.stream.progress().1
    }

    /// Shows each chunk, with the bytes done.
    pub(crate) fn each_chunk(mut self, mut visit: impl FnMut(TrueChunk, u64)) -> Result<()> {
        let mut coming = self.decays.unwrap_or_default();
        let places: Vec<_> = coming.iter().map(|decay| decay.frame).collect();
        let [_, decays_file, hits_file, _] = self.files.each_ref().map(|path| path.display());
        let _ = self.chunks.each_chunk(|chunk, first, bytes| {
            let frames = first.frame..first.frame + chunk.frame_count() as u64;
            let decays: Vec<_> = std::iter::from_fn(|| coming.pop_front_if(|decay| *decay.frames.end() < frames.end)).collect();
            for &DecayHit { frame, hit, .. } in decays.iter().flat_map(|decay| decay.hits.iter().flatten()) {
                let is_it = |other: &RawHit| (other.pixel_id, other.time_ns()) == (hit.pixel_id, hit.time_ns());
                ensure!(
                    !frames.contains(&frame) || hits_of(chunk.frame((frame - first.frame) as usize).words()).iter().any(is_it),
                    "{hits_file} has a hit of pixel {} in frame {frame}, and the chunks do not. Is it this sample's truth?",
                    hit.pixel_id
                );
            }
            let is_beam = |frame: u64| {
                let next = places.partition_point(|place| place.saturating_add(CLEAR_FRAMES) < frame);
                places.get(next).is_none_or(|&place| place > frame + CLEAR_FRAMES)
            };
            visit(TrueChunk { chunk: &chunk, first, decays, is_beam: frames.map(is_beam).collect() }, bytes);
            Ok(ControlFlow::Continue(()))
        })?;
        match coming.front() {
            Some(decay) => {
                bail!("{decays_file} goes on with frame {}, and the chunks have ended", decay.frames.end())
            }
            None => Ok(()),
        }
    }
}

fn read_decays(path: &Path, hits: Option<&PathBuf>) -> Result<VecDeque<RawDecay>> {
    let mut rows = Rows::open(path, ["frame", "first_frame", "last_frame"])?;
    let mut hits = hits
        .map(|path| Rows::open(path, ["frame", "track", "hit_frame", "pixel_id", "time_ns"]))
        .transpose()?;
    let kinematics =
        KINEMATICS.iter().map(|name| rows.table.find_column(name)).collect::<Result<Option<Vec<_>>>>()?;
    let mut decays = VecDeque::new();
    while let Some(frame) = rows.frame {
        let row = rows.table.row();
        let frames = row.whole(rows.columns[1], u64::MAX)?..=row.whole(rows.columns[2], u64::MAX)?;
        let is_near = [frames.start(), frames.end()].iter().all(|end| end.abs_diff(frame) <= 64);
        ensure!(
            !frames.is_empty() && is_near,
            rows.table.error("first_frame and last_frame must be in order, and near the frame")
        );
        let kinematics = kinematics.as_ref().map(|columns| read_kinematics(&rows, columns)).transpose()?;
        decays.push_back(RawDecay {
            frame,
            frames,
            kinematics,
            hits: hits.as_mut().map(|rows| read_hits(rows, frame)).transpose()?,
        });
        rows.advance()?;
    }
    if let Some(Rows { table, frame: Some(frame), .. }) = hits {
        bail!(table.error(format_args!("{} has no decay in frame {frame}", path.display())));
    }
    Ok(decays)
}

fn read_kinematics(rows: &Rows<3>, columns: &[usize]) -> Result<(f32, [Particle; 3])> {
    let vectors = columns[1..].chunks(3).map(|columns| rows.vector(columns)).collect::<Result<Vec<_>>>()?;
    let time: f32 = rows.table.row().number(columns[0], "a time")?;
    ensure!(
        vectors.iter().flatten().chain([&time]).all(|part| part.is_finite()),
        rows.table.error("a number is not finite")
    );
    Ok((time, [0, 1, 2].map(|track| Particle::of_signal(track < 2, vectors[0], vectors[1 + track]))))
}

fn read_hits(rows: &mut Rows<5>, decay: u64) -> Result<Vec<DecayHit>> {
    let mut hits = Vec::new();
    while rows.frame == Some(decay) {
        let whole = |column: usize, most: u64| rows.table.row().whole(rows.columns[column], most);
        let hit = RawHit { pixel_id: whole(3, u32::MAX.into())? as u32, word: whole(4, 255)? as u32 };
        hits.push(DecayHit { track: whole(1, 2)? as usize, frame: whole(2, u64::MAX)?, hit });
        rows.advance()?;
    }
    Ok(hits)
}
