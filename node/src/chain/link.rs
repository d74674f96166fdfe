//! A connection on which every wait has a deadline, and ends when the stop is overdue.

use std::io::{self, ErrorKind, IoSlice, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use thresher_layout::wire::{Head, Message};
use thresher_layout::{ChunkShape, Histogram, Outcome};
use thresher_replay::recording::encoder;
use zerocopy::{FromBytes, IntoBytes};

use crate::stop::{POLL, Stop};

/// Large bodies are written and read in steps of this size.
const STEP: usize = 1 << 20;

/// One thread may read while another writes.
pub struct Link {
    stream: TcpStream,
    stop: Stop,
    /// The size of the caller's slots and the shape of its chunks, which limit the messages. The handshake sets them.
    pub(super) chunk_bytes: usize,
    pub(super) shape: ChunkShape,
}

impl Link {
    pub(super) fn new(stream: TcpStream, stop: &Stop) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(POLL))?;
        stream.set_write_timeout(Some(POLL))?;
        Ok(Self { stream, stop: stop.clone(), chunk_bytes: 0, shape: ChunkShape::default() })
    }

    /// The parts of the body go to the socket from where they are.
    pub fn send(&self, message: Message, [front, back]: [&[u8]; 2], timeout: Duration) -> Result<()> {
        let head = message.head(front.len() + back.len());
        self.write([head.as_bytes(), front, back], Instant::now() + timeout)
    }

    /// Its events are made as they are sent, since they can be many times the size of their chunk.
    pub(crate) fn send_outcome(
        &self,
        outcome: &Outcome,
        histograms: &[Histogram],
        timeout: Duration,
    ) -> Result<()> {
        let (mut tail, deadline) = (Vec::new(), Instant::now() + timeout);
        histograms.iter().for_each(|histogram| encoder(&mut tail).histogram(histogram));
        let mut unsent = Message::Outcome.head(outcome.encoded_bytes() + tail.len()).as_bytes().to_vec();
        encoder(&mut unsent).outcome_in_steps(outcome, |unsent| {
            if unsent.len() >= STEP {
                self.write([unsent], deadline)?;
                unsent.clear();
            }
            anyhow::Ok(())
        })?;
        self.write([&unsent, &tail], deadline)
    }

    /// The next message, and the size of the body that the caller must read next.
    pub fn receive(&self, timeout: Duration) -> Result<(Message, usize)> {
        self.parse(self.read_value(Instant::now() + timeout)?)
    }

    pub(super) fn parse(&self, head: Head) -> Result<(Message, usize)> {
        Ok(Message::parse(head, self.chunk_bytes, self.shape)?)
    }

    /// The buffer grows only as bytes come, so a size that is merely claimed costs nothing.
    pub(super) fn read_body(&self, body: &mut Vec<u8>, bytes: usize, timeout: Duration) -> Result<()> {
        let deadline = Instant::now() + timeout;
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
