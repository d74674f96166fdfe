//! The MIDAS container: events of banks between two events of text, each under a checksum.

use xxhash_rust::xxh3::xxh3_64;
use zerocopy::{FromBytes, Immutable, IntoBytes};

pub const OPENING: u16 = 0x8000;
pub const CLOSING: u16 = 0x8001;
/// The first bytes of a file.
pub const MAGIC: [u8; 4] = [0x00, 0x80, 0x4D, 0x49];
/// How much of an event [`event_bytes`] needs. No event is shorter.
pub const PREFIX_BYTES: usize = size_of::<EventHeader>() + size_of::<BanksHeader>();

pub(crate) const TEXT_MASK: u16 = 0x494D;
/// 32-bit bank headers, with data aligned to 8 bytes.
const BANK_FLAGS: u32 = 49;
pub(crate) const ALIGNMENT: usize = 8;
pub(crate) const MAX_DATA_BYTES: usize = crate::chunk::MAX_BYTES + 4096;
pub(crate) const CHECKSUM_BANK: [u8; 4] = *b"XXH3";
const CHECKSUM_KEY: &str = ",\"xxh3\":\"";
/// Sixteen hexadecimal digits, a quote and a brace.
const CHECKSUM_TEXT_BYTES: usize = 18;

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(crate) struct EventHeader {
    pub id: u16,
    pub mask: u16,
    serial: u32,
    time: u32,
    pub data_bytes: u32,
}

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(crate) struct BanksHeader {
    pub bytes: u32,
    pub flags: u32,
}

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct BankHeader {
    name: [u8; 4],
    kind: u32,
    bytes: u32,
    zero: u32,
}

/// MIDAS' codes for a bank's element type.
#[derive(Clone, Copy)]
pub enum Kind {
    U8 = 1,
    U32 = 6,
    U64 = 18,
}

pub struct Bank<'a>(pub [u8; 4], pub Kind, pub &'a [u8]);

/// What an event's header says besides its size.
#[derive(Clone, Copy)]
pub struct Stamp {
    pub id: u16,
    pub serial: u32,
    pub unix_time: u32,
}

impl Stamp {
    fn header(self, mask: u16, data_bytes: usize) -> EventHeader {
        let Self { id, serial, unix_time: time } = self;
        EventHeader { id, mask, serial, time, data_bytes: data_bytes as u32 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadEvent {
    #[error("no event starts here")]
    NoEvent,
    #[error("the data end inside an event")]
    CutShort,
    #[error("an event fails its checksum")]
    Checksum,
    #[error("an event's banks make no sense")]
    Banks,
}

/// The size of the event that [`push_banks`] makes.
pub(crate) fn bytes_with_banks(banks: &[Bank]) -> usize {
    let stored = |data_bytes: usize| size_of::<BankHeader>() + data_bytes.next_multiple_of(ALIGNMENT);
    PREFIX_BYTES + banks.iter().map(|bank| stored(bank.2.len())).sum::<usize>() + stored(size_of::<u64>())
}

/// Appends an event of `banks` and, as the last bank, their checksum.
pub fn push_banks(out: &mut Vec<u8>, stamp: Stamp, banks: &[Bank]) {
    let start = out.len();
    let bytes = bytes_with_banks(banks) - PREFIX_BYTES;
    out.reserve(PREFIX_BYTES + bytes);
    out.extend(stamp.header(0, bytes + size_of::<BanksHeader>()).as_bytes());
    out.extend(BanksHeader { bytes: bytes as u32, flags: BANK_FLAGS }.as_bytes());
    for Bank(name, kind, data) in banks.iter().chain([&Bank(CHECKSUM_BANK, Kind::U64, &[0; 8])]) {
        out.extend(
            BankHeader { name: *name, kind: *kind as u32, bytes: data.len() as u32, zero: 0 }.as_bytes(),
        );
        out.extend(*data);
        out.extend(&[0; ALIGNMENT][..data.len().next_multiple_of(ALIGNMENT) - data.len()]);
    }
    out.truncate(out.len() - size_of::<u64>());
    out.extend(xxh3_64(&out[start..]).to_le_bytes());
}

/// Appends a first or last event. `object` is a JSON object, and gains the checksum as its last member.
pub fn push_text(out: &mut Vec<u8>, stamp: Stamp, object: &str) {
    let start = out.len();
    let open = object.strip_suffix('}').expect("the text is a JSON object");
    let bytes = (open.len() + CHECKSUM_KEY.len() + CHECKSUM_TEXT_BYTES).next_multiple_of(ALIGNMENT);
    out.extend(stamp.header(TEXT_MASK, bytes).as_bytes());
    out.extend([open, CHECKSUM_KEY].concat().bytes());
    out.extend(checksum_text(&out[start..]).bytes());
    out.resize(start + size_of::<EventHeader>() + bytes, b' ');
}

fn checksum_text(covered: &[u8]) -> String {
    format!("{:016x}\"}}", xxh3_64(covered))
}

/// The size of the event that `bytes` begin with, judged by its first [`PREFIX_BYTES`] alone.
pub fn event_bytes(bytes: &[u8]) -> Result<usize, BadEvent> {
    let (header, data) = EventHeader::read_from_prefix(bytes).map_err(|_| BadEvent::CutShort)?;
    let (banks, _) = BanksHeader::read_from_prefix(data).map_err(|_| BadEvent::CutShort)?;
    let data_bytes = header.data_bytes as usize;
    let plausible = match header.id {
        OPENING | CLOSING => header.mask == TEXT_MASK,
        _ => banks.flags == BANK_FLAGS && banks.bytes as usize + size_of::<BanksHeader>() == data_bytes,
    };
    let fits = (3 * ALIGNMENT..=MAX_DATA_BYTES).contains(&data_bytes) && data_bytes.is_multiple_of(ALIGNMENT);
    if plausible && fits { Ok(size_of::<EventHeader>() + data_bytes) } else { Err(BadEvent::NoEvent) }
}

/// The time of the event that `bytes` begin with, or 0 if they are too few.
pub fn unix_time(bytes: &[u8]) -> u32 {
    EventHeader::read_from_prefix(bytes).map_or(0, |(header, _)| header.time)
}

/// An event that has passed its checksum.
pub struct Checked<'a> {
    pub id: u16,
    /// The size of the whole event.
    pub bytes: usize,
    data: &'a [u8],
}

impl<'a> Checked<'a> {
    /// Checks the event that `bytes` begin with.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, BadEvent> {
        let event = bytes.get(..event_bytes(bytes)?).ok_or(BadEvent::CutShort)?;
        let (header, data) = EventHeader::read_from_prefix(event).map_err(|_| BadEvent::CutShort)?;
        let intact = if matches!(header.id, OPENING | CLOSING) {
            let end = event.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1);
            let (covered, checksum) = event[..end].split_at(end.saturating_sub(CHECKSUM_TEXT_BYTES));
            checksum == checksum_text(covered).as_bytes()
        } else {
            event.split_last_chunk().is_some_and(|(covered, sum)| xxh3_64(covered).to_le_bytes() == *sum)
        };
        if intact { Ok(Self { id: header.id, bytes: event.len(), data }) } else { Err(BadEvent::Checksum) }
    }

    /// The JSON of a first or last event.
    pub fn text(&self) -> &'a [u8] {
        self.data
    }

    /// The data of the bank with this name.
    pub fn bank(&self, name: [u8; 4]) -> Option<&'a [u8]> {
        let mut rest = &self.data[size_of::<BanksHeader>()..];
        loop {
            let (header, after) = BankHeader::read_from_prefix(rest).ok()?;
            let bytes = header.bytes as usize;
            if header.name == name {
                return after.get(..bytes);
            }
            rest = after.get(bytes.next_multiple_of(ALIGNMENT)..)?;
        }
    }
}
