//! The secret by which the members of a farm know each other, and from which the live page's token follows.

use std::fs::DirBuilder;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hmac::{Hmac, Mac};
use rustix::rand::{GetRandomFlags, getrandom};
use sha2::Sha256;
use tempfile::NamedTempFile;
use thresher_replay::paths::folder_of;

use crate::config::read_text;

const ADVISED_SECRET_BYTES: usize = 16;

#[derive(clap::Args, Clone, Debug, Default)]
pub struct SecretFlag {
    /// A file with the secret that the whole farm shares. Listening beyond loopback needs one
    /// [default: ~/.config/thresher/secret, which is made on first use]
    #[arg(long, value_name = "FILE")]
    pub secret_file: Option<PathBuf>,
}

#[derive(Default)]
pub struct Secret(String);

impl SecretFlag {
    pub fn read(&self) -> Result<Secret> {
        let path = self.secret_file.clone().map_or_else(default_file, Ok)?;
        let (name, secret) = (path.display(), read_private(&path)?);
        ensure!(!secret.is_empty(), "{name} is empty: fill it with `head -c 32 /dev/urandom | base64`");
        if secret.len() < ADVISED_SECRET_BYTES {
            log::warn!("the secret in {name} is short enough to be guessed");
        }
        Ok(Secret(secret))
    }
}

impl Secret {
    /// `purpose` keeps what is signed for one use from serving for another.
    pub fn sign(&self, purpose: &str) -> Hmac<Sha256> {
        Hmac::<Sha256>::new_from_slice(self.0.as_bytes())
            .expect("a key may have any length")
            .chain_update(purpose)
    }

    /// It opens the live pages of the whole farm, and no link.
    pub fn token(&self) -> String {
        hex(&self.sign("page").finalize().into_bytes()[..16])
    }
}

/// A byte-order mark and surrounding white space are not part of it.
pub(crate) fn read_private(path: &Path) -> Result<String> {
    let secret = read_text(path)?.trim_start_matches('\u{feff}').trim().replace("\r\n", "\n");
    ensure!(
        secret.is_empty() || path.metadata()?.mode() & 0o006 == 0,
        "every user can read or write the secret in {}: make a new one, and `chmod o-rw` it",
        path.display()
    );
    Ok(secret)
}

fn default_file() -> Result<PathBuf> {
    let config = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let config = config.or_else(|| Some(std::env::home_dir()?.join(".config")));
    let path =
        config.context("there is no home folder for the secret: give --secret-file")?.join("thresher/secret");
    if !path.exists() {
        create(&path)
            .with_context(|| format!("cannot create the secret {}: give --secret-file", path.display()))?;
    }
    Ok(path)
}

/// Members that start together all read the one that gets the name first.
fn create(path: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder_of(path))?;
    let (mut draft, mut random) = (NamedTempFile::new_in(folder_of(path))?, [0; 32]);
    getrandom(&mut random, GetRandomFlags::empty())?;
    writeln!(draft, "{}", hex(&random))?;
    draft.as_file().sync_data()?;
    match draft.persist_noclobber(path) {
        Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => Err(failure.error.into()),
        _ => Ok(()),
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
