//! A sample: `PREFIX.chunks` and, if it has truth, the two files of that.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use thresher_layout::{Chunk, ChunkShape, FrameId};

use super::decays::{Decay, DecayReader};
use super::truth::{Truth, TruthReader};
use crate::input::{InputFile, Walk};
use crate::mu3e::sample::{files_of, prefix_of, raw_files_of};

pub struct Sample {
    /// The chunks, the two files of their truth, and any table of sensors.
    pub files: Vec<PathBuf>,
    chunks: Walk,
    truth: Option<TruthSource>,
}

enum TruthSource {
    Points(Box<TruthReader>),
    Raw(DecayReader),
}

/// A chunk, with what the truth says of it.
pub struct TrueChunk<'a> {
    pub chunk: &'a Chunk<'a>,
    pub first: FrameId,
    /// Those whose last frame it holds.
    pub decays: Vec<Decay>,
    /// For each frame.
    pub is_beam: Vec<bool>,
    /// For each frame of points with truth, which lists every particle.
    pub truths: Vec<Truth>,
}

impl Sample {
    /// Takes the prefix, or the name of any of its files.
    pub fn open(name: &Path, shape: ChunkShape, chunk_bytes: usize) -> Result<Self> {
        let (prefix, is_raw) = (prefix_of(name), shape != ChunkShape::POINTS);
        let files = if is_raw { raw_files_of(prefix).to_vec() } else { files_of(prefix).to_vec() };
        let files = Vec::from_iter(files.into_iter().map(or_compressed));
        let (chunks, first, second) = (Walk::open(&files[0], chunk_bytes, shape)?, &files[1], &files[2]);
        let truth = match [first.exists(), second.exists()] {
            [true, _] if is_raw => Some(TruthSource::Raw(DecayReader::open(first, second)?)),
            [true, true] => Some(TruthSource::Points(Box::new(TruthReader::open(first, second)?))),
            [false, false] => {
                log::info!("{} has no truth, so all its frames count as beam", files[0].display());
                None
            }
            [has_first, _] => {
                let (there, missing) = if has_first { (first, second) } else { (second, first) };
                bail!("{} is of no use without {}, which is missing", there.display(), missing.display())
            }
        };
        Ok(Self { files, chunks, truth })
    }

    /// Where a sample of raw hits has its table of sensors, if it has one.
    pub fn sensors_of(name: &Path) -> PathBuf {
        let [.., sensors] = raw_files_of(prefix_of(name));
        or_compressed(sensors)
    }

    pub fn has_truth(&self) -> bool {
        self.truth.is_some()
    }

    pub fn chunk_files(&self) -> &[InputFile] {
        self.chunks.stream.files()
    }

    pub fn bytes(&self) -> u64 {
        self.chunks.stream.progress().1
    }

    /// Shows each chunk, with the bytes done.
    pub(crate) fn each_chunk(mut self, mut visit: impl FnMut(&TrueChunk, u64)) -> Result<()> {
        let _ = self.chunks.each_chunk(|chunk, first, bytes| {
            let numbers = first.frame..first.frame + chunk.frame_count() as u64;
            let (decays, is_beam, truths) = match &mut self.truth {
                None => (Vec::new(), vec![true; chunk.frame_count()], Vec::new()),
                Some(TruthSource::Raw(reader)) => (
                    reader.read(&chunk, first.frame)?,
                    numbers.map(|frame| reader.is_beam(frame)).collect(),
                    Vec::new(),
                ),
                Some(TruthSource::Points(reader)) => {
                    let truths = numbers
                        .clone()
                        .zip(chunk.frames())
                        .map(|(number, frame)| reader.read(number, frame.points()));
                    let truths = truths.collect::<Result<Vec<_>>>()?;
                    let decays = Vec::from_iter(
                        numbers.zip(&truths).map(|(frame, truth)| Decay::of_points(frame, truth)),
                    );
                    let is_beam = decays.iter().map(Option::is_none).collect();
                    (decays.into_iter().flatten().collect(), is_beam, truths)
                }
            };
            visit(&TrueChunk { chunk: &chunk, first, decays, is_beam, truths }, bytes);
            Ok(ControlFlow::Continue(()))
        })?;
        match self.truth {
            Some(TruthSource::Points(reader)) => reader.finish(),
            Some(TruthSource::Raw(reader)) => reader.finish(),
            None => Ok(()),
        }
    }
}

fn or_compressed(path: PathBuf) -> PathBuf {
    Some(path.with_added_extension("gz")).filter(|packed| packed.exists() && !path.exists()).unwrap_or(path)
}
