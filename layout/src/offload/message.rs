//! The greeting, the request and the reply.

use std::io::{self, IoSlice, Read, Write};

use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::{ChunkShape, FrameId};

const MAGIC: [u8; 8] = *b"THRSHASK";
const VERSION: u32 = 1;
const NAME_BYTES: usize = 32;
/// The status of a reply whose body is not the text of an error.
const DONE: u32 = 0;

/// How a client begins.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Greeting {
    magic: [u8; 8],
    version: u32,
    /// Padded with zeros.
    preset: [u8; NAME_BYTES],
}

impl Greeting {
    pub(super) fn new(preset: &str) -> Option<Self> {
        let mut name = [0; NAME_BYTES];
        name.get_mut(..preset.len())?.copy_from_slice(preset.as_bytes());
        Some(Self { magic: MAGIC, version: VERSION, preset: name })
    }

    /// The preset that is asked for, or why the greeting is not understood.
    pub fn preset(&self) -> Result<String, String> {
        match self {
            Self { magic: MAGIC, version: VERSION, preset } => {
                Ok(String::from_utf8_lossy(preset).trim_end_matches('\0').into())
            }
            Self { magic: MAGIC, version, .. } => {
                Err(format!("the client speaks version {version}, and this server version {VERSION}"))
            }
            _ => Err("that is not how a client of thresher begins".into()),
        }
    }
}

/// What a server offers under the name of one preset.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Service {
    pub shape: ChunkShape,
    /// The largest event that it takes, as a packed chunk.
    pub most_bytes: usize,
    /// The selection, its settings and its tables: JSON, as in the header of a recording.
    pub header: String,
}

impl Service {
    pub fn new(shape: ChunkShape, most_bytes: usize, header: String) -> Self {
        Self { shape, most_bytes, header }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let sizes = [self.shape.groups(), self.shape.item_words(), self.most_bytes].map(|size| size as u32);
        [sizes.as_bytes(), self.header.as_bytes()].concat()
    }

    pub(super) fn parse(bytes: &[u8]) -> Option<Self> {
        let ([groups, item_words, most_bytes], header) = <[u32; 3]>::read_from_prefix(bytes).ok()?;
        let shape = ChunkShape::checked(groups.into(), item_words.into())?;
        Some(Self::new(shape, most_bytes as usize, str::from_utf8(header).ok()?.into()))
    }
}

/// A packed chunk of `bytes` follows it.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Request {
    pub bytes: u32,
    run: u32,
    frame: u64,
}

impl Request {
    pub(super) fn new(first: FrameId, bytes: usize) -> Self {
        Self { bytes: bytes as u32, run: first.run, frame: first.frame }
    }

    pub fn first(&self) -> FrameId {
        FrameId { run: self.run, frame: self.frame }
    }
}

/// Sends a status, a size and a body: what was asked for, or the text of an error.
pub fn reply(out: impl Write, body: Result<&[u8], &str>) -> io::Result<()> {
    let (status, body) = body.map_or_else(|why| (1, why.as_bytes()), |body| (DONE, body));
    let bytes = u32::try_from(body.len()).map_err(io::Error::other)?;
    send(out, [status, bytes].as_bytes(), body)
}

/// In one call where it fits, so that the peer is woken once.
pub(super) fn send(mut out: impl Write, head: &[u8], body: &[u8]) -> io::Result<()> {
    let sent = match out.write_vectored(&[head, body].map(IoSlice::new)) {
        Err(error) if error.kind() == io::ErrorKind::Interrupted => 0,
        sent => sent?,
    };
    out.write_all(head.get(sent..).unwrap_or_default())?;
    out.write_all(&body[sent.saturating_sub(head.len())..])
}

pub(super) fn receive(mut from: impl Read) -> Result<Vec<u8>, OffloadError> {
    let [status, bytes] = <[u32; 2]>::read_from_io(&mut from)?;
    // Room is made for what comes, and not for what is claimed.
    let mut body = Vec::with_capacity((bytes as usize).min(1 << 20));
    if from.take(bytes.into()).read_to_end(&mut body)? < bytes as usize {
        return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
    }
    if status == DONE { Ok(body) } else { Err(OffloadError::Refused(String::from_utf8_lossy(&body).into())) }
}

/// Why there is no answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OffloadError {
    /// Only after this one can a client go on to its next event.
    #[error("{0}")]
    Refused(String),
    #[error("the reply is not that of a thresher server")]
    Garbled,
    #[error("the server has gone")]
    Gone,
    /// The stream's own time-out has passed.
    #[error("the server does not answer")]
    Silent,
    #[error(transparent)]
    Io(io::Error),
}

impl From<io::Error> for OffloadError {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::*;
        match error.kind() {
            UnexpectedEof | BrokenPipe | ConnectionReset => Self::Gone,
            WouldBlock | TimedOut => Self::Silent,
            _ => Self::Io(error),
        }
    }
}
