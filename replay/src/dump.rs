//! Makes tables of records. Each begins with the columns `run` and `frame`.

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use thresher_layout::{Chunk, ChunkShape, Frame, FrameId, KeepReason, KeptFrame, histogram};
use zerocopy::IntoBytes;

use crate::columns::{BATCH_ROWS, BatchSink, Schema};
use crate::input::{InputFaults, InputFile, ensure_recordings, kept_in, read_distinct};
use crate::recording::{Header, Record};
use crate::uhi;

#[derive(Clone, Copy)]
pub enum Records<'a> {
    Files(&'a [InputFile]),
    Memory(&'a Header, &'a [Record]),
}

pub struct DumpJob<'a> {
    pub records: Records<'a>,
    pub sink: BatchSink<'a>,
    /// It is told how many bytes of the files have been read.
    pub progress: &'a mut dyn FnMut(u64),
}

/// Takes the rows of a table, and passes them on in batches.
pub struct RowWriter<'a, R> {
    schema: Schema<R>,
    ids: Vec<FrameId>,
    rows: Vec<R>,
    sink: BatchSink<'a>,
}

impl<R> RowWriter<'_, R> {
    pub fn extend(&mut self, id: FrameId, rows: impl IntoIterator<Item = R>) -> Result<()> {
        self.rows.extend(rows);
        self.ids.resize(self.rows.len(), id);
        if self.rows.len() < BATCH_ROWS { Ok(()) } else { self.flush() }
    }

    fn flush(&mut self) -> Result<()> {
        let ids = Schema::<FrameId>::default().column("run", |id| id.run).column("frame", |id| id.frame);
        let mut batch = ids.batch(&self.ids);
        batch.columns.extend(self.schema.batch(&self.rows).columns);
        self.ids.clear();
        self.rows.clear();
        (self.sink)(batch)
    }
}

/// A kept frame, with what its selection adds.
pub struct FrameRow<T> {
    reason: KeepReason,
    prescaled: bool,
    hits: usize,
    pub own: T,
}

impl<T> FrameRow<T> {
    /// The columns that every selection has.
    pub fn schema() -> Schema<Self> {
        Schema::<Self>::default()
            .column("reason", |row| String::from(row.reason))
            .column("prescaled", |row| row.prescaled)
            .column("hits", |row| row.hits)
    }
}

impl DumpJob<'_> {
    /// That of the first recording, which all must have.
    pub fn shape(&self) -> ChunkShape {
        match self.records {
            Records::Files(files) => files.iter().find_map(|file| file.header.as_ref()),
            Records::Memory(header, _) => Some(header),
        }
        .map_or_else(ChunkShape::default, Header::shape)
    }

    /// `rows` writes those of one record.
    pub fn table<R>(
        self,
        schema: Schema<R>,
        mut rows: impl FnMut(&Record, Option<&Header>, &mut RowWriter<R>) -> Result<()>,
    ) -> Result<InputFaults> {
        let (shape, mut out) =
            (self.shape(), RowWriter { schema, ids: Vec::new(), rows: Vec::new(), sink: self.sink });
        let input_faults = match self.records {
            Records::Memory(header, records) => records
                .iter()
                .try_for_each(|record| rows(record, Some(header), &mut out))
                .map(|()| InputFaults::default()),
            Records::Files(files) => {
                ensure_recordings(files)?;
                read_distinct(files, self.progress, |record, header| {
                    let fits = header.map_or(Ok(()), |header| header.ensure_shape(shape));
                    fits.context("these recordings have different columns, so dump them apart")?;
                    rows(&record, header, &mut out)
                })
            }
        };
        // The rows before an error are sound.
        let flushed = out.flush();
        input_faults.and_then(|faults| flushed.map(|()| faults))
    }

    /// A row for each kept frame.
    pub fn kept_frames<T>(
        self,
        schema: Schema<FrameRow<T>>,
        mut own: impl FnMut(KeptFrame, Option<&Header>) -> Result<T>,
    ) -> Result<InputFaults> {
        let shape = self.shape();
        self.table(schema, |record, header, out| {
            kept_in(record).try_for_each(|kept| {
                let (KeptFrame { id, reason, prescaled, .. }, hits) =
                    (kept, kept.chunk(shape)?.words().len() / shape.item_words());
                out.extend(id, [FrameRow { reason, prescaled, hits, own: own(kept, header)? }])
            })
        })
    }

    /// `rows` writes those of each frame whose hits are stored: the kept ones, and the imported.
    pub fn stored_frames<R>(
        self,
        schema: Schema<R>,
        mut rows: impl FnMut(FrameId, Frame, Option<&Header>, &mut RowWriter<R>) -> Result<()>,
    ) -> Result<InputFaults> {
        let shape = self.shape();
        self.table(schema, |record, header, out| {
            if let Record::Unjudged(whole) = record {
                let (first, chunk) = (whole.label.first(), Chunk::parse(whole.words.as_bytes(), shape)?);
                for (place, frame) in (0..).zip(chunk.frames()) {
                    rows(FrameId { frame: first.frame.wrapping_add(place), ..first }, frame, header, out)?;
                }
            }
            kept_in(record).try_for_each(|kept| rows(kept.id, kept.chunk(shape)?.frame(0), header, out))
        })
    }

    /// For items that are x, y and z.
    pub fn points(self) -> Result<InputFaults> {
        let schema = Schema::<(usize, [u32; 3])>::default()
            .column("layer", |hit| hit.0)
            .columns(["x", "y", "z"], |hit, axis| f32::from_bits(hit.1[axis]));
        self.stored_frames(schema, |id, frame, _, out| {
            let mut layers = frame.groups().enumerate();
            layers.try_for_each(|(layer, words)| {
                out.extend(id, words.as_chunks().0.iter().map(|&hit| (layer, hit)))
            })
        })
    }
}

/// Summed over all the files, as UHI JSON.
pub fn histograms(files: &[InputFile], progress: impl FnMut(u64)) -> Result<(Value, InputFaults)> {
    ensure_recordings(files)?;
    let (mut sums, mut frames) = (Vec::new(), 0_u64);
    let input_faults = read_distinct(files, progress, |record, _| match record {
        Record::Histogram(more) => Ok(histogram::accumulate(&mut sums, more)?),
        Record::Outcome(outcome) => {
            frames = frames.saturating_add(outcome.counts.frames);
            Ok(())
        }
        _ => Ok(()),
    })?;
    ensure!(!sums.is_empty(), "there are no histograms: only a finished recording of judged frames has them");
    let (mut json, covered) = (uhi::to_json(&sums), histogram::frames_covered(&sums));
    if covered != frames {
        log::warn!("the histograms cover {covered} of {frames} frames: a crash or damage has cost the rest");
        for histogram in json.as_object_mut().into_iter().flat_map(|all| all.values_mut()) {
            histogram["metadata"]["coverage"] = format!("{covered} of {frames} frames").into();
        }
    }
    Ok((json, input_faults))
}
