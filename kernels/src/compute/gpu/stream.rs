//! A CUDA stream: copies and launches that a GPU does in order, beside those of other streams.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;
use std::{mem, ptr};

use cudarc::driver::sys::{self, CUevent_flags, CUstream};
use cudarc::driver::{CudaEvent, CudaStream, DevicePtr, DriverError, result};
use thresher_layout::Chunk;
use zerocopy::{Immutable, IntoBytes};

use super::device::{Gpu, Kernel};
use super::error::GpuError;
use super::memory::{Buffer, Pinned};
use super::watchdog::Watched;

#[derive(Clone, Copy)]
pub(crate) struct Grid {
    pub blocks: u32,
    pub threads_per_block: u32,
}

/// It owns the host's memory that it names, and lives until the GPU is done with that.
type Command = Box<dyn Fn(CUstream) -> Result<(), DriverError> + Send>;

/// Its calls queue work, which [`Stream::finish`] has done. After an error it is of no further use.
pub(crate) struct Stream {
    pub gpu: Arc<Gpu>,
    handles: Arc<Watched<(Arc<CudaStream>, CudaEvent)>>,
    queue: Vec<Command>,
}

impl Stream {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Self, GpuError> {
        let handles = gpu.create(|context| {
            Ok((context.new_stream()?, context.new_event(Some(CUevent_flags::CU_EVENT_BLOCKING_SYNC))?))
        })?;
        Ok(Self { gpu: gpu.clone(), handles, queue: Vec::new() })
    }

    /// With room for exactly so many items.
    pub fn allocate<T>(&self, items: usize) -> Result<Buffer<T>, GpuError> {
        let (handles, bytes) = (self.handles.clone(), items * size_of::<T>());
        // SAFETY: the host reads only what has been written.
        let memory = self.gpu.create(move |_| Ok(unsafe { handles.0.alloc::<u8>(bytes) }?))?;
        let mut buffer = Buffer::default();
        buffer.address = memory.device_ptr(&self.handles.0).0;
        buffer.memory = Some(memory);
        Ok(buffer)
    }

    /// What the buffer held is lost if it must grow.
    pub fn reserve<T>(&self, buffer: &mut Buffer<T>, items: usize) -> Result<(), GpuError> {
        if items > buffer.capacity() {
            *buffer = self.allocate(items.next_power_of_two())?;
        }
        Ok(())
    }

    /// Makes room for so many items, and sets them to zero.
    pub fn clear<T>(&mut self, buffer: &mut Buffer<T>, items: usize) -> Result<(), GpuError> {
        self.reserve(buffer, items)?;
        let (address, bytes) = (buffer.address, items * size_of::<T>());
        // SAFETY: there is room.
        self.push(buffer, (), bytes, move |stream| unsafe {
            result::memset_d8_async(address, 0, bytes, stream)
        });
        Ok(())
    }

    /// Makes room for the items, and copies them. Those in [`Pinned`] memory are read as late as `finish`.
    pub fn upload<T: IntoBytes + Immutable>(
        &mut self,
        buffer: &mut Buffer<T>,
        items: &[T],
    ) -> Result<(), GpuError> {
        self.upload_from(buffer, items, || items)
    }

    /// As [`Self::upload`] of the chunk's words. Where they are pinned, the host does not read them.
    pub fn upload_chunk(&mut self, buffer: &mut Buffer<u32>, chunk: &Chunk) -> Result<(), GpuError> {
        self.upload_from(buffer, chunk.source(), || chunk.words())
    }

    fn upload_from<'a, T: IntoBytes + Immutable + 'a>(
        &mut self,
        buffer: &mut Buffer<T>,
        items: *const [T],
        read: impl FnOnce() -> &'a [T],
    ) -> Result<(), GpuError> {
        self.reserve(buffer, items.len())?;
        if items.is_empty() {
            return Ok(());
        }
        let (address, bytes, mut start) =
            (buffer.address, items.len() * size_of::<T>(), items.cast::<T>().expose_provenance());
        let pinned = Pinned::around(&(start..start + bytes));
        let is_there = mem::replace(&mut buffer.source, start..start + bytes) == buffer.source;
        if pinned.is_none() {
            let staged = buffer.staging.resize(&self.gpu, bytes)?;
            staged.copy_from_slice(read().as_bytes());
            start = staged.as_ptr().expose_provenance();
        } else if is_there && self.gpu.reuses_copies.load(Ordering::Relaxed) {
            return Ok(());
        }
        self.push(buffer, pinned, bytes, move |stream| {
            // SAFETY: both ends have so many bytes, and the command keeps them.
            unsafe { sys::cuMemcpyHtoDAsync_v2(address, ptr::with_exposed_provenance(start), bytes, stream) }
                .result()
        });
        Ok(())
    }

    /// A buffer that holds these items once the stream has finished.
    pub fn table<T: IntoBytes + Immutable>(&mut self, items: &[T]) -> Result<Buffer<T>, GpuError> {
        let mut buffer = Buffer::default();
        self.upload(&mut buffer, items).map(|()| buffer)
    }

    /// Copies the first so many items, which must all have been written, for [`Buffer::downloaded`].
    pub fn download<T>(&mut self, buffer: &mut Buffer<T>, items: usize) -> Result<(), GpuError> {
        if items > buffer.capacity() {
            return Err(GpuError::Garbled);
        }
        let (address, bytes) = (buffer.address, items * size_of::<T>());
        let start = buffer.staging.resize(&self.gpu, bytes)?.as_mut_ptr().expose_provenance();
        self.push(buffer, (), bytes, move |stream| {
            // SAFETY: both ends have so many bytes, and the command keeps them.
            unsafe {
                sys::cuMemcpyDtoHAsync_v2(ptr::with_exposed_provenance_mut(start), address, bytes, stream)
            }
            .result()
        });
        Ok(())
    }

    fn push<T>(
        &mut self,
        buffer: &Buffer<T>,
        also_kept: impl Send + 'static,
        bytes: usize,
        copy: impl Fn(CUstream) -> Result<(), DriverError> + Send + 'static,
    ) {
        let kept = (buffer.memory.clone(), buffer.staging.memory.clone(), also_kept);
        if bytes > 0 {
            self.queue.push(Box::new(move |stream| {
                let _moved_here = &kept;
                copy(stream)
            }));
        }
    }

    /// # Safety
    /// The arguments must be the kernel's parameters, and keep it within its buffers. Until `finish`, none of those
    /// may grow or be dropped.
    pub unsafe fn launch(&mut self, kernel: &Kernel, grid: Grid, arguments: &[&[u8]]) {
        let (kernel, arguments) =
            (kernel.clone(), Vec::from_iter(arguments.iter().map(|bytes| bytes.to_vec())));
        let (blocks, threads) = ((grid.blocks, 1, 1), (grid.threads_per_block, 1, 1));
        self.queue.push(Box::new(move |stream| {
            let mut pointers = Vec::from_iter(arguments.iter().map(|bytes| bytes.as_ptr().cast_mut().cast()));
            // SAFETY: the caller's promise.
            unsafe { result::launch_kernel(kernel.cu_function(), blocks, threads, 0, stream, &mut pointers) }
        }));
    }

    /// Sleeps until all that is queued is done.
    pub fn finish(&mut self) -> Result<(), GpuError> {
        if self.queue.is_empty() {
            return Ok(());
        }
        let (handles, queue) = (self.handles.clone(), mem::take(&mut self.queue));
        self.gpu.watchdog.call(move || {
            let (stream, done) = &**handles;
            let run = || {
                stream.context().bind_to_thread()?;
                queue.iter().try_for_each(|command| command(stream.cu_stream()))?;
                done.record(stream)?;
                done.synchronize()
            };
            let result = run();
            // Work from before the call that failed may be in flight.
            if result.is_err() && stream.synchronize().is_err() {
                mem::forget(queue);
            }
            Ok(result?)
        })
    }
}

/// Measures the bytes a second that can be copied from pinned memory to a GPU.
pub(crate) fn copy_limit(gpu: &Arc<Gpu>) -> Result<f64, GpuError> {
    const BYTES: usize = 32 << 20;
    const COPIES: usize = 32;
    let (mut stream, mut buffer, source) =
        (Stream::new(gpu)?, Buffer::default(), Arc::new(vec![1_u8; BYTES]));
    // SAFETY: the vector is its own owner.
    let _pinned = unsafe { Pinned::new(gpu, source.clone(), source.as_ptr(), BYTES) }?;
    let mut copy = |times| {
        let start = Instant::now();
        (0..times).try_for_each(|_| stream.upload(&mut buffer, &source))?;
        stream.finish().map(|()| start.elapsed())
    };
    copy(1)?;
    Ok((BYTES * COPIES) as f64 / copy(COPIES)?.as_secs_f64())
}
