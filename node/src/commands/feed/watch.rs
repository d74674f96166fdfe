//! Plays the data of a folder as they arrive, each once, whatever files they come in.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;
use thresher_kernels::selection::Configuration;
use thresher_layout::ChunkShape;
use thresher_replay::import::{Import, Input, is_table};
use thresher_replay::input::{self, Options, Source, Stream};
use zerocopy::IntoBytes;

use super::folder::{Folder, Stamp, name_of, stamp_of};
use super::history::Entry;
use super::reading::Reading;
use super::sender::Sender;
use crate::feeder::Fed;
use crate::problem::counted;
use crate::selection::Tables;
use crate::selections;
use crate::stop::POLL;

/// Listing a large folder takes no more than one part in so many of the time.
const LISTING_SHARE: u32 = 20;

pub(super) struct Watcher<'a> {
    pub sender: Sender<'a>,
    /// The ring's, by which tables are imported.
    pub selection: Option<Configuration>,
    pub shape: ChunkShape,
    pub chunk_bytes: usize,
    pub slot_bytes: usize,
    /// The files that are refused, damaged or incomplete as they stand.
    pub faulty: HashMap<PathBuf, Stamp>,
}

impl Watcher<'_> {
    /// Also returns whether any file has been left with a fault.
    pub fn feed(mut self, path: &Path, duration: Option<Duration>) -> Result<(Fed, bool)> {
        let (mut folder, started, stop) = (Folder::new(path)?, Instant::now(), self.sender.feeder.stop);
        let is_over =
            || stop.is_requested() || duration.is_some_and(|duration| started.elapsed() >= duration);
        log::info!("watching {}", path.display());
        let (mut next_look, mut is_whole) = (started, true);
        while is_whole && !is_over() {
            let (played, now) = (&self.sender.history.played, Instant::now());
            if now >= next_look {
                let mut due = folder.look(|file, stamp| {
                    [played.stamps.get(&name_of(file)), self.faulty.get(file)].contains(&Some(&stamp))
                })?;
                next_look = now + LISTING_SHARE * now.elapsed();
                // What has been begun comes first.
                due.sort_by_cached_key(|(file, _)| {
                    (!played.by_name.contains_key(&name_of(file)), played.reading != Some(name_of(file)))
                });
                is_whole = self.play_all(due.into_iter().take_while(|_| !is_over()))?;
            }
            sleep(POLL);
        }
        self.sender.feeder.is_closing = true;
        is_whole = is_whole && self.play_all(folder.unterminated())?;
        // The rest of a file that was interrupted belongs to the same run.
        is_whole = is_whole && !(self.sender.history.played.reading.is_some() && folder.has_waiting());
        is_whole &= if is_whole { self.sender.end_run() } else { self.sender.await_release() }?;
        self.faulty.keys().for_each(|file| log::error!("{} could not be played whole, once", file.display()));
        let fed = Fed { whole: is_whole, seconds: started.elapsed().as_secs_f64(), ..self.sender.fed };
        Ok((fed, !self.faulty.is_empty()))
    }

    /// Returns false if the feed had to stop first.
    fn play_all(&mut self, files: impl IntoIterator<Item = (PathBuf, Stamp)>) -> Result<bool> {
        // While the earlier ones were played, a file may have changed or gone.
        for (path, stamp) in files.into_iter().filter(|(path, stamp)| stamp_of(path) == Some(*stamp)) {
            let (name, frames) = (name_of(&path), self.sender.fed.frames);
            let Some(verdict) = self.play(&path, &name)? else { return Ok(false) };
            if !self.sender.await_release()? {
                return Ok(false);
            }
            self.sender.history.note(Entry::Read(name.clone(), verdict.is_ok().then_some(stamp)))?;
            self.faulty.remove(&path);
            match verdict {
                Ok(()) => {
                    log::info!("played {name:?}: {}", counted(self.sender.fed.frames - frames, "new frame"))
                }
                Err(_) if stamp_of(&path) != Some(stamp) => {}
                Err(why) => {
                    log::warn!("{name:?} is passed over until it changes: {why:#}");
                    self.faulty.insert(path, stamp);
                }
            }
        }
        Ok(true)
    }

    /// The inner result is the file's own. There is none if the feed had to stop first.
    fn play(&mut self, path: &Path, name: &str) -> Result<Option<Result<()>>> {
        let (mut stream, imported, spare_bytes) = match self.open(path) {
            Ok(opened) => opened,
            Err(why) => return Ok(Some(Err(why))),
        };
        let (stop, is_closing) = (self.sender.feeder.stop, self.sender.feeder.is_closing);
        let mut reading =
            Reading::new(&mut self.sender, name, self.shape, !stream.is_sparse(), stream.runs() != [0]);
        let mut slot = vec![0_u32; self.slot_bytes / size_of::<u32>()];
        let read = loop {
            match stream.fill(&mut [slot.as_mut_bytes()]).map(|mut filled| filled.pop()) {
                Ok(Some(_)) if stop.is_requested() && !is_closing => return Ok(None),
                Ok(Some(filled)) if !reading.take(filled.descriptor, slot.as_bytes())? => return Ok(None),
                Ok(Some(_)) => {}
                ended => break ended,
            }
        };
        let changed_frame = reading.changed_frame;
        if let Some(place) = reading.last_place.filter(|_| imported.is_some()) {
            self.sender.history.note(Entry::Keys(vec![place]))?;
        }
        Ok(Some(read.and_then(|_| {
            ensure!(spare_bytes == 0, "it ends {spare_bytes} bytes into a chunk: is --chunk-bytes right?");
            ensure!(stream.input_faults().faults == 0, "it is damaged, or not yet complete");
            changed_frame.map_or(Ok(()), |frame| {
                bail!("frame {frame} has changed since it was played, and is stored twice")
            })
        })))
    }

    /// A table lasts as long as the folder that is returned. Of a raw dump, the bytes past its last whole chunk are
    /// left out and counted.
    fn open(&self, path: &Path) -> Result<(Stream, Option<TempDir>, u64)> {
        let (slot_bytes, mut imported) = (self.slot_bytes, None);
        if let Some(selection) = self.selection.as_ref().filter(|_| is_table(path)) {
            let folder =
                imported.insert(TempDir::new().context("cannot make a temporary folder: set TMPDIR")?);
            let out = folder.path().join("table.mid");
            selections::of(selection).import(
                &Import::new(Input::File(path), Some(&out), slot_bytes),
                selection,
                &Tables::default(),
            )?;
        }
        let (mut files, mut spare_bytes) =
            (input::survey(&[imported.as_ref().map_or(path, TempDir::path).into()])?, 0);
        for file in files.iter_mut().filter(|file| !file.is_recording) {
            spare_bytes = file.bytes % self.chunk_bytes as u64;
            file.bytes -= spare_bytes;
            ensure!(file.bytes > 0, "it has less than a chunk: is --chunk-bytes right?");
        }
        let stream = Stream::new(files, Options::new(self.chunk_bytes), self.shape)?;
        let largest = stream.largest_chunk();
        ensure!(
            largest <= slot_bytes,
            "its chunks have {largest} bytes, and a slot {slot_bytes}: raise the node's --chunk-bytes"
        );
        self.sender.ensure_free(stream.runs().into_iter().filter(|&run| run != 0))?;
        Ok((stream, imported, spare_bytes))
    }
}
