//! What the monitor keeps through a restart, which mends nothing.

use std::fs::{File, Permissions};
use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use thresher_replay::paths::folder_of;

use super::flow::Losses;
use super::tracker::OpenProblem;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct SavedHealth {
    pub problems: Vec<OpenProblem>,
    /// Those of a collector.
    pub nodes: Vec<String>,
    pub is_mid_run: bool,
    pub losses: Option<Losses>,
    /// The inspector's, after the hash of its settings.
    pub norms: Option<(u64, serde_json::Value)>,
}

/// The data never depend on it, so a file that cannot be read or written only gets a warning.
pub(super) struct HealthFile {
    path: PathBuf,
    /// What it holds.
    json: Vec<u8>,
    has_failed: bool,
}

impl HealthFile {
    pub fn open(path: PathBuf) -> (Self, SavedHealth) {
        let saved = read(&path).unwrap_or_else(|error| {
            log::warn!("the problems from before the restart are unknown: {}: {error}", path.display());
            SavedHealth::default()
        });
        (Self { path, json: Vec::new(), has_failed: false }, saved)
    }

    pub fn write(&mut self, saved: &SavedHealth) {
        let json = serde_json::to_vec(saved).expect("its keys are text");
        if json == self.json {
            return;
        }
        let written = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o660))
            .tempfile_in(folder_of(&self.path))
            .and_then(|mut draft| {
                draft.write_all(&json)?;
                Ok(draft.persist(&self.path)?)
            });
        match written {
            Ok(_) => self.json = json,
            Err(_) if std::mem::replace(&mut self.has_failed, true) => {}
            Err(error) => log::warn!("a restart will forget the problems: {}: {error}", self.path.display()),
        }
    }
}

/// It may lie in /dev/shm, where anyone can put a link or a pipe.
fn read(path: &Path) -> Result<SavedHealth> {
    let opened = File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path);
    let mut file = match opened {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(SavedHealth::default()),
        file => file?,
    };
    ensure!(file.metadata()?.uid() == rustix::process::geteuid().as_raw(), "it is another user's");
    let mut json = String::new();
    file.read_to_string(&mut json)?;
    Ok(serde_json::from_str(&json)?)
}
