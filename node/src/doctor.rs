//! Checks of the machine that a node will run on.

use std::io;
use std::path::Path;
use std::time::Duration;

use rustix::fs::Access;
use rustix::process::{Resource, getrlimit};
use thresher_kernels::{Backend, SimdLevel};
use thresher_layout::ring::RingSize;
use thresher_replay::ledger::hash_text;
use thresher_replay::uring;

use crate::config::SelectionFlags;
use crate::filter::ensure_tables;
use crate::ring;

/// Gathering and syncing outcomes, with a margin for a busy disk.
const ACKNOWLEDGEMENT: Duration = Duration::from_millis(100);
/// With less, a node stops within moments; with less than ample, within minutes at full rate.
const MIN_DISK_BYTES: u64 = 16 << 20;
const AMPLE_DISK_BYTES: u64 = 10 << 30;
const MEMORY_FILE_SYSTEMS: [u32; 2] = [TMPFS, HUGETLBFS];
const TMPFS: u32 = 0x0102_1994;
const HUGETLBFS: u32 = 0x9584_58f6;

pub enum CheckResult {
    Fine(String),
    /// A node runs, but not as well as it could.
    Warning {
        found: String,
        mend: String,
    },
    Failure {
        found: String,
        mend: String,
    },
}

fn warning(found: impl ToString, mend: impl ToString) -> CheckResult {
    CheckResult::Warning { found: found.to_string(), mend: mend.to_string() }
}

fn failure(found: impl ToString, mend: impl ToString) -> CheckResult {
    CheckResult::Failure { found: found.to_string(), mend: mend.to_string() }
}

pub(crate) fn selection(flags: &SelectionFlags) -> CheckResult {
    match flags.resolve().and_then(|settings| ensure_tables(&settings).map(|()| settings)) {
        Ok(settings) => {
            CheckResult::Fine(format!("the configuration is valid, with hash {}", hash_text(settings.hash())))
        }
        Err(error) => failure(format!("{error:#}"), "`thresher config` prints every setting with its range"),
    }
}

/// Also says whether a node would use a GPU.
pub fn gpu(selection: &thresher_kernels::selection::Description, backend: Backend) -> (CheckResult, bool) {
    let mend = "install an NVIDIA driver for CUDA 12 or later and run `nvidia-modprobe -u -c 0` as root, or give \
                --backend cpu";
    match (thresher_kernels::selection::gpu_report(selection), backend) {
        (_, Backend::Cpu | Backend::Reference) => {
            (CheckResult::Fine(format!("not used by --backend {backend}")), false)
        }
        (Ok(devices), _) => (CheckResult::Fine(devices.join("; ")), true),
        (Err(why), Backend::Cuda) => (failure(why, mend), false),
        (Err(why), Backend::Auto) => (warning(format!("{why}; the CPU will be used"), mend), false),
    }
}

pub fn simd(wanted: Option<SimdLevel>) -> CheckResult {
    let best = SimdLevel::best();
    match wanted.unwrap_or(best) {
        level if !level.is_available() => {
            failure(format!("this CPU does not have {level}"), format!("--simd {best}"))
        }
        SimdLevel::Portable if cfg!(target_arch = "x86_64") => warning(
            "portable, which is several times slower than avx2",
            "use a CPU with AVX2; in a virtual machine, pass the host's CPU model through",
        ),
        level => CheckResult::Fine(level.to_string()),
    }
}

pub fn io_uring() -> CheckResult {
    match uring::probe() {
        Ok(()) => CheckResult::Fine("available".into()),
        Err(error) => warning(
            format!("refused ({error}); ordinary reads and writes will be used"),
            "use Linux 5.6 or later, set the sysctl kernel.io_uring_disabled=0, or allow io_uring in the \
             container's seccomp profile",
        ),
    }
}

pub fn memlock(ring_size: RingSize, has_gpu: bool) -> CheckResult {
    match getrlimit(Resource::Memlock).current {
        None => CheckResult::Fine("unlimited".into()),
        Some(limit) if !has_gpu => {
            CheckResult::Fine(format!("{}; only a GPU needs locked memory", size(limit)))
        }
        Some(limit) if limit >= 2 * ring_size.bytes() as u64 => CheckResult::Fine(size(limit)),
        Some(limit) => warning(
            format!("{} may be too little to pin the ring, which slows copies to the GPU", size(limit)),
            "`ulimit -l unlimited`, or LimitMEMLOCK=infinity in the systemd unit",
        ),
    }
}

/// Also gives the size that a node would work with.
pub fn ring(path: &Path, wanted: RingSize) -> (CheckResult, RingSize) {
    let (ring_size, state) = match path.exists().then(|| ring::inspect(path)) {
        Some(Ok(ring_size)) => (ring_size, "has"),
        Some(Err(error)) => return (failure(format!("{error:#}"), "name another path with --ring"), wanted),
        None => (wanted, "will be created with"),
    };
    let (name, bytes) = (path.display(), ring_size.bytes() as u64);
    let found = format!(
        "{name} {state} {} slots of {} bytes, {}",
        ring_size.slots,
        ring_size.chunk_bytes,
        size(bytes)
    );
    let finding = match place(path) {
        Err(error) => {
            failure(format!("cannot write {name}: {error}"), "name another path, or mend its permissions")
        }
        Ok(Place { free, .. }) if !path.exists() && free < bytes => failure(
            format!("{name} needs {}, and its file system has space for {}", size(bytes), size(free)),
            "lower --slots, or enlarge it: `mount -o remount,size=... /dev/shm`",
        ),
        Ok(Place { in_memory: false, .. }) => {
            warning(format!("{found}, on a disk"), "put it in /dev/shm or on hugetlbfs")
        }
        Ok(_) => CheckResult::Fine(found),
    };
    (finding, ring_size)
}

/// A chunk stays in its slot until it is stored, even if the node that it was passed to has frozen.
pub fn ring_size(ring_size: RingSize, chunks_per_second: f64, timeout: Duration) -> CheckResult {
    let slots = |time: Duration| (chunks_per_second * time.as_secs_f64()).ceil() as u64;
    let (alone, chained) = (slots(ACKNOWLEDGEMENT), slots(timeout + ACKNOWLEDGEMENT));
    let found = format!(
        "at {chunks_per_second} chunks/s it rides out a stall of {:.0} ms. That rate needs {alone} slots on a node alone, \
         and {chained} ({}) at the head of a chain",
        1e3 * ring_size.slots as f64 / chunks_per_second,
        size(chained.saturating_mul(ring_size.slot_stride() as u64))
    );
    if alone <= ring_size.slots as u64 {
        CheckResult::Fine(found)
    } else {
        warning(found, "raise --slots, with a new ring")
    }
}

pub fn disk(out: &Path) -> CheckResult {
    let name = out.display();
    let (found, mend) = (|free| format!("{name} has {} of space", size(free)), "move finished runs away");
    match place(out) {
        _ if out.is_file() => failure(format!("{name} is a file"), "name a folder with --out"),
        Err(error) => failure(
            format!("cannot write in {name}: {error}"),
            "name another folder, or mend its permissions",
        ),
        Ok(Place { free, .. }) if free < MIN_DISK_BYTES => failure(found(free), mend),
        Ok(Place { in_memory: true, .. }) => {
            warning(format!("{name} would not outlast a power cut"), "use a disk")
        }
        Ok(Place { free, .. }) if free < AMPLE_DISK_BYTES => warning(found(free), mend),
        Ok(Place { free, .. }) => CheckResult::Fine(found(free)),
    }
}

struct Place {
    free: u64,
    in_memory: bool,
}

/// Looks at `path` or, if it is yet to be created, at the nearest folder above it.
fn place(path: &Path) -> io::Result<Place> {
    let path = std::path::absolute(path)?;
    let nearest = path.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(&path);
    if nearest != path && !nearest.is_dir() {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    rustix::fs::access(nearest, Access::WRITE_OK)?;
    let in_memory = MEMORY_FILE_SYSTEMS.contains(&(rustix::fs::statfs(nearest)?.f_type as u32));
    Ok(Place { free: ring::free_bytes(nearest)?, in_memory })
}

fn size(bytes: u64) -> String {
    indicatif::BinaryBytes(bytes).to_string()
}
