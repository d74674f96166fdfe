//! Memory on a GPU, and pinned memory on the host, which a GPU reaches by DMA.

use std::any::Any;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::{ptr, slice};

use cudarc::driver::{CudaContext, CudaSlice, PinnedHostSlice, sys};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::device::Gpu;
use super::error::GpuError;
use super::watchdog::Watched;

/// An array on a GPU. A stream makes it grow as needed, and it then holds rubbish.
pub(crate) struct Buffer<T> {
    pub(super) memory: Option<Arc<Watched<CudaSlice<u8>>>>,
    pub(super) address: u64,
    /// Copies pass through it, since one to or from pageable memory may block.
    pub(super) staging: Staging,
    /// The pinned memory that it was last filled from.
    pub(super) source: Range<usize>,
    items: PhantomData<T>,
}

impl<T> Default for Buffer<T> {
    fn default() -> Self {
        Self { memory: None, address: 0, staging: Staging::default(), source: 0..0, items: PhantomData }
    }
}

impl<T> Buffer<T> {
    pub fn capacity(&self) -> usize {
        self.memory.as_ref().map_or(0, |memory| memory.len() / size_of::<T>())
    }

    /// As a kernel's argument.
    pub fn address(&self) -> &[u8] {
        self.address.as_bytes()
    }

    /// What the last download has brought. Panics unless its stream has finished.
    pub fn downloaded(&self) -> &[T]
    where
        T: FromBytes + Immutable,
    {
        self.staging.bytes().map_or(&[], |bytes| <[T]>::ref_from_bytes(bytes).expect("it holds whole items"))
    }
}

/// With its address, which cudarc gives only through a call of the driver.
type HostMemory = Arc<Watched<(PinnedHostSlice<u8>, usize)>>;

/// Pinned memory of our own. A copy holds a clone of `memory` for as long as it may be in flight.
#[derive(Default)]
pub(super) struct Staging {
    pub memory: Option<HostMemory>,
    len: usize,
}

impl Staging {
    /// What it held is lost.
    pub fn resize(&mut self, gpu: &Gpu, len: usize) -> Result<&mut [u8], GpuError> {
        let is_usable = |memory: &&HostMemory| Arc::strong_count(memory) == 1 && memory.0.len() >= len;
        let start = match self.memory.as_ref().filter(is_usable) {
            Some(memory) => memory.1,
            None => {
                let memory = gpu.create(move |context| {
                    // SAFETY: it is filled at once. Without flags it is not write-combined, and so quick to read.
                    let mut memory = unsafe { context.alloc_pinned_with_flags(len.next_power_of_two(), 0) }?;
                    let bytes = memory.as_mut_slice()?;
                    bytes.fill(0);
                    let start = bytes.as_mut_ptr().expose_provenance();
                    Ok((memory, start))
                })?;
                self.memory.insert(memory).1
            }
        };
        self.len = len;
        // SAFETY: it has so many bytes, and no copy is in flight.
        Ok(unsafe { slice::from_raw_parts_mut(ptr::with_exposed_provenance_mut(start), len) })
    }

    fn bytes(&self) -> Option<&[u8]> {
        let memory = self.memory.as_ref()?;
        assert_eq!(Arc::strong_count(memory), 1, "a copy is in flight");
        // SAFETY: as in `resize`.
        Some(unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(memory.1), self.len) })
    }
}

/// Memory of the caller's that all GPUs copy from by DMA, for as long as this lives.
pub struct Pinned {
    _registration: Arc<Watched<Registration>>,
}

/// Each with its addresses.
static PINNED: Mutex<Vec<Region>> = Mutex::new(Vec::new());
type Region = (Range<usize>, Weak<Watched<Registration>>);

struct Registration {
    context: Arc<CudaContext>,
    start: usize,
    _owner: Arc<dyn Any + Send + Sync>,
}

impl Pinned {
    /// # Safety
    /// The memory must stay mapped for as long as `owner` lives. If a GPU hangs, that is for ever.
    pub(crate) unsafe fn new(
        gpu: &Gpu,
        owner: Arc<dyn Any + Send + Sync>,
        start: *const u8,
        bytes: usize,
    ) -> Result<Self, GpuError> {
        let (context, start) = (gpu.context.clone(), start.expose_provenance());
        let registration = gpu.watchdog.call_at_start(move || {
            context.bind_to_thread()?;
            let memory = ptr::with_exposed_provenance_mut(start);
            // SAFETY: `owner` keeps it mapped.
            unsafe { sys::cuMemHostRegister_v2(memory, bytes, sys::CU_MEMHOSTREGISTER_PORTABLE) }.result()?;
            Ok(Registration { context: Arc::clone(&context), start, _owner: owner })
        })?;
        let registration = Watched::new(registration, &gpu.watchdog);
        let mut all = PINNED.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|(_, other)| other.strong_count() > 0);
        all.push((start..start + bytes, Arc::downgrade(&registration)));
        Ok(Self { _registration: registration })
    }

    /// What keeps these addresses pinned and mapped, if anything does.
    pub(super) fn around(wanted: &Range<usize>) -> Option<Self> {
        let all = PINNED.lock().unwrap_or_else(PoisonError::into_inner);
        let mut around = all.iter().filter(|(own, _)| own.start <= wanted.start && wanted.end <= own.end);
        around.find_map(|(_, registration)| Some(Self { _registration: registration.upgrade()? }))
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let start = ptr::with_exposed_provenance_mut(self.start);
        // SAFETY: it was registered, and no copy holds it. An error means that the context is dead, and this with it.
        let _ = self.context.bind_to_thread().map(|()| unsafe { sys::cuMemHostUnregister(start) });
    }
}
