//! What all the links of one process share.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use thresher_layout::ChunkShape;

use crate::config::{Changes, parse_seconds, read_text};
use crate::status::Status;
use crate::stop::Stop;

/// How long a node and the collector wait for each other. A sync on a busy disk can take seconds.
pub const COLLECTOR_TIMEOUT: Duration = Duration::from_secs(10);
const ADVISED_SECRET_BYTES: usize = 16;

#[derive(clap::Args, Clone, Debug)]
pub struct SecretFlag {
    /// A file with the secret that the whole farm shares. Listening beyond loopback needs one
    #[arg(long, value_name = "FILE")]
    secret_file: Option<PathBuf>,
}

#[derive(clap::Args, Clone, Copy, Debug)]
pub struct TimeoutFlag {
    /// A chunk that the next node has not stored in this time goes elsewhere
    #[arg(long, value_name = "SECONDS", default_value = "2", value_parser = parse_seconds)]
    pub timeout: Duration,
}

impl SecretFlag {
    /// Empty if there is none. A byte-order mark and surrounding white space are not part of it.
    fn read(&self) -> Result<String> {
        let Some(path) = &self.secret_file else { return Ok(String::new()) };
        let (name, text) = (path.display(), read_text(path)?);
        let secret = text.trim_start_matches('\u{feff}').trim().replace("\r\n", "\n");
        ensure!(!secret.is_empty(), "{name} is empty: fill it with `head -c 32 /dev/urandom | base64`");
        if secret.len() < ADVISED_SECRET_BYTES {
            log::warn!("the secret in {name} is short enough to be guessed");
        }
        if path.metadata()?.permissions().mode() & 0o004 != 0 {
            log::warn!("every user can read the secret in {name}: chmod o-r it");
        }
        Ok(secret)
    }
}

pub struct Links<'a> {
    pub(super) secret: String,
    pub(super) timeout: Duration,
    /// Of the chunks that this process judges.
    pub(super) shape: ChunkShape,
    /// Without them, the settings stay as they are.
    pub(super) changes: Option<&'a Changes>,
    pub(super) is_head: bool,
    pub(super) status: &'a Status,
    pub(super) stop: &'a Stop,
}

impl<'a> Links<'a> {
    pub fn new(secret: &SecretFlag, timeout: Duration, status: &'a Status, stop: &'a Stop) -> Result<Self> {
        Ok(Self {
            secret: secret.read()?,
            timeout,
            shape: ChunkShape::POINTS,
            changes: None,
            is_head: false,
            status,
            stop,
        })
    }

    pub(crate) fn of_shape(self, shape: ChunkShape) -> Self {
        Self { shape, ..self }
    }

    pub(crate) fn changing_by(self, changes: &'a Changes, is_head: bool) -> Self {
        Self { changes: Some(changes), is_head, ..self }
    }
}
