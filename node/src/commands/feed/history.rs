//! What has been played from a watched folder: a log in the folder, with a line of JSON for each step.
//!
//! A chunk is noted before it is published, so its label is never given to other data. It is *pending* until its
//! release is noted. Data are known by their *keys*, which are hashes: one for a raw chunk, and else one for each frame.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use rangemap::RangeSet;
use serde::{Deserialize, Serialize};

use super::folder::Stamp;

/// A run, and a sequence number in it.
pub(super) type ChunkId = (u32, u64);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Entry {
    /// The chunks that follow are from this file.
    Reading(String),
    Sent(Sent),
    Released(Vec<ChunkId>),
    Keys(Vec<u64>),
    /// With a stamp, there is nothing more in it until it changes.
    Read(String, Option<Stamp>),
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Sent {
    pub id: ChunkId,
    /// More than one if it stands for lost ones.
    pub chunks: u64,
    pub frames: Range<u64>,
    pub last: bool,
    pub keys: Vec<u64>,
}

#[derive(Default)]
pub(super) struct Run {
    pub next_sequence: u64,
    pub frames: RangeSet<u64>,
}

impl Run {
    pub fn next_frame(&self) -> u64 {
        self.frames.last().map_or(0, |frames| frames.end)
    }

    fn extend(&mut self, sequence: u64, frames: Range<u64>) {
        self.next_sequence = self.next_sequence.max(sequence);
        self.frames.extend((!frames.is_empty()).then_some(frames));
    }
}

#[derive(Default)]
pub(super) struct Played {
    pub keys: HashSet<u64>,
    pub pending: BTreeMap<ChunkId, Sent>,
    pub runs: HashMap<u32, Run>,
    pub open_run: Option<u32>,
    pub next_run: u32,
    pub reading: Option<String>,
    pub stamps: HashMap<String, Stamp>,
    /// The files that version 0.1 has played, and the frame numbers that it gave them. It noted no keys.
    pub by_name: HashMap<String, Range<u64>>,
}

/// A line of version 0.1: a step, and the label of the next chunk.
#[derive(Deserialize)]
struct OldEntry {
    step: OldStep,
    run: u32,
    sequence: u64,
    frame: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum OldStep {
    Began(String),
    Played(String),
    NewRun,
}

pub(super) struct History {
    path: PathBuf,
    log: File,
    pub played: Played,
}

impl History {
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(".fed");
        let log = File::options().read(true).append(true).create(true).open(&path);
        let mut log = log.with_context(|| format!("cannot note what is played in {}", path.display()))?;
        log.try_lock().map_err(|_| anyhow!("another feed is watching {}", folder.display()))?;
        let mut played = Played::default();
        for line in BufReader::new(&log).split(b'\n') {
            // A crash may have cut a line short. Its step is then taken again.
            let line = line?;
            match serde_json::from_slice(&line) {
                Ok(entry) => played.take(entry),
                Err(_) => serde_json::from_slice(&line).into_iter().for_each(|old| played.take_old(old)),
            }
        }
        log.write_all(b"\n")?;
        let gone = Vec::from_iter(played.by_name.keys().filter(|name| !folder.join(name).exists()).cloned());
        let mut history = Self { path, log, played };
        gone.into_iter().try_for_each(|name| history.note(Entry::Read(name, None)))?;
        Ok(history)
    }

    /// What a power cut loses of a file's chunks is sent again as it was, so they need no sync of their own.
    pub fn note(&mut self, entry: Entry) -> Result<()> {
        let must_last =
            matches!(entry, Entry::Reading(_) | Entry::Released(_) | Entry::Sent(Sent { last: true, .. }));
        (self.log.write_all((serde_json::to_string(&entry)? + "\n").as_bytes()))
            .and_then(|()| if must_last { self.log.sync_data() } else { Ok(()) })
            .with_context(|| format!("cannot write {}", self.path.display()))?;
        self.played.take(entry);
        Ok(())
    }
}

impl Played {
    fn take(&mut self, entry: Entry) {
        match entry {
            Entry::Reading(name) => self.reading = Some(name),
            Entry::Sent(sent) => {
                let (run, sequence) = sent.id;
                self.runs.entry(run).or_default().extend(sequence + sent.chunks, sent.frames.clone());
                (self.open_run, self.next_run) = ((!sent.last).then_some(run), run.wrapping_add(1));
                self.keys.extend(&sent.keys);
                self.pending.insert(sent.id, sent);
            }
            Entry::Released(ids) => ids.iter().for_each(|id| drop(self.pending.remove(id))),
            Entry::Keys(keys) => self.keys.extend(keys),
            Entry::Read(name, stamp) => {
                self.reading.take_if(|reading| *reading == name);
                self.by_name.remove(&name);
                self.stamps.extend(stamp.map(|stamp| (name, stamp)));
            }
        }
    }

    fn take_old(&mut self, OldEntry { step, run, sequence, frame }: OldEntry) {
        let before = self.runs.get(&run).map_or(0, Run::next_frame);
        match step {
            OldStep::Began(name) => self.reading = Some(name),
            OldStep::Played(name) => (self.reading, _) = (None, self.by_name.insert(name, before..frame)),
            OldStep::NewRun => {
                // An empty chunk has ended the run before.
                self.open_run.take().inspect(|&ended| self.runs.entry(ended).or_default().next_sequence += 1);
                self.next_run = run;
                return;
            }
        }
        self.runs.entry(run).or_default().extend(sequence, 0..frame);
        (self.open_run, self.next_run) = (Some(run), run.wrapping_add(1));
    }
}
