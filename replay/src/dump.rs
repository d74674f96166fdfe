//! Recordings as CSV or JSON. A float is printed with the fewest digits that read back to the same bits.

use std::io::{BufWriter, Write};

use anyhow::{Context, Result, ensure};
use thresher_layout::{Chunk, ChunkShape, Frame, FrameId, KeptFrame, histogram};
use zerocopy::IntoBytes;

use crate::input::{InputFaults, InputFile, ensure_recordings, kept_in, read_distinct};
use crate::recording::{Header, Record};
use crate::uhi;

pub type Out<'a> = BufWriter<&'a mut dyn Write>;

pub struct DumpJob<'a> {
    pub files: &'a [InputFile],
    pub out: &'a mut dyn Write,
    /// It is told how many bytes of the files have been read.
    pub progress: &'a mut dyn FnMut(u64),
}

impl DumpJob<'_> {
    /// That of the first recording, which all must have.
    pub fn shape(&self) -> ChunkShape {
        self.files
            .iter()
            .find_map(|file| file.header.as_ref())
            .map_or_else(ChunkShape::default, Header::shape)
    }

    /// `columns` follow `run` and `frame`. `rows` writes those of one record.
    pub fn table(
        self,
        columns: &str,
        mut rows: impl FnMut(&Record, Option<&Header>, &mut Out) -> Result<()>,
    ) -> Result<InputFaults> {
        ensure_recordings(self.files)?;
        let (shape, mut out) = (self.shape(), Out::new(self.out));
        writeln!(out, "run,frame,{columns}")?;
        let input_faults = read_distinct(self.files, self.progress, |record, header| {
            let fits = header.map_or(Ok(()), |header| header.ensure_shape(shape));
            fits.context("these recordings have different columns, so dump them apart")?;
            rows(&record, header, &mut out)
        })?;
        out.flush()?;
        Ok(input_faults)
    }

    /// A row for each kept frame. A selection may add columns and cells, each after a comma.
    pub fn kept_frames(
        self,
        more_columns: &str,
        mut more_cells: impl FnMut(KeptFrame, Option<&Header>, &mut Out) -> Result<()>,
    ) -> Result<InputFaults> {
        let shape = self.shape();
        self.table(&format!("reason,prescaled,hits{more_columns}"), |record, header, out| {
            kept_in(record).try_for_each(|kept| {
                let (FrameId { run, frame }, hits) =
                    (kept.id, kept.chunk(shape)?.words().len() / shape.item_words());
                write!(out, "{run},{frame},{},{},{hits}", kept.reason, u8::from(kept.prescaled))?;
                more_cells(kept, header, out)?;
                Ok(writeln!(out)?)
            })
        })
    }

    /// `rows` writes those of each frame whose hits are stored: the kept ones, and the imported.
    pub fn stored_frames(
        self,
        columns: &str,
        mut rows: impl FnMut(FrameId, Frame, Option<&Header>, &mut Out) -> Result<()>,
    ) -> Result<InputFaults> {
        let shape = self.shape();
        self.table(columns, |record, header, out| {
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
        self.stored_frames("layer,x,y,z", |FrameId { run, frame }, hits, _, out| {
            for (layer, words) in hits.groups().enumerate() {
                let place = format!("{run},{frame},{layer}");
                for [x, y, z] in words.as_chunks().0.iter().map(|hit| hit.map(f32::from_bits)) {
                    writeln!(out, "{place},{x},{y},{z}")?;
                }
            }
            Ok(())
        })
    }

    /// Summed over all the files, as UHI JSON.
    pub fn histograms(self) -> Result<InputFaults> {
        let Self { files, out, progress } = self;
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
        ensure!(
            !sums.is_empty(),
            "there are no histograms: only a finished recording of judged frames has them"
        );
        let (mut json, covered) = (uhi::to_json(&sums), histogram::frames_covered(&sums));
        if covered != frames {
            log::warn!(
                "the histograms cover {covered} of {frames} frames: a crash or damage has cost the rest"
            );
            for histogram in json.as_object_mut().into_iter().flat_map(|all| all.values_mut()) {
                histogram["metadata"]["coverage"] = format!("{covered} of {frames} frames").into();
            }
        }
        writeln!(out, "{json}")?;
        out.flush()?;
        Ok(input_faults)
    }
}
