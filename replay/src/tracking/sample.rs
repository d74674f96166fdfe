//! A sample is events with their truth: `PREFIX.chunks` or `PREFIX.hits.csv`, and `PREFIX.truth.csv`.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;
use thresher_kernels::selection::Configuration;
use thresher_layout::{Chunk, FrameId};

use super::Detector;
use super::simulate::Event;
use super::truth::{self, Particle};
use crate::import::{Import, Input, is_table};
use crate::input::Walk;
use crate::output::Output;
use crate::paths::Existing;
use crate::raw_dump::Dump;

const CHUNKS: &str = "chunks";
const HITS: &str = "hits.csv";
const TRUTH: &str = "truth.csv";

pub fn write(
    detector: Detector,
    events: impl Iterator<Item = Event>,
    prefix: &Path,
    chunk_bytes: usize,
    with_truth: bool,
    existing: Existing,
) -> Result<()> {
    let create = |suffix| Output::create(&prefix.with_added_extension(suffix), existing);
    let mut dump = Dump::new(create(CHUNKS)?, detector.description().shape, chunk_bytes);
    let mut truth = with_truth.then(|| create(TRUTH)).transpose()?;
    truth.iter_mut().try_for_each(|file| truth::write_header(detector, file))?;
    for event in events {
        let frame = dump.push(&event.groups())?;
        truth.iter_mut().try_for_each(|file| truth::write(detector, frame, &event.particles, file))?;
    }
    truth.map(Output::finish).transpose()?;
    dump.finish()
}

pub struct Sample {
    detector: Detector,
    /// The events, and their truth.
    pub files: [PathBuf; 2],
}

impl Sample {
    /// `name` is the prefix, the name of either file, or a folder with `hits.csv` and `truth.csv`.
    pub fn find(name: &Path, detector: Detector) -> Result<Self> {
        let text = name.to_string_lossy();
        let unpacked = text.strip_suffix(".gz").unwrap_or(&text);
        let stem = [CHUNKS, HITS, TRUTH].into_iter().find_map(|suffix| unpacked.strip_suffix(suffix));
        let is_folder = name.is_dir() && !name.with_added_extension(CHUNKS).exists();
        let stem = stem.map_or_else(|| format!("{text}{}", if is_folder { "/" } else { "." }), String::from);
        let existing = |suffixes: &[&str]| {
            let names = suffixes
                .iter()
                .flat_map(|suffix| ["", ".gz"].map(|packed| format!("{stem}{suffix}{packed}")));
            let mut found = Vec::from_iter(names.map(PathBuf::from).filter(|path| path.is_file()));
            found.sort_by_key(|path| path != name);
            found.into_iter().next()
        };
        let events = existing(&[CHUNKS, HITS])
            .with_context(|| format!("there is no {stem}{CHUNKS}, and no {stem}{HITS}"))?;
        let truth = existing(&[TRUTH])
            .with_context(|| format!("there is no {stem}{TRUTH}: make one with `simulate --truth`"))?;
        Ok(Self { detector, files: [events, truth] })
    }

    /// Shows each chunk with its first frame, and the particles of each of its frames.
    pub fn each_chunk(
        &self,
        chunk_bytes: usize,
        mut visit: impl FnMut(&Chunk, FrameId, &[Vec<Particle>]) -> Result<()>,
    ) -> Result<()> {
        let [events, truth_file] = &self.files;
        let mut truth = truth::read(truth_file, self.detector)?;
        let folder = is_table(events).then(|| self.imported(chunk_bytes)).transpose()?;
        let input = folder.as_ref().map_or(&**events, TempDir::path);
        let misfit = || format!("{} is not the truth of {}", truth_file.display(), events.display());
        let _ = Walk::open(input, chunk_bytes, self.detector.description().shape)?.each_chunk(
            |chunk, first, _| {
                visit(&chunk, first, &take_particles(&mut truth, &chunk, first).with_context(misfit)?)?;
                Ok(ControlFlow::Continue(()))
            },
        )?;
        if let Some(FrameId { run, frame }) = truth.into_keys().next() {
            bail!("{}: only it has frame {frame} of run {run}", misfit());
        }
        Ok(())
    }

    fn imported(&self, chunk_bytes: usize) -> Result<TempDir> {
        let (table, folder) =
            (&self.files[0], TempDir::new().context("cannot make a temporary folder: set TMPDIR")?);
        let out = folder.path().join("hits.mid");
        let job = Import::new(Input::File(table), Some(&out), chunk_bytes);
        let description = self.detector.description();
        let configuration = Configuration::of(description, &(description.preset)(description.presets[0]));
        super::import::import(&job, &configuration, None, job.table(|text, _| text)?)?;
        Ok(folder)
    }
}

fn take_particles(
    truth: &mut BTreeMap<FrameId, Vec<Particle>>,
    chunk: &Chunk,
    first: FrameId,
) -> Result<Vec<Vec<Particle>>> {
    let mut all = Vec::new();
    for (number, frame) in (first.frame..).zip(chunk.frames()) {
        let particles = truth.remove(&FrameId { frame: number, ..first }).unwrap_or_default();
        for hit in particles.iter().flat_map(|particle| &particle.hits) {
            let (layer, place) = (hit.layer(), hit.place());
            let hits = frame.group(layer).len() / chunk.shape().item_words();
            ensure!(
                place < hits,
                "layer {layer} of frame {number} has no hit {place} (hits count from 0 in each layer)"
            );
        }
        all.push(particles);
    }
    Ok(all)
}
