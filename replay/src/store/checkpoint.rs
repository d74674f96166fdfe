//! A run's totals as `.books` holds them, where they stay when its recordings are moved away.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::history::History;
use crate::ledger::{RunTotals, hash_text};
use crate::paths::PARTIAL;

/// The last member. It covers all the text before it.
const CHECKSUM_KEY: &str = "\"xxh3\"";

/// Which files of a run there have been.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Files {
    /// The index that the next file gets.
    pub next: u32,
    /// The signatures of the files below this index are not in `.books`, but only in those files.
    #[serde(rename = "unmarked")]
    pub unsigned: u32,
}

/// All that a run's files below `files.next` hold.
#[derive(Serialize, Deserialize)]
pub(super) struct Checkpoint {
    pub files: Files,
    #[serde(rename = "books")]
    pub totals: RunTotals,
    #[serde(default)]
    pub history: History,
    /// Those of version 0.1 have none.
    #[serde(skip)]
    pub has_checksum: bool,
}

impl Checkpoint {
    /// `None` if it is damaged, or if a running node has just replaced it.
    pub fn read(path: &Path, run: u32) -> Result<Option<Self>> {
        let json = match fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            json => json.with_context(|| format!("cannot read {}", path.display()))?,
        };
        let parsed = Self::parse(&String::from_utf8_lossy(&json), run);
        Ok(parsed.inspect_err(|why| log::warn!("{} is damaged, and is not used: {why}", path.display())).ok())
    }

    fn parse(json: &str, run: u32) -> Result<Self> {
        let (checkpoint, body): (Self, _) = (serde_json::from_str(json)?, json.rsplit_once(CHECKSUM_KEY));
        ensure!(body.is_none_or(|(body, _)| with_checksum(body) == json), "its checksum is wrong");
        ensure!(checkpoint.totals.run == run && checkpoint.totals.totals.adds_up(), "it does not add up");
        Ok(Self { has_checksum: body.is_some(), ..checkpoint })
    }

    /// The name lasts once the folder is synced.
    pub fn write(&self, path: &Path) -> Result<()> {
        let (draft, json) = (path.with_added_extension(PARTIAL), serde_json::to_string(self)?);
        let json = with_checksum(&format!("{},", json.strip_suffix('}').expect("it is an object")));
        File::create(&draft)
            .and_then(|mut file| file.write_all(json.as_bytes()).and_then(|()| file.sync_data()))
            .and_then(|()| fs::rename(&draft, path))
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

fn with_checksum(body: &str) -> String {
    format!("{body}{CHECKSUM_KEY}:\"{}\"}}", hash_text(xxh3_64(body.as_bytes())))
}
