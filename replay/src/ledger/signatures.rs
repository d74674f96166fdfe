//! Remembers what each stored chunk was, so that a repeat is told from other data under the same id.
//!
//! The latest signatures are in memory. The others lie in tables on disk, where a chunk's sequence number gives
//! its place. A run has one table for each time that its number was used.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use thresher_layout::Counts;
use xxhash_rust::xxh3::xxh3_64;
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes};

/// A table goes round after so many chunks, which is 100 minutes of the whole Mu3e detector.
const PLACES: u64 = 1 << 25;
const MAX_TABLES: u32 = 256;
const MAX_IN_MEMORY: usize = 1 << 15;
/// Signatures that lie this close are written with one call.
const BLOCK_PLACES: u64 = 1024;
const SIGNATURE_BYTES: u64 = size_of::<Signature>() as u64;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    FromBytes,
    IntoBytes,
    Immutable,
    Serialize,
    Deserialize,
)]
#[serde(into = "String", try_from = "String")]
#[repr(C)]
pub(super) struct Signature {
    sequence: u64,
    /// Of the chunk's fingerprint and place. Never 0, which is an empty place in a table.
    data: u64,
    /// Of how it was judged, and of all that came of that.
    method: u32,
    result: u32,
}

impl Signature {
    pub fn of(counts: &Counts) -> Self {
        let Counts { label, settings_hash, fingerprint, frames, bytes, kept, .. } = *counts;
        let end = counts.sequences().end;
        Self {
            sequence: label.sequence,
            data: xxh3_64([fingerprint, label.first_frame, end, frames, bytes].as_bytes()) | 1,
            method: xxh3_64([settings_hash, counts.has_whole_chunk.into()].as_bytes()) as u32,
            result: (counts.digest ^ xxh3_64(kept.as_bytes())) as u32,
        }
    }

    /// A fingerprint covers only part of a chunk, so the results must agree too, wherever they can.
    pub fn is_same_chunk(&self, other: &Self) -> bool {
        (self.sequence, self.data) == (other.sequence, other.data)
            && (self.method != other.method || self.result == other.result)
    }

    fn place(&self) -> u64 {
        self.sequence % PLACES
    }
}

impl From<Signature> for String {
    fn from(Signature { sequence, data, method, result }: Signature) -> Self {
        format!("{sequence}:{data:016x}{method:08x}{result:08x}")
    }
}

impl TryFrom<String> for Signature {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let (sequence, hashes) = text.split_once(':').unwrap_or_default();
        let hashes = u128::from_str_radix(hashes, 16)?;
        let (data, method, result) = ((hashes >> 64) as u64, (hashes >> 32) as u32, hashes as u32);
        Ok(Self { sequence: sequence.parse()?, data, method, result })
    }
}

#[derive(Default)]
pub(super) struct Signatures {
    /// With their runs.
    latest: BTreeSet<(u32, Signature)>,
    tables: Tables,
}

enum Tables {
    /// One after another in a file with no name. The map gives the start of each run's and table's.
    Scratch(Option<File>, HashMap<(u32, u32), u64>),
    /// A file each.
    Lasting(PathBuf),
}

impl Default for Tables {
    fn default() -> Self {
        Self::Scratch(None, HashMap::new())
    }
}

impl Signatures {
    pub fn lasting_in(folder: PathBuf) -> Self {
        Self { latest: BTreeSet::new(), tables: Tables::Lasting(folder) }
    }

    /// A signature that cannot be read is not there, so that the chunk is stored.
    pub fn contains(&mut self, run: u32, signature: &Signature) -> bool {
        let first = (run, Signature { sequence: signature.sequence, ..Signature::new_zeroed() });
        let mut namesakes = self
            .latest
            .range(first..)
            .take_while(|(of, held)| *of == run && held.sequence == signature.sequence);
        let read = |(file, start): (File, u64)| {
            let mut held = Signature::new_zeroed();
            read_up_to_end(&file, held.as_mut_bytes(), start + signature.place() * SIGNATURE_BYTES)
                .map(|()| held)
        };
        namesakes.any(|(_, held)| held.is_same_chunk(signature))
            || (0..MAX_TABLES)
                .map_while(|table| self.tables.open(run, table, false).and_then(read).ok())
                .any(|held| held.is_same_chunk(signature))
    }

    pub fn insert(&mut self, run: u32, signature: Signature) {
        self.latest.insert((run, signature));
        // Lasting ones wait until their chunks are safe.
        if self.is_crowded()
            && matches!(self.tables, Tables::Scratch(..))
            && let Err(error) = self.save(|_| true)
        {
            log::warn!(
                "cannot write a temporary file, so a chunk that comes twice may be taken twice: {error}"
            );
            self.latest.clear();
        }
    }

    pub fn is_crowded(&self) -> bool {
        self.latest.len() > MAX_IN_MEMORY
    }

    /// Moves the signatures of the chosen runs to disk.
    pub fn save(&mut self, chosen: impl Fn(u32) -> bool) -> io::Result<()> {
        let all: Vec<_> = self.latest.extract_if(.., |(run, _)| chosen(*run)).collect();
        for of_run in all.chunk_by(|a, b| a.0 == b.0) {
            let mut signatures: Vec<Signature> = of_run.iter().map(|&(_, signature)| signature).collect();
            signatures.sort_by_key(Signature::place);
            for table in 0..MAX_TABLES {
                let (file, start) = self.tables.open(of_run[0].0, table, true)?;
                signatures = write(&file, start, &signatures)?;
                if matches!(self.tables, Tables::Lasting(_)) {
                    file.sync_data()?;
                }
                if signatures.is_empty() {
                    break;
                }
            }
        }
        Ok(())
    }
}

impl Tables {
    /// The file, and where the table starts in it.
    fn open(&mut self, run: u32, table: u32, create: bool) -> io::Result<(File, u64)> {
        match self {
            Self::Lasting(folder) => {
                let path = folder.join(format!("run{run:06}-{table}.marks"));
                Ok((File::options().read(true).write(create).create(create).open(path)?, 0))
            }
            Self::Scratch(_, starts) if !create && !starts.contains_key(&(run, table)) => {
                Err(ErrorKind::NotFound.into())
            }
            Self::Scratch(file, starts) => {
                let (next, opened) = (starts.len() as u64 * PLACES * SIGNATURE_BYTES, file.take());
                let file = file.insert(opened.map_or_else(tempfile::tempfile, Ok)?);
                Ok((file.try_clone()?, *starts.entry((run, table)).or_insert(next)))
            }
        }
    }
}

/// How many sequence numbers a table reaches over.
pub(crate) fn signed_chunks(table: &Path) -> io::Result<u64> {
    Ok(table.metadata()?.len() / SIGNATURE_BYTES)
}

/// `signatures` are in order of place. Returns those whose place holds another chunk with the same id.
fn write(file: &File, start: u64, signatures: &[Signature]) -> io::Result<Vec<Signature>> {
    let mut displaced = Vec::new();
    for block in signatures.chunk_by(|a, b| a.place() / BLOCK_PLACES == b.place() / BLOCK_PLACES) {
        let (first, last) = (block[0].place(), block[block.len() - 1].place());
        let (mut places, offset) =
            (vec![Signature::new_zeroed(); (last - first + 1) as usize], start + first * SIGNATURE_BYTES);
        read_up_to_end(file, places.as_mut_bytes(), offset)?;
        for &signature in block {
            let held = &mut places[(signature.place() - first) as usize];
            if held.data != 0 && held.sequence == signature.sequence && *held != signature {
                displaced.push(signature);
            } else {
                *held = signature;
            }
        }
        file.write_all_at(places.as_bytes(), offset)?;
    }
    Ok(displaced)
}

/// Leaves as it is the part of `buffer` that lies past the file's end.
fn read_up_to_end(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    let bytes = file.metadata()?.len().saturating_sub(offset).min(buffer.len() as u64);
    file.read_exact_at(&mut buffer[..bytes as usize], offset)
}
