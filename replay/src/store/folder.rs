//! The names in an output folder, and its checkpoints, which stay when its recordings are moved away.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::history::History;
use crate::ledger::RunTotals;
use crate::paths::{PARTIAL, is_partial, sync_folder_of};
use crate::unfinished::is_at;

const BOOKS_FOLDER: &str = ".books";

/// A folder that this process alone writes to.
pub(super) struct OutputFolder {
    folder: PathBuf,
    lock: File,
}

/// Which files of a run there have been.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Files {
    /// The index that the next file gets.
    pub next: u32,
    /// The signatures of the files below this index are not in the checkpoints, but only in those files.
    pub unmarked: u32,
}

/// What the checkpoints say of a run: all that its files below `files.next` hold.
#[derive(Serialize, Deserialize)]
pub(super) struct Checkpoint {
    pub files: Files,
    #[serde(rename = "books")]
    pub totals: RunTotals,
    #[serde(default)]
    pub history: History,
}

impl OutputFolder {
    /// Creates the folder if need be.
    pub fn open(folder: &Path) -> Result<Self> {
        let name = folder.display();
        fs::create_dir_all(folder).with_context(|| format!("cannot create the folder {name}"))?;
        sync_folder_of(folder)?;
        tempfile::tempfile_in(folder).with_context(|| format!("cannot write in {name}"))?;
        let lock = File::open(folder).with_context(|| format!("cannot open {name}"))?;
        // Some network file systems cannot lock a folder; they are still fit to write to.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            bail!("another thresher is writing to {name}: give each a folder of its own");
        }
        let folder = Self { folder: folder.into(), lock };
        fs::create_dir_all(folder.books_folder()).with_context(|| format!("cannot write in {name}"))?;
        sync_folder_of(&folder.books_folder())?;
        Ok(folder)
    }

    pub fn ensure_in_place(&self) -> Result<()> {
        ensure!(
            is_at(&self.folder, &self.lock.metadata()?) && self.books_folder().is_dir(),
            "the output folder {}, or its {BOOKS_FOLDER}, has been removed or moved while in use",
            self.folder.display()
        );
        Ok(())
    }

    pub fn books_folder(&self) -> PathBuf {
        self.folder.join(BOOKS_FOLDER)
    }

    pub fn path_of(&self, run: u32, index: u32) -> PathBuf {
        self.folder.join(file_name(run, index))
    }

    /// For each run, the index and path of its recordings, in order.
    pub fn recordings(&self) -> Result<BTreeMap<u32, Vec<(u32, PathBuf)>>> {
        let mut runs = BTreeMap::<u32, Vec<_>>::new();
        for path in list(&self.folder)? {
            if let Some((run, index)) = place_of(&path) {
                runs.entry(run).or_default().push((index, path));
            }
        }
        runs.values_mut().for_each(|files| files.sort());
        Ok(runs)
    }

    pub fn checkpoints(&self) -> Result<BTreeMap<u32, Checkpoint>> {
        checkpoints_in(&self.folder)
    }

    pub fn save(&self, checkpoint: &Checkpoint) -> Result<()> {
        let path = self.books_folder().join(format!("run{:06}.json", checkpoint.totals.run));
        let (draft, json) = (path.with_added_extension(PARTIAL), serde_json::to_vec(checkpoint)?);
        File::create(&draft)
            .and_then(|mut file| file.write_all(&json).and_then(|()| file.sync_data()))
            .and_then(|()| fs::rename(&draft, &path))
            .with_context(|| format!("cannot write {}", path.display()))?;
        sync_folder_of(&path)
    }
}

fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
        .with_context(|| format!("cannot list {}", folder.display()))
}

fn file_name(run: u32, index: u32) -> String {
    format!("run{run:06}-{index:05}.mid")
}

/// The run and index of a file that has one of our names.
pub(super) fn place_of(path: &Path) -> Option<(u32, u32)> {
    let name = if is_partial(path) { path.file_stem() } else { path.file_name() }?.to_str()?;
    let (run, index) = name.strip_prefix("run")?.strip_suffix(".mid")?.split_once('-')?;
    let (run, index) = (run.parse().ok()?, index.parse().ok()?);
    (file_name(run, index) == name && index < u32::MAX).then_some((run, index))
}

/// One that cannot be read is left out: the run's recordings say as much, as far as they are still there.
pub(super) fn checkpoints_in(folder: &Path) -> Result<BTreeMap<u32, Checkpoint>> {
    let (mut runs, totals) = (BTreeMap::new(), folder.join(BOOKS_FOLDER));
    let paths = if totals.is_dir() { list(&totals)? } else { Vec::new() };
    for path in paths.iter().filter(|path| path.extension() == Some("json".as_ref())) {
        let json = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        match serde_json::from_slice::<Checkpoint>(&json) {
            Ok(checkpoint) => drop(runs.insert(checkpoint.totals.run, checkpoint)),
            Err(why) => {
                log::warn!("{} is damaged, so the recordings are asked instead: {why}", path.display())
            }
        }
    }
    Ok(runs)
}
