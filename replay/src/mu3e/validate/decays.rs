//! Signal decays, and how the truth of raw hits lists them: `PREFIX.decays.csv` and `PREFIX.decay_hits.csv`.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use thresher_kernels::mu3e::pixels::{RawHit, hits_of};
use thresher_layout::{Chunk, LAYERS};

use super::rows::Rows;
use super::truth::{Particle, Truth};

/// A frame is one of beam alone if no signal decay happens within so many frames of it.
const CLEAR_FRAMES: u64 = 4;
const KINEMATICS: [&str; 13] =
    ["time_ns", "vx", "vy", "vz", "px0", "py0", "pz0", "px1", "py1", "pz1", "px2", "py2", "pz2"];

pub struct Decay {
    /// Where it happens.
    pub frame: u64,
    /// Those with a hit of its tracks' first way out.
    pub frames: RangeInclusive<u64>,
    /// Its two positrons and its electron.
    pub particles: Option<[Particle; 3]>,
    /// Only points say so here.
    pub lacks_a_hit: bool,
    /// From the start of its frame. Only raw hits have this and the next.
    pub time_ns: Option<f32>,
    pub hits: Option<Vec<DecayHit>>,
}

#[derive(Clone, Copy)]
pub struct DecayHit {
    pub track: usize,
    pub frame: u64,
    /// With its time alone in its word.
    pub hit: RawHit,
}

impl Decay {
    pub fn of_points(frame: u64, truth: &Truth) -> Option<Self> {
        let signal = truth.signal()?;
        let (particles, lacks_a_hit) = (Some(signal.particles), !signal.has_every_hit());
        Some(Self { frame, frames: frame..=frame, particles, lacks_a_hit, time_ns: None, hits: None })
    }

    /// Each track and layer without a hit, if the truth lists the hits.
    pub fn missing_hits(&self) -> Option<Vec<(usize, usize)>> {
        let (hits, all) =
            (self.hits.as_ref()?, (0..3).flat_map(|track| (0..LAYERS).map(move |layer| (track, layer))));
        Some(
            all.filter(|&(track, layer)| {
                !hits.iter().any(|it| it.track == track && it.hit.layer() == Some(layer))
            })
            .collect(),
        )
    }

    /// The track that made a hit.
    pub fn track_of(&self, frame: u64, pixel_id: u32) -> Option<usize> {
        self.hits
            .iter()
            .flatten()
            .find(|it| (it.frame, it.hit.pixel_id) == (frame, pixel_id))
            .map(|it| it.track)
    }
}

pub struct DecayReader {
    files: [PathBuf; 2],
    coming: VecDeque<Decay>,
    /// The frames of all.
    places: Vec<u64>,
}

impl DecayReader {
    pub fn open(decays: &Path, hits: &Path) -> Result<Self> {
        let coming = read_decays(decays, hits.exists().then_some(hits))?;
        Ok(Self {
            files: [decays.into(), hits.into()],
            places: coming.iter().map(|decay| decay.frame).collect(),
            coming,
        })
    }

    /// Those whose last frame the chunk holds.
    pub fn read(&mut self, chunk: &Chunk, first_frame: u64) -> Result<Vec<Decay>> {
        let frames = first_frame..first_frame + chunk.frame_count() as u64;
        let decays = Vec::from_iter(std::iter::from_fn(|| {
            self.coming.pop_front_if(|decay| *decay.frames.end() < frames.end)
        }));
        for &DecayHit { frame, hit, .. } in decays.iter().flat_map(|decay| decay.hits.iter().flatten()) {
            let is_it = |other: &RawHit| (other.pixel_id, other.time_ns()) == (hit.pixel_id, hit.time_ns());
            ensure!(
                !frames.contains(&frame)
                    || hits_of(chunk.frame((frame - first_frame) as usize).words()).iter().any(is_it),
                "{} has a hit of pixel {} in frame {frame}, and the chunks do not. Is it this sample's truth?",
                self.files[1].display(),
                hit.pixel_id
            );
        }
        Ok(decays)
    }

    pub fn is_beam(&self, frame: u64) -> bool {
        let next = self.places.partition_point(|place| place.saturating_add(CLEAR_FRAMES) < frame);
        self.places.get(next).is_none_or(|&place| place > frame + CLEAR_FRAMES)
    }

    pub fn finish(self) -> Result<()> {
        let Some(decay) = self.coming.front() else { return Ok(()) };
        bail!(
            "{} goes on with frame {}, and the chunks have ended",
            self.files[0].display(),
            decay.frames.end()
        )
    }
}

fn read_decays(path: &Path, hits: Option<&Path>) -> Result<VecDeque<Decay>> {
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
        let (time_ns, particles) = kinematics.unzip();
        let hits = hits.as_mut().map(|rows| read_hits(rows, frame)).transpose()?;
        decays.push_back(Decay { frame, frames, particles, lacks_a_hit: false, time_ns, hits });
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
