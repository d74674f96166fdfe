//! PODs on their way into a recording. They wait in a file without a name, and only an index of them is sorted.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::Result;
use thresher_kernels::xenon::{LAST_SAMPLE, append_frame_time};
use thresher_layout::FrameId;
use zerocopy::{FromZeros, IntoBytes};

use super::pod_packer::FrameSize;
use crate::import::sort::{Row, Sorter};

/// Where PODs follow each other without a pause, a frame is ended after so many gaps' time.
const MAX_GAPS_PER_FRAME: u64 = 16;

pub(super) struct PodStore {
    words: Words,
    sorter: Sorter,
    index: File,
    /// So that a frame which is too large is refused at once.
    size: FrameSize,
}

struct Words {
    file: BufWriter<File>,
    written: u64,
}

impl Words {
    fn append(&mut self, id: FrameId, words: &[u32]) -> Result<Extent> {
        self.file.write_all(words.as_bytes())?;
        let first = self.written;
        self.written += words.len() as u64;
        Ok(Extent { id, start: None, first, length: words.len() as u32 })
    }
}

/// For PODs that have a time in ps where others have a frame's number. A frame ends where they pause.
#[derive(Clone, Copy)]
pub(super) struct EventBuilder {
    pub sample_ps: f64,
    pub gap_ps: u64,
}

pub(super) struct SortedPods {
    index: File,
    rows: usize,
    words: File,
    /// The chunk that the largest frame needs.
    pub chunk_bytes: usize,
}

impl PodStore {
    pub fn in_folder(folder: &Path, max_chunk_bytes: usize) -> Result<Self> {
        let words = Words { file: BufWriter::new(tempfile::tempfile_in(folder)?), written: 0 };
        let (sorter, index) = (Sorter::in_folder(folder)?, tempfile::tempfile_in(folder)?);
        Ok(Self { words, sorter, index, size: FrameSize::within(max_chunk_bytes) })
    }

    /// `words` are whole PODs. For an [`EventBuilder`] they are one.
    pub fn add(&mut self, id: FrameId, words: &[u32]) -> Result<()> {
        self.size.add(id, words.len() as u32)?;
        Ok(self.sorter.extend(&[self.words.append(id, words)?.into()])?)
    }

    pub fn sort(self, builder: Option<EventBuilder>) -> Result<SortedPods> {
        let Self { mut words, sorter, index, size } = self;
        let (mut index, mut rows, mut size) = (BufWriter::new(index), 0, FrameSize::within(size.limit));
        let mut write = |extent: Extent| {
            size.add(extent.id, extent.length)?;
            rows += 1;
            anyhow::Ok(index.write_all(Row::from(extent).as_bytes())?)
        };
        // The frames that have been built, and the times at which the last begins and ends.
        let (mut frames, mut start_ps, mut end_ps) = (0, 0, 0_u64);
        sorter.for_each_sorted(|some| {
            some.iter().map(Extent::from).try_for_each(|extent| {
                let Some(EventBuilder { sample_ps, gap_ps }) = builder else { return write(extent) };
                let time_ps = extent.id.frame;
                let max_ps =
                    (MAX_GAPS_PER_FRAME * gap_ps).min((f64::from(LAST_SAMPLE / 2) * sample_ps) as u64);
                if frames == 0 || time_ps > end_ps.saturating_add(gap_ps) || time_ps - start_ps > max_ps {
                    let mut clock = Vec::new();
                    append_frame_time(time_ps / 1000, &mut clock);
                    write(words.append(FrameId { run: 0, frame: frames }, &clock)?)?;
                    (frames, start_ps) = (frames + 1, time_ps);
                }
                end_ps =
                    end_ps.max(time_ps.saturating_add((2.0 * f64::from(extent.length) * sample_ps) as u64));
                let start = Some(((time_ps - start_ps) as f64 / sample_ps).round() as u32);
                write(Extent { id: FrameId { run: 0, frame: frames - 1 }, start, ..extent })
            })
        })?;
        index.rewind()?;
        Ok(SortedPods {
            index: index.into_inner()?,
            rows,
            words: words.file.into_inner()?,
            chunk_bytes: size.largest,
        })
    }
}

impl SortedPods {
    /// Gives `take` whole PODs of one frame at a time.
    pub fn for_each(&self, mut take: impl FnMut(FrameId, &[u32]) -> Result<()>) -> Result<()> {
        let (mut index, mut pods) = (BufReader::new(&self.index), Vec::<u32>::new());
        for _ in 0..self.rows {
            let mut row = Row::new_zeroed();
            index.read_exact(row.as_mut_bytes())?;
            let Extent { id, start, first, length } = (&row).into();
            pods.resize(length as usize, 0);
            self.words.read_exact_at(pods.as_mut_bytes(), first * size_of::<u32>() as u64)?;
            if let Some(start) = start {
                pods[1] = start;
            }
            take(id, &pods)?;
        }
        Ok(())
    }
}

/// Words of one frame that lie together in the file.
struct Extent {
    id: FrameId,
    /// If it is one POD whose start is yet to be written.
    start: Option<u32>,
    first: u64,
    length: u32,
}

impl From<Extent> for Row {
    fn from(Extent { id, start, first, length }: Extent) -> Self {
        Self {
            frame: id.frame,
            run: id.run,
            group: start.unwrap_or(u32::MAX),
            words: [first as u32, (first >> 32) as u32, length],
        }
    }
}

impl From<&Row> for Extent {
    fn from(row: &Row) -> Self {
        let [low, high, length] = row.words;
        Self {
            id: row.id(),
            start: Some(row.group).filter(|&start| start != u32::MAX),
            first: u64::from(high) << 32 | u64::from(low),
            length,
        }
    }
}
