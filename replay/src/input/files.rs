//! Finds the input files and tells raw dumps from recordings, before any data is read.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use thresher_layout::{Chunk, ChunkShape};
use xxhash_rust::xxh3::xxh3_64_with_seed;
use zerocopy::IntoBytes;

use crate::kind::{Kind, RAW_SUFFIX, RECORDING_SUFFIXES};
use crate::recording::{Header, Reader};

#[derive(Clone, Debug)]
pub struct InputFile {
    pub path: PathBuf,
    pub bytes: u64,
    pub is_recording: bool,
    /// That of a recording, unless it is damaged. Of recordings joined with `cat`, the first.
    pub header: Option<Header>,
}

impl InputFile {
    /// The settings that its chunks were judged with.
    pub fn settings(&self) -> Option<&serde_json::Value> {
        self.header.as_ref()?.settings.as_ref()
    }

    /// Whether it is a raw dump that begins with a chunk of this size and shape, which has frames and holds nothing
    /// else. A chunk may be sound in another shape too, but then leaves some of its words unexplained.
    pub fn begins_with_chunk_of(&self, shape: ChunkShape, chunk_bytes: usize) -> bool {
        let mut words = vec![0_u32; chunk_bytes / size_of::<u32>()];
        let is_read = !self.is_recording
            && self.path.is_file()
            && File::open(&self.path).and_then(|file| file.read_exact_at(words.as_mut_bytes(), 0)).is_ok();
        Chunk::parse(words.as_bytes(), shape).is_ok_and(|chunk| {
            let unused = &words[chunk.words().len()..words.len() - chunk.starts().len() - 1];
            is_read && !chunk.words().is_empty() && unused.iter().all(|&word| word == 0)
        })
    }

    /// A hash of its size and of evenly spread samples, both ends among them.
    pub fn fingerprint(&self) -> Result<u64> {
        const STEPS: u64 = 16;
        let mut sample = vec![0; self.bytes.min(4096) as usize];
        let span = self.bytes - sample.len() as u64;
        let hash = File::open(&self.path).and_then(|file| {
            (0..=STEPS).try_fold(self.bytes, |hash, step| {
                file.read_exact_at(&mut sample, span * step / STEPS)?;
                Ok(xxh3_64_with_seed(&sample, hash))
            })
        });
        hash.with_context(|| format!("cannot read {}", self.path.display()))
    }
}

/// The files named, with each folder replaced by its recordings and raw dumps in order of name.
pub fn list(inputs: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for input in inputs {
        if !input.is_dir() {
            paths.push(input.clone());
            continue;
        }
        let mut found = list_folder(input)?;
        if found.is_empty() {
            log::warn!("{} holds no .mid, .mid.lz4, .mid.gz or {RAW_SUFFIX} file", input.display());
        }
        paths.append(&mut found);
    }
    Ok(paths)
}

pub(crate) fn list_folder(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>, _>>())
        .with_context(|| format!("cannot list {}", folder.display()))?;
    found.sort();
    found.retain(|path| is_input(path));
    Ok(found)
}

pub fn survey(inputs: &[PathBuf]) -> Result<Vec<InputFile>> {
    let mut files = Vec::<InputFile>::new();
    for path in list(inputs)? {
        files.push(examine(path, files.last().and_then(|file| file.header.as_ref()))?);
    }
    Ok(files)
}

pub fn total_bytes(files: &[InputFile]) -> u64 {
    files.iter().map(|file| file.bytes).sum()
}

fn examine(path: PathBuf, before: Option<&Header>) -> Result<InputFile> {
    let cannot_read = || format!("cannot read {}", path.display());
    let metadata = fs::metadata(&path).with_context(cannot_read)?;
    ensure!(metadata.is_file(), "{} is not a regular file: save the data to one first", path.display());
    let name = path.display();
    let is_recording = match Kind::of(&path).with_context(cannot_read)? {
        Kind::RawDump => false,
        Kind::Recording => true,
        Kind::Table => bail!("{name} is a text table, and not a recording: make one with `thresher import`"),
        Kind::Root => bail!("{name} is a ROOT file, and not a recording: make one with `thresher import`"),
        Kind::Caen(format) => bail!("{name} is a file of {format}: make a recording with `thresher import`"),
        Kind::Unread(what) => bail!("{name} is {what}"),
    };
    let header = if is_recording {
        Reader::open(&path)?.header().map(|header| header.clone().sharing_tables_with(before))
    } else {
        None
    };
    Ok(InputFile { path, bytes: metadata.len(), is_recording, header })
}

/// Of a file in a folder. One that looks like an input and is not taken is named.
fn is_input(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    // macOS leaves such a file beside each one that it copies.
    if name.starts_with("._") {
        return false;
    }
    let mut suffixes = RECORDING_SUFFIXES.into_iter().chain([RAW_SUFFIX]);
    let is_taken = suffixes.clone().any(|suffix| name.ends_with(suffix));
    if !is_taken && !name.starts_with('.') && suffixes.any(|suffix| name.contains(suffix)) {
        log::warn!("{} is left out for its suffix: name it by itself to have it read", path.display());
    }
    is_taken
}
