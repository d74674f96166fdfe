//! Sorts rows by run and frame in bounded memory: sorted stretches go to a file, and are then merged.
//! The rows of a frame keep their order. Input that is in order makes one stretch.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use thresher_layout::FrameId;
use zerocopy::{FromBytes, Immutable, IntoBytes};

const BATCH_ROWS: usize = 1 << 18;
/// How many rows of a stretch are read back at a time.
const WINDOW_ROWS: usize = 1 << 10;

#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C, packed(4))]
pub struct Row {
    pub frame: u64,
    pub run: u32,
    /// Past the last group, the row says only that its frame exists.
    pub group: u32,
    /// The hit, and zeros if it is shorter.
    pub words: [u32; 3],
}

impl Row {
    pub fn id(&self) -> FrameId {
        FrameId { run: self.run, frame: self.frame }
    }

    /// For [`super::wrap::WrapDetector`].
    pub fn group_bit(&self) -> u64 {
        u64::from(self.group != u32::MAX) << (self.group % u64::BITS)
    }
}

pub struct Sorter {
    file: File,
    batch: Vec<Row>,
    /// In rows of the file.
    stretches: Vec<Range<usize>>,
    last_written: FrameId,
}

impl Sorter {
    /// Its file has no name, and goes when the sorter does.
    pub fn in_folder(folder: &Path) -> io::Result<Self> {
        let file = tempfile::tempfile_in(folder)?;
        Ok(Self { file, batch: Vec::new(), stretches: Vec::new(), last_written: FrameId::default() })
    }

    pub fn extend(&mut self, rows: &[Row]) -> io::Result<()> {
        self.batch.extend_from_slice(rows);
        if self.batch.len() < BATCH_ROWS { Ok(()) } else { self.write_batch() }
    }

    /// Each slice holds rows of one frame, and a frame may take several.
    pub fn for_each_sorted(
        mut self,
        mut take: impl FnMut(&[Row]) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        self.write_batch()?;
        drop(self.batch);
        let open = |unread| SortedRun { unread, window: Vec::new(), taken: 0 };
        let mut stretches: Vec<_> = self.stretches.into_iter().map(open).collect();
        let mut heads: BinaryHeap<_> =
            (0..stretches.len()).map(|index| Reverse((FrameId::default(), index))).collect();
        while let Some(Reverse((id, index))) = heads.pop() {
            let stretch = &mut stretches[index];
            let rows = stretch.peek(&self.file)?;
            let count = rows.partition_point(|row| row.id() == id);
            take(&rows[..count])?;
            stretch.taken += count;
            heads.extend(stretch.peek(&self.file)?.first().map(|next| Reverse((next.id(), index))));
        }
        Ok(())
    }

    fn write_batch(&mut self) -> io::Result<()> {
        // Sorting would take as much memory again.
        if !self.batch.is_sorted_by_key(Row::id) {
            self.batch.sort_by_key(Row::id);
        }
        let (Some(first), Some(last)) = (self.batch.first(), self.batch.last()) else { return Ok(()) };
        let start = self.stretches.last().map_or(0, |stretch| stretch.end);
        let continued = self.stretches.pop_if(|_| self.last_written <= first.id());
        self.stretches.push(continued.map_or(start, |stretch| stretch.start)..start + self.batch.len());
        self.last_written = last.id();
        self.file.write_all(self.batch.as_bytes())?;
        self.batch.clear();
        Ok(())
    }
}

struct SortedRun {
    unread: Range<usize>,
    window: Vec<Row>,
    /// Rows of the window.
    taken: usize,
}

impl SortedRun {
    /// Some of the next rows, or none at the end.
    fn peek(&mut self, file: &File) -> io::Result<&[Row]> {
        if self.taken == self.window.len() {
            self.window.resize(self.unread.len().min(WINDOW_ROWS), Row::default());
            file.read_exact_at(self.window.as_mut_bytes(), (self.unread.start * size_of::<Row>()) as u64)?;
            self.unread.start += self.window.len();
            self.taken = 0;
        }
        Ok(&self.window[self.taken..])
    }
}
