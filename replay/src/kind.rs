//! What a file is. Its first bytes say, and its name only where they cannot.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use thresher_layout::midas;
use zerocopy::IntoBytes;

use crate::unpack::{LZ4_MAGIC, Unpacked, is_compressed};

pub(crate) const RECORDING_SUFFIXES: [&str; 4] = [".mid", ".mid.lz4", ".mid.gz", ".mid.partial"];
pub(crate) const RAW_SUFFIX: &str = ".chunks";
const TABLE_SUFFIXES: [&str; 3] = [".csv", ".tsv", ".txt"];
const ROOT_MAGIC: &[u8] = b"root\0";
const UTF16_MARKS: [&[u8]; 2] = [b"\xFF\xFE", b"\xFE\xFF"];
const UNREAD_MAGICS: [(&[u8], &str); 6] = [
    (b"\x28\xB5\x2F\xFD", "compressed with zstd: unpack it first"),
    (b"\xFD7zXZ\0", "compressed with xz: unpack it first"),
    (b"BZh91AY&SY", "compressed with bzip2: unpack it first"),
    (b"PK\x03\x04", "a zip archive, or a spreadsheet: unpack it, or save it as CSV"),
    (b"PAR1\x15", "a Parquet file: save it as CSV"),
    (b"\x89HDF\r\n", "an HDF5 file: save it as CSV"),
];
const SAMPLE_BYTES: u64 = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// It has no mark of its own, so it is whatever is nothing else.
    RawDump,
    Recording,
    Table,
    Root,
    Caen(Caen),
    /// What it is, and what to do.
    Unread(&'static str),
}

/// The files of waveforms that CAEN's programs write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Caen {
    WaveDumpBinary,
    WaveDumpText,
    CompassBinary,
    CompassText,
}

impl Caen {
    /// The bytes of a WaveDump record's head: its size, board, pattern, channel, event number and time tag.
    pub const WAVEDUMP_HEAD_BYTES: usize = 24;

    fn of(start: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(start).trim_start_matches('\u{feff}').to_ascii_lowercase();
        match start {
            _ if text.starts_with("record length:") => Some(Self::WaveDumpText),
            _ if text.split(['\n', '\r']).any(|line| Self::compass_delimiter(line).is_some()) => {
                Some(Self::CompassText)
            }
            [0xE0..=0xEF, 0xCA, _, 0, _, 0, ..] => Some(Self::CompassBinary),
            _ => None,
        }
    }

    /// If the line is CoMPASS's header. CoMPASS writes semicolons, but a spreadsheet may have saved the file since.
    pub fn compass_delimiter(line: &str) -> Option<char> {
        let bare = line.replace(['"', ' '], "").to_ascii_lowercase();
        [';', ',', '\t']
            .into_iter()
            .find(|&mark| bare.split(mark).take(3).eq(["board", "channel", "timetag"]))
    }

    /// It has no mark of its own. But its first record has a channel, and ends the file or is followed by its like
    /// for another channel or event. A raw dump may repeat itself, but then in every word.
    fn is_wavedump(path: &Path) -> io::Result<bool> {
        let (mut file, mut head, mut next) = (Unpacked::new(File::open(path)?), [0_u32; 6], [0_u32; 6]);
        file.read_exact(head.as_mut_bytes())?;
        let [bytes, board, _, channel, ..] = head;
        let samples = u64::from(bytes).saturating_sub(Self::WAVEDUMP_HEAD_BYTES as u64);
        if !(2..64 << 20).contains(&samples)
            || channel >= 64
            || io::copy(&mut (&mut file).take(samples), &mut io::sink())? < samples
        {
            return Ok(false);
        }
        Ok(file.read_exact(next.as_mut_bytes()).is_err()
            || (next[..2] == [bytes, board] && next[3..5] != head[3..5]))
    }
}

impl fmt::Display for Caen {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let is_wavedump = matches!(self, Self::WaveDumpBinary | Self::WaveDumpText);
        write!(out, "CAEN's {}", if is_wavedump { "WaveDump" } else { "CoMPASS" })
    }
}

impl Kind {
    pub fn of(path: &Path) -> io::Result<Self> {
        let name = path.as_os_str().as_encoded_bytes().to_ascii_lowercase();
        let named = |suffixes: &[&str]| suffixes.iter().any(|suffix| name.ends_with(suffix.as_bytes()));
        let (mut start, mut content) = (Vec::new(), Vec::new());
        // To look into a pipe would be to empty it. A file that is absent is for its reader to report.
        if path.is_file() {
            File::open(path)?.take(SAMPLE_BYTES).read_to_end(&mut start)?;
            // What cannot be unpacked is for its reader to report.
            let _ = Unpacked::new(File::open(path)?).take(SAMPLE_BYTES).read_to_end(&mut content);
        }
        let unread = UNREAD_MAGICS.iter().find(|(magic, _)| content.starts_with(magic));
        let compressed = is_compressed(&start) && !content.is_empty();
        Ok(match unread {
            _ if content.starts_with(&midas::MAGIC) => Self::Recording,
            _ if named(&[RAW_SUFFIX]) && !compressed => Self::RawDump,
            Some((_, what)) => Self::Unread(what),
            _ if content.starts_with(ROOT_MAGIC) && compressed => {
                Self::Unread("a compressed ROOT file: unpack it first")
            }
            _ if content.starts_with(ROOT_MAGIC) || named(&[".root"]) => Self::Root,
            _ if named(&RECORDING_SUFFIXES) => Self::Recording,
            _ if let Some(format) = Caen::of(&content) => Self::Caen(format),
            _ if !content.is_empty() && !is_text(&content) && Caen::is_wavedump(path).unwrap_or(false) => {
                Self::Caen(Caen::WaveDumpBinary)
            }
            _ if is_named_as_wavedump(&name)
                && !content.is_empty()
                && !(is_text(&content) && content.iter().any(u8::is_ascii_alphabetic)) =>
            {
                Self::Unread("a WaveDump file without sound headers: set OUTPUT_FILE_HEADER to YES")
            }
            _ if named(&TABLE_SUFFIXES) || is_text(&content) => Self::Table,
            _ if compressed => Self::Unread("compressed, and no recording or table: unpack a raw dump first"),
            _ if start.starts_with(LZ4_MAGIC) => Self::Recording,
            _ if named(&[".gz"]) => Self::Unread("a damaged gzip file"),
            _ => Self::RawDump,
        })
    }
}

fn is_named_as_wavedump(name: &[u8]) -> bool {
    let stem = name.strip_suffix(b".dat").or(name.strip_suffix(b".txt")).unwrap_or_default();
    let digits = stem.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    digits > 0 && stem[..stem.len() - digits].ends_with(b"wave")
}

/// Hits, as floats or as pixel ids, are full of control characters.
fn is_text(start: &[u8]) -> bool {
    let is_utf16 = UTF16_MARKS.iter().any(|mark| start.starts_with(mark));
    let fits = |&byte: &u8| !byte.is_ascii_control() || byte.is_ascii_whitespace() || (is_utf16 && byte == 0);
    start.iter().all(fits) && start.iter().any(u8::is_ascii_alphanumeric)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_raw_dump_that_repeats_itself_is_not_taken_for_wavedump() {
        let folder = tempfile::tempdir().unwrap();
        let kind = |step: u32| {
            let words = Vec::from_iter((0..128).flat_map(|record| [32, 0, 0, 0, step * record, 0, 0, 0]));
            std::fs::write(folder.path().join("data"), words.as_bytes()).unwrap();
            Kind::of(&folder.path().join("data")).unwrap()
        };
        assert!(matches!([kind(0), kind(1)], [Kind::RawDump, Kind::Caen(Caen::WaveDumpBinary)]));
    }
}
