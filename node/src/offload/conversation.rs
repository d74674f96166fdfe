//! All that the server says to one client, on that client's own thread.

use std::io::{self, Read};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::{Duration, Instant};

use memmap2::MmapMut;
use rustix::event::PollFlags;
use thresher_layout::offload::{Greeting, Request, reply};
use thresher_layout::{Chunk, FrameId};
use zerocopy::FromBytes;

use super::batcher::{self, Batcher};
use super::queue::ClientSlot;
use crate::bad_chunk;
use crate::timed::{Timed, is_ready};

/// How long a client may stall within a message, or leave a reply unread. Between events it may take any time.
const STALL_TIMEOUT: Duration = Duration::from_secs(10);
/// A client that has been idle for so long holds no memory.
const IDLE_TIMEOUT: Duration = Duration::from_millis(250);

/// An error ends only this conversation.
pub(super) fn converse(batchers: &[Batcher], socket: &UnixStream) -> io::Result<()> {
    socket.set_nonblocking(true)?;
    let mut stream = Timed(socket, || STALL_TIMEOUT);
    let batcher =
        match Greeting::read_from_io(stream)?.preset().and_then(|name| batcher::find(batchers, &name)) {
            Ok(batcher) => batcher,
            Err(why) => return reply(stream, Err(&why)),
        };
    let (slot, mut buffer) = (batcher.queue.slot(), None);
    reply(stream, Ok(&batcher.service.to_bytes()))?;
    loop {
        if !is_ready(socket, PollFlags::IN, Some(IDLE_TIMEOUT))? {
            buffer = None;
            is_ready(socket, PollFlags::IN, None)?;
        }
        let request = Request::read_from_io(stream)?;
        let (bytes, most) = (request.bytes as usize, batcher.service.most_bytes);
        if bytes > most || !bytes.is_multiple_of(size_of::<u32>()) {
            batcher.metrics.count_refusal();
            let why =
                format!("an event is whole words, and at most {most} bytes (--chunk-bytes): not {bytes}");
            return reply(stream, Err(&why));
        }
        // Unlike the allocator's, mapped memory is taken only as bytes come, and goes back to the system when dropped.
        let mut event = match buffer.take() {
            Some(buffer) => buffer,
            None => MmapMut::map_anon(most)?,
        };
        stream.read_exact(&mut event[..bytes])?;
        let event = Arc::new(event);
        let answer = answer(batcher, &slot, request.first(), &event, bytes)
            .inspect_err(|_| batcher.metrics.count_refusal());
        buffer = Arc::into_inner(event);
        reply(stream, answer.as_deref().map_err(String::as_str))?;
    }
}

fn answer(
    batcher: &Batcher,
    slot: &ClientSlot,
    first: FrameId,
    buffer: &Arc<MmapMut>,
    bytes: usize,
) -> Result<Vec<u8>, String> {
    let (arrived, shape) = (Instant::now(), batcher.service.shape);
    let chunk =
        Chunk::parse(&buffer[..bytes], shape).map_err(|broken| bad_chunk::describe(&broken, shape))?;
    first.frame.checked_add(chunk.frame_count() as u64).ok_or("its frame numbers run past 2^64")?;
    let answer = slot.ask(first, buffer, bytes)?;
    batcher.record(|recorder| recorder.record(first, &chunk, &answer));
    batcher.metrics.count_answer(arrived.elapsed());
    Ok(answer.to_bytes())
}
