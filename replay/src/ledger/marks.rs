//! Remembers what each stored chunk was, so that a repeat is told from other data under the same id.
//!
//! The latest marks are in memory. The others lie in tables on disk, where a chunk's sequence number gives
//! its place. A run has one table for each time that its number was used.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use thresher_layout::Counts;
use xxhash_rust::xxh3::xxh3_64;
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes};

/// A table goes round after so many chunks, which is 100 minutes of the whole Mu3e detector.
const PLACES: u64 = 1 << 25;
const MOST_TABLES: u32 = 256;
const MOST_IN_MEMORY: usize = 1 << 15;
/// Marks that lie this close are written with one call.
const BLOCK_PLACES: u64 = 1024;
const MARK_BYTES: u64 = size_of::<Mark>() as u64;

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
pub(super) struct Mark {
    sequence: u64,
    /// Of the chunk's fingerprint and place. Never 0, which is an empty place in a table.
    data: u64,
    /// Of how it was judged, and of all that came of that.
    method: u32,
    result: u32,
}

impl Mark {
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

impl From<Mark> for String {
    fn from(Mark { sequence, data, method, result }: Mark) -> Self {
        format!("{sequence}:{data:016x}{method:08x}{result:08x}")
    }
}

impl TryFrom<String> for Mark {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let (sequence, hashes) = text.split_once(':').unwrap_or_default();
        let hashes = u128::from_str_radix(hashes, 16)?;
        let (data, method, result) = ((hashes >> 64) as u64, (hashes >> 32) as u32, hashes as u32);
        Ok(Self { sequence: sequence.parse()?, data, method, result })
    }
}

#[derive(Default)]
pub(super) struct Marks {
    /// With their runs.
    latest: BTreeSet<(u32, Mark)>,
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

impl Marks {
    pub fn lasting_in(folder: PathBuf) -> Self {
        Self { latest: BTreeSet::new(), tables: Tables::Lasting(folder) }
    }

    /// A mark that cannot be read is not there, so that the chunk is stored.
    pub fn contains(&mut self, run: u32, mark: &Mark) -> bool {
        let first = (run, Mark { sequence: mark.sequence, ..Mark::new_zeroed() });
        let mut namesakes =
            self.latest.range(first..).take_while(|(of, held)| *of == run && held.sequence == mark.sequence);
        let read = |(file, start): (File, u64)| {
            let mut held = Mark::new_zeroed();
            read_up_to_end(&file, held.as_mut_bytes(), start + mark.place() * MARK_BYTES).map(|()| held)
        };
        namesakes.any(|(_, held)| held.is_same_chunk(mark))
            || (0..MOST_TABLES)
                .map_while(|table| self.tables.open(run, table, false).and_then(read).ok())
                .any(|held| held.is_same_chunk(mark))
    }

    pub fn insert(&mut self, run: u32, mark: Mark) {
        self.latest.insert((run, mark));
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
        self.latest.len() > MOST_IN_MEMORY
    }

    /// Moves the marks of the chosen runs to disk.
    pub fn save(&mut self, chosen: impl Fn(u32) -> bool) -> io::Result<()> {
        let all: Vec<_> = self.latest.extract_if(.., |(run, _)| chosen(*run)).collect();
        for of_run in all.chunk_by(|a, b| a.0 == b.0) {
            let mut marks: Vec<Mark> = of_run.iter().map(|&(_, mark)| mark).collect();
            marks.sort_by_key(Mark::place);
            for table in 0..MOST_TABLES {
                let (file, start) = self.tables.open(of_run[0].0, table, true)?;
                marks = write(&file, start, &marks)?;
                if matches!(self.tables, Tables::Lasting(_)) {
                    file.sync_data()?;
                }
                if marks.is_empty() {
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
                let (next, opened) = (starts.len() as u64 * PLACES * MARK_BYTES, file.take());
                let file = file.insert(opened.map_or_else(tempfile::tempfile, Ok)?);
                Ok((file.try_clone()?, *starts.entry((run, table)).or_insert(next)))
            }
        }
    }
}

/// `marks` are in order of place. Returns those whose place holds another chunk with the same id.
fn write(file: &File, start: u64, marks: &[Mark]) -> io::Result<Vec<Mark>> {
    let mut displaced = Vec::new();
    for block in marks.chunk_by(|a, b| a.place() / BLOCK_PLACES == b.place() / BLOCK_PLACES) {
        let (first, last) = (block[0].place(), block[block.len() - 1].place());
        let (mut places, offset) =
            (vec![Mark::new_zeroed(); (last - first + 1) as usize], start + first * MARK_BYTES);
        read_up_to_end(file, places.as_mut_bytes(), offset)?;
        for &mark in block {
            let held = &mut places[(mark.place() - first) as usize];
            if held.data != 0 && held.sequence == mark.sequence && *held != mark {
                displaced.push(mark);
            } else {
                *held = mark;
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
