//! The `.partial` name of a command's output, while the command is writing it.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, bail};

use crate::paths::{BOOKS_FOLDER, Existing, PARTIAL, folder_of};

static DRAFTS: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

pub(crate) struct Draft(pub PathBuf);

impl Draft {
    /// The file is locked for as long as it is open. One that a dead process has left is replaced.
    pub fn create(finished: &Path, existing: Existing) -> Result<(Self, File)> {
        let (path, mut drafts) = (finished.with_added_extension(PARTIAL), DRAFTS.lock().unwrap());
        existing.check(finished)?;
        // A node's may be the only copy of its data.
        let may_be_live =
            finished.extension() == Some("mid".as_ref()) && folder_of(&path).join(BOOKS_FOLDER).is_dir();
        (if may_be_live { existing } else { Existing::Replace }).check(&path)?;
        if let Ok(Err(TryLockError::WouldBlock)) = File::open(&path).map(|left| left.try_lock()) {
            bail!("another thresher is writing {}: give each a name of its own", finished.display());
        }
        let _ = fs::remove_file(&path);
        let file =
            File::create_new(&path).with_context(|| format!("cannot create {}", finished.display()))?;
        // Some network file systems have no locks; they are still fit to write to.
        let _ = file.try_lock();
        drafts.insert(path.clone());
        Ok((Self(path), file))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        DRAFTS.lock().unwrap().remove(&self.0);
    }
}

/// For a process that a signal ends. No draft is created before `end` has returned.
pub fn remove_all_and(end: impl FnOnce()) {
    let drafts = DRAFTS.lock().unwrap();
    drafts.iter().for_each(|path| drop(fs::remove_file(path)));
    end();
}
