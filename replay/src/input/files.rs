//! Finds the input files and tells raw dumps from recordings, before any data is read.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::recording::{Header, Reader};

const RECORDING_SUFFIXES: [&str; 3] = [".mid", ".mid.lz4", ".mid.partial"];
const RAW_SUFFIX: &str = ".chunks";

#[derive(Clone, Debug)]
pub struct InputFile {
    pub path: PathBuf,
    pub bytes: u64,
    pub is_recording: bool,
    /// That of a recording, unless it is damaged.
    pub header: Option<Header>,
}

impl InputFile {
    /// The settings that its chunks were judged with.
    pub fn settings(&self) -> Option<&serde_json::Value> {
        self.header.as_ref()?.settings.as_ref()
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
        let mut found = fs::read_dir(input)
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>, _>>())
            .with_context(|| format!("cannot list {}", input.display()))?;
        found.retain(|path| ends_with(path, &RECORDING_SUFFIXES) || ends_with(path, &[RAW_SUFFIX]));
        if found.is_empty() {
            log::warn!("{} holds no .mid, .mid.lz4 or {RAW_SUFFIX} file", input.display());
        }
        found.sort();
        paths.append(&mut found);
    }
    Ok(paths)
}

pub fn survey(inputs: &[PathBuf]) -> Result<Vec<InputFile>> {
    list(inputs)?.into_iter().map(examine).collect()
}

pub fn total_bytes(files: &[InputFile]) -> u64 {
    files.iter().map(|file| file.bytes).sum()
}

fn examine(path: PathBuf) -> Result<InputFile> {
    let cannot_read = || format!("cannot read {}", path.display());
    let metadata = fs::metadata(&path).with_context(cannot_read)?;
    ensure!(metadata.is_file(), "{} is not a regular file: save the data to one first", path.display());
    let mut start = Vec::new();
    File::open(&path).and_then(|file| file.take(4).read_to_end(&mut start)).with_context(cannot_read)?;
    let is_recording = Reader::recognises(&start) || ends_with(&path, &RECORDING_SUFFIXES);
    let header = if is_recording { Reader::open(&path)?.header().cloned() } else { None };
    Ok(InputFile { path, bytes: metadata.len(), is_recording, header })
}

fn ends_with(path: &Path, suffixes: &[&str]) -> bool {
    suffixes.iter().any(|suffix| path.as_os_str().as_encoded_bytes().ends_with(suffix.as_bytes()))
}
