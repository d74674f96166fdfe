//! A sample: `PREFIX.chunks` and, if it has truth, `PREFIX.hits.csv` and `PREFIX.particles.csv`.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use thresher_layout::{Chunk, ChunkShape, FrameId};

use super::truth::{Truth, TruthReader};
use crate::input::{InputFile, Walk};
use crate::mu3e::sample::{files_of, prefix_of};

pub struct Sample {
    pub files: [PathBuf; 3],
    chunks: Walk,
    truth: Option<TruthReader>,
}

impl Sample {
    /// Takes the prefix, or the name of any of the three files.
    pub fn open(name: &Path, chunk_bytes: usize) -> Result<Self> {
        let files = files_of(prefix_of(name)).map(or_compressed);
        let [chunks, hits, particles] = &files;
        let walk = Walk::open(chunks, chunk_bytes, ChunkShape::POINTS)?;
        let truth = match [hits.exists(), particles.exists()] {
            [true, true] => Some(TruthReader::open(hits, particles)?),
            [false, false] => {
                log::info!("{} has no truth, so all its frames count as beam", chunks.display());
                None
            }
            _ => bail!(
                "truth is a pair of files, and one of {} and {} is missing",
                hits.display(),
                particles.display()
            ),
        };
        Ok(Self { files, chunks: walk, truth })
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

    /// Shows each chunk with its first frame, its frames' truth if there is any, and the bytes done.
    pub(crate) fn each_chunk(mut self, mut visit: impl FnMut(&Chunk, FrameId, &[Truth], u64)) -> Result<()> {
        let _ = self.chunks.each_chunk(|chunk, first, bytes| {
            let truths = self.truth.as_mut().map(|reader| {
                let frames = chunk.frames().zip(first.frame..);
                frames.map(|(frame, number)| reader.read(number, frame.points())).collect::<Result<Vec<_>>>()
            });
            visit(&chunk, first, &truths.transpose()?.unwrap_or_default(), bytes);
            Ok(ControlFlow::Continue(()))
        })?;
        self.truth.map_or(Ok(()), TruthReader::finish)
    }
}

pub(super) fn or_compressed(path: PathBuf) -> PathBuf {
    Some(path.with_added_extension("gz")).filter(|packed| packed.exists() && !path.exists()).unwrap_or(path)
}
