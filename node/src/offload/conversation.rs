//! All that the server says to one client, on that client's own thread.

use std::io::{self, Read};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::{Duration, Instant};

use thresher_layout::FrameId;
use thresher_layout::offload::{Greeting, Request, reply};
use zerocopy::{FromBytes, IntoBytes};

use super::batcher::{self, Batcher};
use super::queue::ClientSlot;
use crate::bad_chunk::parse_chunk;

/// How long a client may stall within a message, or leave a reply unread. Between events it may take any time.
const STALL_TIMEOUT: Duration = Duration::from_secs(10);
/// Memory for an event grows in such steps, so that a size that is only claimed costs little.
const STEP_WORDS: usize = 1 << 16;

/// An error ends only this conversation.
pub(super) fn converse(batchers: &[Batcher], stream: &UnixStream) -> io::Result<()> {
    stream.set_read_timeout(Some(STALL_TIMEOUT))?;
    stream.set_write_timeout(Some(STALL_TIMEOUT))?;
    let batcher =
        match Greeting::read_from_io(stream)?.preset().and_then(|name| batcher::find(batchers, &name)) {
            Ok(batcher) => batcher,
            Err(why) => return reply(stream, Err(&why)),
        };
    let (slot, mut words) = (batcher.queue.slot(), Arc::default());
    reply(stream, Ok(&batcher.service.to_bytes()))?;
    loop {
        let request = await_request(stream)?;
        let (bytes, most) = (request.bytes as usize, batcher.service.most_bytes);
        if bytes > most || !bytes.is_multiple_of(size_of::<u32>()) {
            batcher.metrics.count_refusal();
            let why =
                format!("an event is whole words, and at most {most} bytes (--chunk-bytes): not {bytes}");
            return reply(stream, Err(&why));
        }
        read_words(stream, Arc::make_mut(&mut words), bytes / size_of::<u32>())?;
        let answer =
            answer(batcher, &slot, request.first(), &words).inspect_err(|_| batcher.metrics.count_refusal());
        reply(stream, answer.as_deref().map_err(String::as_str))?;
    }
}

fn answer(
    batcher: &Batcher,
    slot: &ClientSlot,
    first: FrameId,
    words: &Arc<Vec<u32>>,
) -> Result<Vec<u8>, String> {
    let (arrived, chunk) = (Instant::now(), parse_chunk(words.as_bytes(), batcher.service.shape)?);
    first.frame.checked_add(chunk.frame_count() as u64).ok_or("its frame numbers run past 2^64")?;
    let answer = slot.ask(first, words)?;
    batcher.record(|recorder| recorder.record(first, &chunk, &answer));
    batcher.metrics.count_answer(arrived.elapsed());
    Ok(answer.to_bytes())
}

fn await_request(mut stream: &UnixStream) -> io::Result<Request> {
    let mut head = [0; size_of::<Request>()];
    let begun = loop {
        match stream.read(&mut head) {
            Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {}
            read => break read?,
        }
    };
    stream.read_exact(&mut head[begun..])?;
    Ok(zerocopy::transmute!(head))
}

fn read_words(mut stream: &UnixStream, words: &mut Vec<u32>, count: usize) -> io::Result<()> {
    words.clear();
    while words.len() < count {
        let filled = words.len();
        words.resize(count.min(filled + STEP_WORDS), 0);
        stream.read_exact(words[filled..].as_mut_bytes())?;
    }
    Ok(())
}
