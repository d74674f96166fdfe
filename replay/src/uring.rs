//! Reads and writes through io_uring or, where that is refused, through ordinary system calls.
//!
//! Every call waits until the kernel is done with its buffers, which is what makes it safe.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::sync::Once;

use io_uring::{IoUring, opcode, squeue, types};

/// The most reads that one call takes.
pub const DEPTH: usize = 32;

pub struct Read<'a> {
    pub file: &'a File,
    pub offset: u64,
    pub buffer: &'a mut [u8],
}

pub struct Disk {
    ring: Option<IoUring>,
}

/// Whether this process may use io_uring.
pub fn probe() -> io::Result<()> {
    IoUring::new(1).map(drop)
}

impl Disk {
    pub fn open() -> Self {
        static SAID: Once = Once::new();
        let ring = IoUring::new(DEPTH as u32).inspect_err(|error| {
            SAID.call_once(|| {
                log::warn!("io_uring is refused ({error}): using ordinary reads and writes, which is slower");
            });
        });
        Self { ring: ring.ok() }
    }

    /// Fills the buffers side by side. A count is short only at the end of its file.
    pub fn read(&mut self, reads: &mut [Read]) -> Vec<io::Result<usize>> {
        // From the page cache a read is a copy, which the kernel would do one after the other.
        let flags = if reads.len() > 1 { squeue::Flags::ASYNC } else { squeue::Flags::empty() };
        let entries = reads.iter_mut().map(|Read { file, offset, buffer }| {
            let read =
                opcode::Read::new(types::Fd(file.as_raw_fd()), buffer.as_mut_ptr(), buffer.len() as u32);
            read.offset(*offset).build().flags(flags)
        });
        // SAFETY: `reads` borrows the files and buffers for the whole call.
        let started = unsafe { self.run(entries.collect()) };
        reads
            .iter_mut()
            .zip(started)
            .map(|(read, done)| finish_reading(read, done.unwrap_or(Ok(0))?))
            .collect()
    }

    pub fn write(&mut self, file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let length = bytes.len().try_into().unwrap_or(u32::MAX);
        let write = opcode::Write::new(types::Fd(file.as_raw_fd()), bytes.as_ptr(), length).offset(offset);
        // SAFETY: the file and the bytes are borrowed for the whole call.
        let done = unsafe { self.run(vec![write.build()]) }.remove(0).unwrap_or(Ok(0))?;
        file.write_all_at(&bytes[done..], offset + done as u64)
    }

    pub fn sync(&mut self, file: &File) -> io::Result<()> {
        let sync = opcode::Fsync::new(types::Fd(file.as_raw_fd())).flags(types::FsyncFlags::DATASYNC);
        // SAFETY: the file is borrowed for the whole call.
        match unsafe { self.run(vec![sync.build()]) }.remove(0) {
            Some(done) => done.map(drop),
            None => file.sync_data(),
        }
    }

    /// The result of each entry, or `None` for each if there is no io_uring.
    ///
    /// # Safety
    /// What the entries point to must be valid until this returns.
    unsafe fn run(&mut self, entries: Vec<squeue::Entry>) -> Vec<Option<io::Result<usize>>> {
        let mut results: Vec<_> = entries.iter().map(|_| None).collect();
        let Some(ring) = &mut self.ring else { return results };
        for (index, entry) in entries.into_iter().enumerate() {
            // SAFETY: the caller keeps the memory valid, and the loop below waits for every entry.
            unsafe { ring.submission().push(&entry.user_data(index as u64)) }.expect("at most DEPTH entries");
        }
        let mut waiting = results.len();
        while waiting > 0 {
            if let Err(error) = ring.submit_and_wait(waiting)
                && !matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::WouldBlock)
            {
                // Returning would free buffers that the kernel may still write to.
                log::error!("io_uring failed with requests in flight: {error}");
                std::process::exit(1);
            }
            for done in ring.completion() {
                let result =
                    done.result().try_into().map_err(|_| io::Error::from_raw_os_error(-done.result()));
                results[done.user_data() as usize] = Some(result);
                waiting -= 1;
            }
        }
        results
    }
}

fn finish_reading(read: &mut Read, mut done: usize) -> io::Result<usize> {
    while done < read.buffer.len() {
        match read.file.read_at(&mut read.buffer[done..], read.offset + done as u64) {
            Ok(0) => break,
            Ok(more) => done += more,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(done)
}
