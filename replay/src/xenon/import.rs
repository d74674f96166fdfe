//! Turns a table of PODs into a recording of chunks that await judging.
//!
//! The PODs wait in a file without a name, and only an index of them is sorted. Nothing is written until the whole
//! input has been found sound.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Seek, Write};
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result, ensure};
use thresher_kernels::selection::Configuration;
use thresher_kernels::xenon::{LAST_SAMPLE, Pod};
use thresher_layout::{FrameId, chunk};
use zerocopy::{FromZeros, IntoBytes};

use crate::import::chunker::Chunker;
use crate::import::sort::{Row, Sorter};
use crate::import::{Import, Imported};
use crate::recording::Header;
use crate::table::{Rows, Table, TextRow};

/// A chunk of several frames is filled no further, so that it stays in the cache while it is judged.
const FILL_BYTES: usize = 1 << 20;

/// `job.chunk_bytes` is a limit. The recording's chunks are as large as is usual, or as its largest frame needs.
pub fn import(job: &Import, selection: &Configuration, table: Table) -> Result<Imported> {
    let (name, folder, mut out) = (table.name().to_owned(), job.scratch_folder(), job.destination()?);
    let cannot_write = || job.cannot_write();
    let scratch = || tempfile::tempfile_in(&folder).with_context(cannot_write);
    let (mut words, mut sorter) = (scratch()?, Sorter::in_folder(&folder).with_context(cannot_write)?);
    let columns = Columns::find(&table)?;

    let (mut imported, mut written, mut size) = (Imported::default(), 0, FrameSize::within(job.chunk_bytes));
    table.map_blocks(
        |rows| columns.read_all(rows),
        |batch| {
            for &(id, length) in &batch.stretches {
                size.add(id, length).with_context(|| format!("cannot import {name}"))?;
                sorter.extend(&[Extent { id, first: written, length }.into()]).with_context(cannot_write)?;
                written += u64::from(length);
            }
            imported.hits += batch.pods;
            words.write_all(batch.words.as_bytes()).with_context(cannot_write)
        },
    )?;
    ensure!(size.id.is_some(), "{name} holds no frames");

    let (mut index, mut rows, mut size) = (BufWriter::new(scratch()?), 0, FrameSize::within(job.chunk_bytes));
    let sorted = sorter.for_each_sorted(|some| {
        some.iter().map(Extent::from).try_for_each(|Extent { id, length, .. }| size.add(id, length))?;
        rows += some.len();
        index.write_all(some.as_bytes()).with_context(cannot_write)
    });
    sorted.with_context(|| format!("cannot import {name}"))?;
    index.rewind().with_context(cannot_write)?;

    let chunk_bytes = size.largest.max(selection.description().chunk_bytes).min(job.chunk_bytes);
    let mut header = Header::unjudged(selection.description(), 0, chunk_bytes);
    header.tables.clone_from(&selection.tables);
    let mut chunker = Chunker::new(&mut out, header, FILL_BYTES);
    imported.frames = for_each_frame(index.get_ref(), rows, &words, |id, frame| chunker.push(id, &[frame]))?;
    chunker.finish()?;
    out.finish(imported)
}

struct Columns {
    run: Option<usize>,
    frame: usize,
    channel: usize,
    start: usize,
    samples: usize,
}

#[derive(Default)]
struct Batch {
    words: Vec<u32>,
    /// Rows of one frame that follow each other, and how many of the words are theirs.
    stretches: Vec<(FrameId, u32)>,
    pods: u64,
}

impl Columns {
    fn find(table: &Table) -> Result<Self> {
        let samples =
            table.column("samples").context("--preset xenon takes PODs: frame,channel,start,samples")?;
        let (frame, channel, start) =
            (table.column("frame")?, table.column("channel")?, table.column("start")?);
        Ok(Self { run: table.find_run_column()?, frame, channel, start, samples })
    }

    fn read_all(&self, mut rows: Rows) -> Result<Batch> {
        let (mut batch, mut samples) = (Batch::default(), Vec::new());
        while rows.advance()? {
            let (row, before) = (rows.row(), batch.words.len());
            let run = self.run.map_or(Ok(0), |column| row.whole(column, u32::MAX.into()))? as u32;
            let id = FrameId { run, frame: row.whole(self.frame, u64::MAX / 2)? };
            // A row with no POD says only that its frame exists.
            if ![self.channel, self.samples].into_iter().all(|column| row.is_blank(column)) {
                read_samples(&row, self.samples, &mut samples)?;
                let channel = row.whole(self.channel, u32::MAX.into())? as u32;
                let start = row.whole(self.start, u64::from(LAST_SAMPLE) - samples.len() as u64)? as u32;
                Pod { channel, start, samples: &samples }.append_to(&mut batch.words);
                batch.pods += 1;
            }
            let length = (batch.words.len() - before) as u32;
            match batch.stretches.last_mut() {
                Some((last, sum)) if *last == id => *sum += length,
                _ => batch.stretches.push((id, length)),
            }
        }
        Ok(batch)
    }
}

/// They may also stand as Python prints a list, and be written as floats.
fn read_samples(row: &TextRow, column: usize, samples: &mut Vec<u16>) -> Result<()> {
    samples.clear();
    for number in row.list(column).into_iter().flatten() {
        let count = number.whole().and_then(|count| count.try_into().ok());
        samples.push(count.ok_or_else(|| row.bad_field(column, "counts from 0 to 65535"))?);
    }
    let field = row.field(column);
    let list = field.strip_prefix(b"[").and_then(|rest| rest.strip_suffix(b"]")).unwrap_or(field);
    let as_float =
        |text| fast_float2::parse(text).ok().filter(|&count: &f64| f64::from(count as u16) == count);
    for text in list.split(u8::is_ascii_whitespace).filter(|text| !text.is_empty()) {
        let text = text.strip_suffix(b",").unwrap_or(text);
        let count = btoi::btou(text).ok().or_else(|| as_float(text).map(|count| count as u16));
        samples.push(count.ok_or_else(|| {
            let text = format!("{:.40}", String::from_utf8_lossy(text));
            row.error(format_args!(
                "`samples` holds {text:?}: give counts from 0 to 65535, with spaces between them"
            ))
        })?);
    }
    Ok(())
}

/// Words of one frame that lie together in the file.
struct Extent {
    id: FrameId,
    first: u64,
    length: u32,
}

impl From<Extent> for Row {
    fn from(Extent { id, first, length }: Extent) -> Self {
        Self { frame: id.frame, run: id.run, group: 0, words: [first as u32, (first >> 32) as u32, length] }
    }
}

impl From<&Row> for Extent {
    fn from(row: &Row) -> Self {
        let [low, high, length] = row.words;
        Self { id: row.id(), first: u64::from(high) << 32 | u64::from(low), length }
    }
}

/// Follows the size of the chunk that the frame in hand would need.
struct FrameSize {
    limit: usize,
    id: Option<FrameId>,
    bytes: usize,
    largest: usize,
}

impl FrameSize {
    fn within(limit: usize) -> Self {
        Self { limit, id: None, bytes: 0, largest: 0 }
    }

    fn add(&mut self, id: FrameId, words: u32) -> Result<()> {
        if self.id.replace(id) != Some(id) {
            self.bytes = chunk::EMPTY_BYTES + size_of::<u32>();
        }
        self.bytes += words as usize * size_of::<u32>();
        self.largest = self.largest.max(self.bytes);
        let advice = if self.limit < chunk::MAX_BYTES {
            "raise --chunk-bytes"
        } else {
            "no chunk is larger, so split it"
        };
        ensure!(
            self.bytes <= self.limit,
            "frame {} of run {} does not fit in a chunk of {} bytes: {advice}",
            id.frame,
            id.run,
            self.limit
        );
        Ok(())
    }
}

/// `index` holds so many sorted rows. Returns how many frames there are.
fn for_each_frame(
    index: &File,
    rows: usize,
    words: &File,
    mut take: impl FnMut(FrameId, &[u32]) -> Result<()>,
) -> Result<u64> {
    let (mut index, mut frame, mut open, mut frames) = (BufReader::new(index), Vec::<u32>::new(), None, 1);
    for _ in 0..rows {
        let mut row = Row::new_zeroed();
        index.read_exact(row.as_mut_bytes())?;
        let Extent { id, first, length } = (&row).into();
        if let Some(ended) = open.replace(id).filter(|&ended| ended != id) {
            take(ended, &frame)?;
            frame.clear();
            frames += 1;
        }
        let before = frame.len();
        frame.resize(before + length as usize, 0);
        words.read_exact_at(frame[before..].as_mut_bytes(), first * size_of::<u32>() as u64)?;
    }
    open.map_or(Ok(0), |last| take(last, &frame).map(|()| frames))
}
