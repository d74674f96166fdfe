//! Plays the files of a folder as they arrive. They make one run, and each is one job of the feeder.

use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use thresher_kernels::selection::Configuration;
use thresher_layout::Label;
use thresher_layout::ring::SlotContent;
use thresher_replay::import::{Import, is_table};
use thresher_replay::input::{self, Filled, Options, Source, Stream};
use xxhash_rust::xxh3::xxh3_64;

use super::folder::{Folder, Step};
use crate::feeder::{Fed, Feeder, end_run};
use crate::ring::Ring;
use crate::selection::Tables;
use crate::selections;
use crate::stop::POLL;

pub(super) struct Watcher<'a> {
    pub folder: &'a Path,
    /// Its identity and runs are set for each file.
    pub feeder: Feeder<'a>,
    /// The ring's, by which tables are imported.
    pub selection: Option<Configuration>,
    pub chunk_bytes: usize,
    pub run: Option<u32>,
    pub duration: Option<Duration>,
}

impl Watcher<'_> {
    /// Also returns whether any file was refused or damaged.
    pub fn feed(mut self, ring: &mut Ring) -> Result<(Fed, bool)> {
        let (mut folder, started, stop) = (Folder::open(self.folder)?, Instant::now(), self.feeder.stop);
        let (mut all, mut has_faults, duration) = (Fed::default(), false, self.duration);
        if let Some(run) = self.run.filter(|&run| run != folder.next.run) {
            begin_run(&mut folder, ring, run)?;
        }
        log::info!("watching {}", self.folder.display());
        let is_over =
            || stop.is_requested() || duration.is_some_and(|duration| started.elapsed() >= duration);
        while !is_over() {
            for name in folder.finished()?.into_iter().take_while(|_| !is_over()) {
                match self.open(&self.folder.join(&name), ring) {
                    Ok((mut stream, _imported)) => {
                        let fed = self.play(name, &mut stream, &mut folder, ring)?;
                        (all.chunks, all.frames) = (all.chunks + fed.chunks, all.frames + fed.frames);
                        (all.bytes, all.pending) = (all.bytes + fed.bytes, fed.pending);
                        has_faults |= stream.input_faults().faults > 0;
                    }
                    Err(error) => {
                        log::error!("{name:?} is passed over until it changes: {error:#}");
                        folder.pass_over(&name);
                        has_faults = true;
                    }
                }
            }
            sleep(POLL);
        }
        (all.whole, all.seconds) = (!folder.is_amid_a_file(), started.elapsed().as_secs_f64());
        if all.whole && folder.next.sequence > 0 {
            let run = folder.next.run.wrapping_add(1);
            begin_run(&mut folder, ring, run)?;
        }
        Ok((all, has_faults))
    }

    /// A table lasts as long as the folder that is returned.
    fn open(&self, path: &Path, ring: &Ring) -> Result<(Stream, Option<TempDir>)> {
        let (slot_bytes, mut imported) = (ring.size().chunk_bytes, None);
        if let Some(selection) = self.selection.as_ref().filter(|_| is_table(path)) {
            let folder =
                imported.insert(TempDir::new().context("cannot make a temporary folder: set TMPDIR")?);
            let out = folder.path().join("table.mid");
            selections::of(selection).import(
                &Import::new(path, &out, slot_bytes),
                selection,
                &Tables::default(),
            )?;
        }
        let files = input::survey(&[imported.as_ref().map_or(path, TempDir::path).into()])?;
        let stream = Stream::new(files, Options::new(self.chunk_bytes), ring.chunk_shape())?;
        let largest = stream.largest_chunk();
        ensure!(
            largest <= slot_bytes,
            "its chunks have {largest} bytes, and a slot {slot_bytes}: raise the node's --chunk-bytes"
        );
        Ok((stream, imported))
    }

    fn play(
        &mut self,
        name: String,
        stream: &mut Stream,
        folder: &mut Folder,
        ring: &mut Ring,
    ) -> Result<Fed> {
        if let Some(&own) = stream.runs().first().filter(|&&own| self.run.is_none() && own > folder.next.run)
        {
            begin_run(folder, ring, own)?;
        }
        let first = folder.next;
        folder.note(Step::Began(name.clone()), first)?;
        self.feeder.identity = xxh3_64(format!("{name} {first:?}").as_bytes());
        self.feeder.runs = Vec::from_iter((first.sequence == 0).then_some(first.run));
        let fed = self.feeder.feed(ring, &mut Continued { stream, next: first, shift: 0 })?;
        if fed.whole && fed.pending == 0 {
            log::info!("played {name:?} in run {}", first.run);
            folder.note(Step::Played(name), fed.next.unwrap_or(first))?;
        }
        Ok(fed)
    }
}

/// Ends the run that is open, if any. One that has been left amid a file stays incomplete.
fn begin_run(folder: &mut Folder, ring: &mut Ring, run: u32) -> Result<()> {
    let is_open = folder.next.sequence > 0 && !folder.is_amid_a_file();
    ensure!(
        !is_open || end_run(ring, folder.next),
        "run {} cannot be ended, as the ring is full",
        folder.next.run
    );
    folder.note(Step::NewRun, Label { run, ..Label::default() })
}

/// A file's chunks, as the next of a run. Its frames keep their numbers, unless the run has already used those.
struct Continued<'a> {
    stream: &'a mut Stream,
    next: Label,
    shift: u64,
}

impl Source for Continued<'_> {
    fn fill(&mut self, slots: &mut [&mut [u8]]) -> Result<Vec<Filled>> {
        let mut batch = self.stream.fill(slots)?;
        for Filled { descriptor, frames, .. } in &mut batch {
            if matches!(descriptor.holds, SlotContent::Chunk { .. }) {
                self.shift =
                    self.shift.max(self.next.first_frame.saturating_sub(descriptor.label.first_frame));
                self.next.first_frame = descriptor.label.first_frame.saturating_add(self.shift);
            }
            descriptor.label = self.next;
            self.next.sequence = descriptor.next_sequence();
            self.next.first_frame = self.next.first_frame.saturating_add(*frames);
        }
        Ok(batch)
    }

    fn is_sparse(&self) -> bool {
        self.stream.is_sparse()
    }
}
