//! The names in an output folder, and its lock.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::checkpoint::Checkpoint;
use crate::paths::{BOOKS_FOLDER, sync_folder_of};
use crate::unfinished::is_at;

pub(super) const COPY_SUFFIX: &str = "copy";

/// A folder that this process alone writes to.
pub(super) struct OutputFolder {
    pub path: PathBuf,
    lock: File,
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
        let folder = Self { path: folder.into(), lock };
        fs::create_dir_all(folder.books_folder()).with_context(|| format!("cannot write in {name}"))?;
        sync_folder_of(&folder.books_folder())?;
        Ok(folder)
    }

    pub fn ensure_in_place(&self) -> Result<()> {
        ensure!(
            is_at(&self.path, &self.lock.metadata()?) && self.books_folder().is_dir(),
            "the output folder {}, or its {BOOKS_FOLDER}, has been removed or moved while in use",
            self.path.display()
        );
        Ok(())
    }

    pub fn books_folder(&self) -> PathBuf {
        self.path.join(BOOKS_FOLDER)
    }

    pub fn path_of(&self, run: u32, index: u32) -> PathBuf {
        self.path.join(format!("run{run:06}-{index:05}.mid"))
    }

    pub fn save(&self, checkpoint: &Checkpoint) -> Result<()> {
        let (books, run, next) = (self.books_folder(), checkpoint.totals.run, checkpoint.files.next);
        let copy = |next: u32| books.join(format!("run{run:06}-{next:05}.{COPY_SUFFIX}"));
        checkpoint.write(&copy(next))?;
        checkpoint.write(&books.join(format!("run{run:06}.json")))?;
        sync_folder_of(&copy(next))?;
        // One that stays does no harm.
        let _ = next.checked_sub(1).map(|before| fs::remove_file(copy(before)));
        Ok(())
    }
}

/// The run, the index if there is one, and the suffix of a file that has one of our names.
pub(super) fn place_of(path: &Path) -> Option<(u32, Option<u32>, &str)> {
    let (stem, suffix) = path.file_name()?.to_str()?.strip_prefix("run")?.split_once('.')?;
    let Some((run, index)) = stem.split_once('-') else { return Some((stem.parse().ok()?, None, suffix)) };
    let (run, index) = (run.parse().ok()?, index.parse().ok().filter(|&index| index < u32::MAX)?);
    (suffix == "marks" || stem == format!("{run:06}-{index:05}")).then_some((run, Some(index), suffix))
}
