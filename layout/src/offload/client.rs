//! The client's side of the conversation.

use std::io::{Read, Write};

use zerocopy::IntoBytes;

use super::answer::Answer;
use super::message::{Greeting, OffloadError, Request, Service, receive, send};
use crate::{ChunkWriter, FrameId};

/// Sends events to `thresher serve`, one at a time, and waits for each answer.
///
/// ```no_run
/// use std::os::unix::net::UnixStream;
/// use thresher_layout::{FrameId, offload::Client};
///
/// let mut client = Client::open(UnixStream::connect("thresher.socket")?, "velo")?;
/// let mut modules = vec![Vec::new(); client.service().shape.groups()];
/// modules[0].extend([8.0_f32, 3.0, -287.5].map(f32::to_bits));
/// let answer = client.ask(FrameId { run: 7, frame: 0 }, &modules)?;
/// println!("{} words of tracks", answer.product.len());
/// # Ok::<_, Box<dyn std::error::Error>>(())
/// ```
pub struct Client<S> {
    stream: S,
    service: Service,
}

impl<S: Read + Write> Client<S> {
    /// An empty `preset` asks for the server's only one.
    pub fn open(mut stream: S, preset: &str) -> Result<Self, OffloadError> {
        let unknown = || OffloadError::Refused(format!("there is no preset {preset:?}"));
        let greeted = stream.write_all(Greeting::new(preset).ok_or_else(unknown)?.as_bytes());
        // A server that is full says so and hangs up, perhaps before the greeting is sent.
        let service = receive(&mut stream)?;
        greeted?;
        Ok(Self { stream, service: Service::parse(&service).ok_or(OffloadError::Garbled)? })
    }

    pub fn service(&self) -> &Service {
        &self.service
    }

    /// For an event of one frame, given as the words of each of its groups.
    pub fn ask(&mut self, id: FrameId, groups: &[impl AsRef<[u32]>]) -> Result<Answer, OffloadError> {
        let (shape, groups) = (self.service.shape, groups.iter().map(AsRef::as_ref));
        let is_whole = |words: &[u32]| words.len().is_multiple_of(shape.item_words());
        if groups.len() != shape.groups() || !groups.clone().all(is_whole) {
            return Err(OffloadError::Refused(format!("a frame is to have {shape}")));
        }
        let mut chunk = ChunkWriter::new(shape);
        chunk.push(groups);
        self.ask_packed(id, &chunk.packed())
    }

    /// For an event of any number of consecutive frames, given as a packed chunk.
    pub fn ask_packed(&mut self, first: FrameId, chunk: &[u32]) -> Result<Answer, OffloadError> {
        let (bytes, most) = (size_of_val(chunk), self.service.most_bytes);
        if bytes > most {
            let why = format!("it takes {bytes} bytes, and the server's --chunk-bytes is {most}");
            return Err(OffloadError::Refused(why));
        }
        let request = Request::new(first, bytes);
        send(&mut self.stream, request.as_bytes(), chunk.as_bytes())?;
        let frames = chunk.last().map_or(0, |&frames| frames as usize);
        Answer::parse(&receive(&mut self.stream)?, frames).ok_or(OffloadError::Garbled)
    }
}
