//! A ring in a file that two processes map. Each holds a lock that the system frees when it dies.

use std::fs::{File, Metadata, Permissions, TryLockError};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use memmap2::{MmapMut, MmapOptions};
use rustix::fs::{FallocateFlags, FlockOperation};
use rustix::process::{getegid, geteuid, getgroups};
use signal_hook::consts::SIGBUS;
use thresher_layout::ChunkShape;
use thresher_layout::ring::{PREAMBLE_BYTES, RingSize, parse_preamble, preamble};
use thresher_replay::paths::folder_of;

use super::memory::{Ring, RingFile};
use crate::selections::name_shape;

/// A process that has just been killed may hold its lock for a moment longer.
const LOCK_TIMEOUT: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Node { group_access: bool },
    Producer,
}

impl Ring {
    /// Creates the ring unless it exists; one that exists keeps its slots and its chunks. One for other chunks is refused.
    pub(crate) fn open_as_node(
        path: &Path,
        wanted: RingSize,
        chunks: ChunkShape,
        group_access: bool,
    ) -> Result<Self> {
        if !path.exists() {
            create(path, wanted, chunks)
                .with_context(|| format!("cannot create the ring {}", path.display()))?;
        }
        let ring = Self::open(path, Side::Node { group_access }, |file| match file.try_lock() {
            Err(TryLockError::WouldBlock) => Err(ErrorKind::WouldBlock.into()),
            result => Ok(result?),
        })?;
        ensure!(
            ring.chunk_shape == chunks,
            "{} is a ring for chunks of {}, and this node takes {}. It is left untouched; remove it once it is empty, \
             or name another path",
            path.display(),
            name_shape(ring.chunk_shape),
            name_shape(chunks)
        );
        if ring.size != wanted {
            let RingSize { slots, chunk_bytes } = ring.size;
            log::warn!(
                "{} keeps its {slots} slots of {chunk_bytes} bytes: to change them, remove it once it is empty",
                path.display()
            );
        }
        Ok(ring)
    }

    /// The producer's lock is a record lock, which is independent of the node's `flock`.
    pub fn open_as_producer(path: &Path) -> Result<Self> {
        Self::open(path, Side::Producer, |file| {
            Ok(rustix::fs::fcntl_lock(file, FlockOperation::NonBlockingLockExclusive)?)
        })
    }

    fn open(path: &Path, side: Side, lock: impl Fn(&File) -> io::Result<()>) -> Result<Self> {
        let name = path.display();
        let (file, size, chunks) = open_checked(path, side)?;
        let side = if side == Side::Producer { "producer" } else { "node" };
        let deadline = Instant::now() + LOCK_TIMEOUT;
        while let Err(error) = lock(&file) {
            ensure!(error.kind() == ErrorKind::WouldBlock, "cannot lock the ring {name}: {error}");
            ensure!(
                Instant::now() < deadline,
                "another {side} is using the ring {name}: stop it, or give this one a ring of its own"
            );
            std::thread::sleep(LOCK_TIMEOUT / 50);
        }
        reserve(&file, size).with_context(|| format!("cannot use the ring {name}"))?;
        let map =
            MmapOptions::new().populate().map_raw(&file).with_context(|| format!("cannot map {name}"))?;
        explain_bus_errors(path)?;
        Self::around(map, size, chunks, Some(RingFile { file, path: path.into() }))
    }

    /// Fails if the file has been removed, so that the other side can no longer come to it.
    pub(crate) fn check_file(&self) -> Result<()> {
        let Some(RingFile { file, path }) = &self.file else { return Ok(()) };
        ensure!(file.metadata()?.nlink() > 0, "the ring {} has been removed while in use", path.display());
        Ok(())
    }
}

/// The size of the ring at `path`, if it is a sound one that this user may use.
pub fn inspect(path: &Path) -> Result<RingSize> {
    Ok(open_checked(path, Side::Producer)?.1)
}

/// The space on the file system that holds `path`.
pub fn free_bytes(path: &Path) -> io::Result<u64> {
    let space = rustix::fs::statvfs(path)?;
    // One with no limit, as hugetlbfs may be, reports no blocks.
    Ok(if space.f_blocks == 0 { u64::MAX } else { space.f_bavail * space.f_frsize })
}

fn open_checked(path: &Path, side: Side) -> Result<(File, RingSize, ChunkShape)> {
    let name = path.display();
    let file = File::options().read(true).write(true).open(path);
    let file = file.with_context(|| format!("cannot open the ring {name}"))?;
    let metadata = file.metadata()?;
    ensure!(metadata.is_file(), "{name} is not a regular file, so it cannot be a ring");
    let mut start = Vec::new();
    (&file).take(PREAMBLE_BYTES as u64).read_to_end(&mut start)?;
    let refuse = |why: &dyn std::fmt::Display| {
        anyhow!("cannot use {name}: {why}. It is left untouched; remove it, or name another path")
    };
    match parse_preamble(&start) {
        Ok((size, _)) if metadata.len() < size.bytes() as u64 => Err(refuse(&"the ring has been cut short")),
        Ok((size, chunks)) => ensure_private(path, &metadata, side).map(|()| (file, size, chunks)),
        Err(why) => Err(refuse(&why)),
    }
}

/// Anyone can make a file in `/dev/shm`, and whoever can open a ring can read and forge its data.
fn ensure_private(path: &Path, ring: &Metadata, side: Side) -> Result<()> {
    let (name, user) = (path.display(), geteuid().as_raw());
    let is_ours = |owner| owner == user || owner == 0;
    ensure!(
        ring.mode() & 0o006 == 0,
        "every user can read or write the ring {name}: remove it or, if it is yours, `chmod o-rw` it. \
         To share a ring, use a group and --group-access"
    );
    let is_in_group = getgroups()?.into_iter().chain([getegid()]).any(|group| group.as_raw() == ring.gid());
    let is_shared = is_in_group && ring.mode() & 0o060 == 0o060;
    let may_trust_owner = match side {
        Side::Node { group_access } => is_shared && group_access,
        Side::Producer => is_shared || user == 0,
    };
    ensure!(
        is_ours(ring.uid()) || may_trust_owner,
        "the ring {name} belongs to another user ({}): remove it, or name another path. \
         To share a ring, use a group and --group-access",
        ring.uid()
    );
    let entry = path.symlink_metadata()?;
    ensure!(
        !entry.is_symlink() || is_ours(entry.uid()) || entry.uid() == ring.uid(),
        "{name} is a symbolic link that another user has made: remove it, or name the ring itself"
    );
    Ok(())
}

/// The ring gets its name only when it is whole, so a producer never sees half of one.
fn create(path: &Path, size: RingSize, chunks: ChunkShape) -> Result<()> {
    let folder = folder_of(path);
    std::fs::create_dir_all(&folder)?;
    let free = free_bytes(&folder)?;
    if free < size.bytes() as u64 {
        bail!("it needs {} bytes, and its file system has space for {free}: lower --slots", size.bytes());
    }
    let draft = tempfile::Builder::new().permissions(Permissions::from_mode(0o660)).tempfile_in(folder)?;
    reserve(draft.as_file(), size)?;
    // SAFETY: no other process knows the file yet. hugetlbfs can only be written through a mapping.
    let mut map = unsafe { MmapMut::map_mut(draft.as_file()) }?;
    map[..PREAMBLE_BYTES].copy_from_slice(&preamble(size, chunks));
    match draft.persist_noclobber(path) {
        Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => Err(failure.error.into()),
        _ => Ok(()),
    }
}

/// A hole that cannot be filled later would be a SIGBUS in the middle of a run.
fn reserve(file: &File, size: RingSize) -> Result<()> {
    let bytes = (size.bytes() as u64).next_multiple_of(file.metadata()?.blksize());
    rustix::fs::fallocate(file, FallocateFlags::empty(), 0, bytes)
        .with_context(|| format!("its file system cannot reserve space for {bytes} bytes"))
}

/// Nothing can stop another process from truncating the file, but we can say what happened.
fn explain_bus_errors(path: &Path) -> Result<()> {
    let message = format!("error: the ring {} has been cut short while in use\n", path.display());
    let explain = move || {
        let _ = rustix::io::write(rustix::stdio::stderr(), message.as_bytes());
        signal_hook::low_level::exit(1);
    };
    // SAFETY: the handler makes two system calls, both of which are safe in one, and never returns.
    unsafe { signal_hook::low_level::register(SIGBUS, explain) }.context("cannot catch SIGBUS")?;
    Ok(())
}
