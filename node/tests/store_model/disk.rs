//! A disk that can fail a sync or lose its power. It stands in for three calls of the C library, in this process.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::fs::{self, File};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use rand::RngExt;
use rand_pcg::Pcg64;
use rangemap::RangeSet;

thread_local!(static DISK: RefCell<Disk> = RefCell::default());

#[derive(Default)]
struct Disk {
    /// By inode.
    files: BTreeMap<u64, Stored>,
    syncs_until_failure: Option<u32>,
}

struct Stored {
    /// It keeps the inode from being used again.
    file: File,
    bytes: Vec<u8>,
    dirty: RangeSet<usize>,
    /// What was dirty at a failed sync. Linux shows it, and never writes it unless it is changed again.
    forgotten: RangeSet<usize>,
}

impl Stored {
    fn shown(&self) -> Vec<u8> {
        let mut bytes = vec![0; self.file.metadata().unwrap().len() as usize];
        self.file.read_exact_at(&mut bytes, 0).unwrap();
        bytes
    }
}

impl Disk {
    fn stored(&mut self, path: &Path) -> &mut Stored {
        let file = File::options().read(true).write(true).open(path).unwrap();
        let inode = file.metadata().unwrap().ino();
        self.files.entry(inode).or_insert(Stored {
            file,
            bytes: Vec::new(),
            dirty: RangeSet::new(),
            forgotten: RangeSet::new(),
        })
    }

    fn behind(&mut self, descriptor: c_int) -> &mut Stored {
        self.stored(format!("/proc/self/fd/{descriptor}").as_ref())
    }
}

pub fn replace() {
    DISK.take();
}

/// What another program has written is taken to be on disk.
pub fn keep(path: &Path) {
    DISK.with_borrow_mut(|disk| {
        let stored = disk.stored(path);
        stored.bytes = stored.shown();
    });
}

/// `None` calls off a failure that has not come yet.
pub fn fail_sync_after(syncs: Option<u32>) {
    DISK.with_borrow_mut(|disk| disk.syncs_until_failure = syncs);
}

/// Leaves of each file below `folder` what was synced, and a random part of what has been added since.
pub fn cut_power(folder: &Path, random: &mut Pcg64) {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    for path in paths {
        if path.is_dir() {
            cut_power(&path, random);
            continue;
        }
        DISK.with_borrow_mut(|disk| {
            let stored = disk.stored(&path);
            let shown = stored.shown();
            if stored.forgotten.is_empty() && shown.starts_with(&stored.bytes) {
                stored.bytes = shown[..random.random_range(stored.bytes.len()..=shown.len())].into();
            }
            stored.dirty.clear();
            stored.forgotten.clear();
            fs::write(&path, &stored.bytes).unwrap();
        });
    }
}

#[unsafe(no_mangle)]
extern "C" fn fdatasync(descriptor: c_int) -> c_int {
    DISK.with_borrow_mut(|disk| {
        let fails = disk.syncs_until_failure == Some(0);
        disk.syncs_until_failure = disk.syncs_until_failure.and_then(|syncs| syncs.checked_sub(1));
        let stored = disk.behind(descriptor);
        let (mut shown, dirty) = (stored.shown(), std::mem::take(&mut stored.dirty));
        if fails {
            stored.forgotten.extend(dirty);
            // SAFETY: it points to this thread's errno.
            unsafe { *libc::__errno_location() = libc::EIO };
            return -1;
        }
        for place in stored.forgotten.iter().cloned().flatten() {
            shown
                .get_mut(place)
                .into_iter()
                .for_each(|byte| *byte = stored.bytes.get(place).copied().unwrap_or(0));
        }
        stored.bytes = shown;
        0
    })
}

/// Only folders are synced with it, and their changes are taken to last.
#[unsafe(no_mangle)]
extern "C" fn fsync(_: c_int) -> c_int {
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pwrite64(descriptor: c_int, bytes: *const c_void, count: usize, offset: i64) -> isize {
    DISK.with_borrow_mut(|disk| {
        let (stored, range) = (disk.behind(descriptor), offset as usize..offset as usize + count);
        stored.forgotten.remove(range.clone());
        stored.dirty.insert(range);
    });
    // SAFETY: the caller has made the same promises as for the call that this stands in for.
    unsafe { libc::syscall(libc::SYS_pwrite64, descriptor, bytes, count, offset) as isize }
}
