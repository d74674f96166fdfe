//! A socket whose waits end in time. Its own time-outs do not ensure that: one starts again after a partial write.

use std::io::{self, ErrorKind, IoSlice, Read, Write};
use std::os::fd::AsFd;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;

/// A non-blocking socket, and what says how long the next wait may be.
#[derive(Clone, Copy)]
pub(crate) struct Timed<S, F>(pub S, pub F);

/// Whether the socket has become ready within the limit.
pub(crate) fn is_ready(socket: impl AsFd, wanted: PollFlags, limit: Option<Duration>) -> io::Result<bool> {
    let limit = limit.map(|limit| limit.try_into().expect("the limit is short"));
    Ok(retry_on_intr(|| poll(&mut [PollFd::new(&socket, wanted)], limit.as_ref()))? > 0)
}

impl<S: AsFd, F: Fn() -> Duration> Timed<S, F> {
    fn retry(
        &mut self,
        wanted: PollFlags,
        mut call: impl FnMut(&mut S) -> io::Result<usize>,
    ) -> io::Result<usize> {
        loop {
            let limit = (self.1)();
            match call(&mut self.0) {
                _ if limit.is_zero() => break,
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                done => return done,
            }
            if !is_ready(&self.0, wanted, Some(limit))? {
                break;
            }
        }
        Err(ErrorKind::TimedOut.into())
    }
}

impl<S: AsFd + Read, F: Fn() -> Duration> Read for Timed<S, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.retry(PollFlags::IN, |socket| socket.read(buffer))
    }
}

impl<S: AsFd + Write, F: Fn() -> Duration> Write for Timed<S, F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_vectored(&[IoSlice::new(bytes)])
    }

    fn write_vectored(&mut self, parts: &[IoSlice]) -> io::Result<usize> {
        self.retry(PollFlags::OUT, |socket| socket.write_vectored(parts))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
