//! A connection on which every wait has a deadline, and ends when the stop is overdue.

use std::io::{self, ErrorKind, IoSlice, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use thresher_layout::wire::{Head, Message};
use zerocopy::{FromBytes, IntoBytes};

use crate::stop::{POLL, Stop};

/// One thread may read while another writes.
pub struct Link {
    stream: TcpStream,
    stop: Stop,
    /// The size of the caller's slots, which limits the messages. The handshake sets it.
    pub(super) chunk_bytes: usize,
}

impl Link {
    pub(super) fn new(stream: TcpStream, stop: &Stop) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(POLL))?;
        stream.set_write_timeout(Some(POLL))?;
        Ok(Self { stream, stop: stop.clone(), chunk_bytes: 0 })
    }

    /// The parts of the body go to the socket from where they are.
    pub fn send(&self, message: Message, [front, back]: [&[u8]; 2], patience: Duration) -> Result<()> {
        let head = message.head(front.len() + back.len());
        self.write([head.as_bytes(), front, back], Instant::now() + patience)
    }

    /// The next message, and the size of the body that the caller must read next.
    pub fn receive(&self, patience: Duration) -> Result<(Message, usize)> {
        Ok(Message::parse(self.read_value::<Head>(Instant::now() + patience)?, self.chunk_bytes)?)
    }

    /// The buffer grows only as bytes come, so a size that is merely claimed costs nothing.
    pub(super) fn read_body(&self, body: &mut Vec<u8>, bytes: usize, patience: Duration) -> Result<()> {
        const STEP: usize = 1 << 20;
        let deadline = Instant::now() + patience;
        body.clear();
        for start in (0..bytes).step_by(STEP) {
            body.resize(bytes.min(start + STEP), 0);
            self.read(&mut body[start..], deadline)?;
        }
        Ok(())
    }

    /// Ends the waits of both threads at once.
    pub(super) fn shut(&self) {
        let _ = self.stream.shutdown(Shutdown::Both);
    }

    pub(super) fn read_value<T: FromBytes + IntoBytes>(&self, deadline: Instant) -> Result<T> {
        let mut value = T::new_zeroed();
        self.read(value.as_mut_bytes(), deadline)?;
        Ok(value)
    }

    pub(super) fn read(&self, buffer: &mut [u8], deadline: Instant) -> Result<()> {
        self.transfer(buffer.len(), deadline, |done| (&self.stream).read(&mut buffer[done..]))
    }

    pub(super) fn write<const N: usize>(&self, parts: [&[u8]; N], deadline: Instant) -> Result<()> {
        self.transfer(parts.iter().map(|part| part.len()).sum(), deadline, |done| {
            let mut slices = parts.map(IoSlice::new);
            let mut rest = &mut slices[..];
            IoSlice::advance_slices(&mut rest, done);
            (&self.stream).write_vectored(rest)
        })
    }

    /// It tries before it looks at the clock, since it may be this process that was held up.
    fn transfer(
        &self,
        bytes: usize,
        deadline: Instant,
        mut step: impl FnMut(usize) -> io::Result<usize>,
    ) -> Result<()> {
        let mut done = 0;
        while done < bytes {
            match step(done) {
                Ok(0) => bail!("the peer has closed the connection"),
                Ok(more) => done += more,
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                Err(error) => return Err(error.into()),
            }
            if done < bytes {
                ensure!(!self.stop.is_overdue(), "this process is stopping");
                ensure!(Instant::now() < deadline, "the peer has timed out");
            }
        }
        Ok(())
    }
}
