//! Which files of a watched folder have something to be read, and are not being written.

use std::collections::HashMap;
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

const SUFFIXES: [&str; 6] = [".chunks", ".mid", ".mid.lz4", ".mid.gz", ".csv", ".csv.gz"];
/// A file is read once it has not changed for so long. Nothing in a table says that a frame is whole, so one that ends
/// in mid-line gets longer, and so does one that is open for writing, as NFS may say of any file.
const SETTLING: Duration = Duration::from_secs(2);
const MID_LINE_SETTLING: Duration = Duration::from_secs(10);
const OPEN_SETTLING: Duration = Duration::from_secs(60);

/// A file's size, and the time of its last change, which no program can set.
pub(super) type Stamp = (u64, i64, i64);

pub(super) fn stamp_of(path: &Path) -> Option<Stamp> {
    let file = fs::metadata(path).ok().filter(|file| file.is_file() && file.len() > 0)?;
    Some((file.len(), file.ctime(), file.ctime_nsec()))
}

pub(super) struct Folder {
    path: PathBuf,
    /// Each file that is to be read, with the time since which it has not changed.
    waiting: HashMap<PathBuf, (Stamp, Instant)>,
}

impl Folder {
    pub fn new(path: &Path) -> Result<Self> {
        // It comes if a writer opens a file at the moment when we ask whether one has.
        signal_hook::flag::register(libc::SIGIO, Arc::default())?;
        Ok(Self { path: path.into(), waiting: HashMap::new() })
    }

    /// The files that are due, in order of name.
    pub fn look(&mut self, is_read: impl Fn(&Path, Stamp) -> bool) -> Result<Vec<(PathBuf, Stamp)>> {
        let (mut before, now) = (std::mem::take(&mut self.waiting), Instant::now());
        for entry in
            fs::read_dir(&self.path).with_context(|| format!("cannot list {}", self.path.display()))?
        {
            let path = entry?.path();
            let name = name_of(&path).to_lowercase();
            if !name.starts_with('.')
                && SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
                && let Some(stamp) = stamp_of(&path).filter(|&stamp| !is_read(&path, stamp))
            {
                let unchanged = before.remove(&path).filter(|(earlier, _)| *earlier == stamp);
                self.waiting.insert(path, unchanged.unwrap_or((stamp, now)));
            }
        }
        Ok(self.settled(|path, quiet| quiet >= settling(path)))
    }

    /// For a feed that ends: the tables that wait only because their last line has no end.
    pub fn unterminated(&self) -> Vec<(PathBuf, Stamp)> {
        self.settled(|path, _| settling(path) == MID_LINE_SETTLING)
    }

    pub fn has_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    fn settled(&self, is_due: impl Fn(&Path, Duration) -> bool) -> Vec<(PathBuf, Stamp)> {
        let now = Instant::now();
        let due = self
            .waiting
            .iter()
            .filter(|(path, (_, since))| now - *since >= SETTLING && is_due(path, now - *since));
        let mut files = Vec::from_iter(due.map(|(path, (stamp, _))| (path.clone(), *stamp)));
        files.sort();
        files
    }
}

pub(super) fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

fn settling(path: &Path) -> Duration {
    let is_plain_table = path.extension().is_some_and(|suffix| suffix.eq_ignore_ascii_case("csv"));
    let Some(file) = is_plain_table.then(|| File::open(path).ok()).flatten() else { return SETTLING };
    // SAFETY: the descriptor is open. The lease, which is refused while the file has a writer, ends when it is closed.
    if unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_RDLCK) } < 0
        && std::io::Error::last_os_error().kind() == std::io::ErrorKind::WouldBlock
    {
        return OPEN_SETTLING;
    }
    let mut last = [0];
    let _ = file.metadata().and_then(|it| file.read_exact_at(&mut last, it.len().saturating_sub(1)));
    // A line of UTF-16 ends in a zero.
    if b"\n\r\0".contains(&last[0]) { SETTLING } else { MID_LINE_SETTLING }
}
