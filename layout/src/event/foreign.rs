//! Knows the MIDAS events of other equipment, which have no checksum, by their structure.

use zerocopy::FromBytes;

use super::stored::{AXES_BANK, FRAME_BANK, LABEL_BANK, PRODUCT_BANK};
use crate::midas::{self, BanksHeader, EventHeader};

/// A line of MIDAS' message log: text, with no banks.
const MESSAGE: u16 = 0x8002;
const MAX_MESSAGE_BYTES: usize = 4096;
/// Each of our events starts with one of these and ends with the checksum, so damage to one name leaves another.
const OUR_BANKS: [[u8; 4]; 5] = [LABEL_BANK, FRAME_BANK, AXES_BANK, PRODUCT_BANK, midas::CHECKSUM_BANK];

/// The size that an event claims in its first [`midas::PREFIX_BYTES`], if they may be a foreign one's.
pub fn claimed_bytes(prefix: &[u8]) -> Option<usize> {
    let (header, data) = EventHeader::read_from_prefix(prefix).ok()?;
    let data_bytes = header.data_bytes as usize;
    let plausible = match header.id {
        midas::OPENING | midas::CLOSING => false,
        MESSAGE => header.mask != midas::TEXT_MASK && data_bytes <= MAX_MESSAGE_BYTES,
        _ => {
            let (banks, _) = BanksHeader::read_from_prefix(data).ok()?;
            banks.bytes as usize + size_of::<BanksHeader>() == data_bytes
        }
    };
    (plausible && data_bytes <= midas::MAX_DATA_BYTES).then_some(size_of::<EventHeader>() + data_bytes)
}

/// Whether these bytes are one whole event, and not a damaged one of ours.
pub fn is_event(event: &[u8]) -> bool {
    let Ok((header, data)) = EventHeader::read_from_prefix(event) else { return false };
    claimed_bytes(event) == Some(event.len())
        && if header.id == MESSAGE { str::from_utf8(data).is_ok() } else { follow_banks(data).is_some() }
}

fn follow_banks(data: &[u8]) -> Option<()> {
    let (BanksHeader { flags, .. }, mut rest) = BanksHeader::read_from_prefix(data).ok()?;
    while !rest.is_empty() {
        let name = rest.first_chunk::<4>().filter(|name| !OUR_BANKS.contains(name))?;
        let after = &rest[name.len()..];
        // The three forms of a bank's header: type and size in 16 bits, in 32, and in 32 with padding.
        let (bytes, data) = match flags {
            1 => <[u16; 2]>::read_from_prefix(after).map(|([_, bytes], data)| (bytes.into(), data)).ok()?,
            17 => <[u32; 2]>::read_from_prefix(after).map(|([_, bytes], data)| (bytes, data)).ok()?,
            49 => <[u32; 3]>::read_from_prefix(after).map(|([_, bytes, _], data)| (bytes, data)).ok()?,
            _ => return None,
        };
        rest = data.get((bytes as usize).next_multiple_of(midas::ALIGNMENT)..)?;
    }
    Some(())
}
