//! Runs a selection on columns in memory, through the import and the pipeline that files go through.

use std::ffi::OsString;
use std::iter::Peekable;
use std::path::PathBuf;
use std::vec;

use anyhow::{Result, anyhow};
use clap::Parser;
use serde_json::Value;
use thresher_layout::ring::{Descriptor, SlotContent};
use thresher_layout::{ChunkWriter, FrameId, Label, Outcome};
use thresher_replay::columns::{Batch, BatchSink};
use thresher_replay::dump::{DumpJob, Records};
use thresher_replay::import::{Import, Input};
use thresher_replay::input::{self, FULL_FRAMES, Filled, JoinedStretch, Source};
use thresher_replay::recording::{Header, Record};
use thresher_replay::uhi;

use crate::config::{BackendFlags, ChunkSizeFlag, SelectionFlags};
use crate::filter::Filter;
use crate::monitor::Following;
use crate::pipeline::Pipeline;
use crate::selection::Tables;
use crate::sink::OfflineSink;
use crate::status::{Role, Status};
use crate::stop::Stop;
use crate::summary::Summary;
use crate::{selections, tables};

#[derive(Parser)]
#[command(no_binary_name = true)]
struct Flags {
    /// Gives what the other flags leave open.
    #[arg(long)]
    recording: Option<PathBuf>,
    #[command(flatten)]
    raw: ChunkSizeFlag,
    #[command(flatten)]
    settings: SelectionFlags,
    #[command(flatten)]
    backend: BackendFlags,
}

pub struct ColumnSelector {
    filter: Filter,
    tables: Tables,
    chunk_bytes: usize,
}

/// What a replay would have stored and said.
pub struct Selected {
    header: Header,
    records: Vec<Record>,
    pub summary: Value,
    /// As UHI JSON.
    pub histograms: Value,
}

impl ColumnSelector {
    /// Takes the flags of `replay` that choose settings and a backend.
    pub fn new(flags: impl IntoIterator<Item: Into<OsString> + Clone>) -> Result<Self> {
        let flags = Flags::try_parse_from(flags).map_err(|error| {
            let text = error.to_string();
            anyhow!("{}", text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default())
        })?;
        let recordings = input::survey(flags.recording.as_slice())?;
        input::ensure_recordings(&recordings)?;
        let configuration = flags.settings.resolve_for_first(&recordings)?;
        Ok(Self {
            tables: flags.settings.tables_for(&configuration)?,
            chunk_bytes: flags
                .raw
                .chunk_bytes
                .unwrap_or(selections::of(&configuration).max_imported_chunk_bytes()),
            filter: Filter::new(configuration, flags.backend)?,
        })
    }

    /// `hits` has the columns that `import` takes.
    pub fn select(&self, hits: &Batch) -> Result<Selected> {
        let (configuration, job) =
            (&self.filter.configuration, Import::new(Input::Columns(hits), None, self.chunk_bytes));
        let chunks = selections::of(configuration).import(&job, configuration, &self.tables)?.chunks;
        let sizes = chunks.iter().map(|(_, chunk)| chunk.packed_bytes());
        let (bytes, usual_bytes) =
            (sizes.clone().sum::<usize>(), configuration.description().chunk_bytes.min(self.chunk_bytes));
        let (slot_bytes, header) =
            (sizes.fold(usual_bytes, usize::max), Header::judged(configuration, 0, self.chunk_bytes));

        let (status, stop, mut records) = (Status::new(Role::Replay, None), Stop::default(), Vec::new());
        status.configure(configuration);
        let following = Following::start(None, &status, &[], bytes as u64);
        let mut sink = OfflineSink::new(None, header.clone(), |outcome: &Outcome| {
            records.push(Record::Outcome(outcome.clone()));
            Ok(())
        });
        let joins = configuration.description().joins_stretches;
        let mut source = Chunks { coming: chunks.into_iter().peekable(), joins, sequence: 0 };
        Pipeline::new(&self.filter, &status, &stop).run_source(
            &mut source,
            slot_bytes,
            &mut sink,
            |_, _| {},
        )?;
        let summary = Summary::of(&status, sink.finish()?.0.runs());
        let histograms = uhi::to_json(&summary.status.histograms);
        Ok(Selected { header, records, summary: summary.into_json(&following.watch)?, histograms })
    }
}

impl Selected {
    pub fn table(&self, name: &str, sink: BatchSink) -> Result<()> {
        tables::dump(
            DumpJob { records: Records::Memory(&self.header, &self.records), sink, progress: &mut |_| {} },
            name,
        )
        .map(drop)
    }
}

struct Chunks {
    coming: Peekable<vec::IntoIter<(FrameId, ChunkWriter)>>,
    /// Small chunks are judged many at once.
    joins: bool,
    sequence: u64,
}

impl Source for Chunks {
    fn fill(&mut self, slots: &mut [&mut [u8]]) -> Result<Vec<Filled>> {
        let Some((first, mut chunk)) = self.coming.next() else { return Ok(Vec::new()) };
        let stretch = |first: FrameId, chunk: &ChunkWriter| JoinedStretch {
            first_frame: first.frame,
            frames: chunk.frame_count(),
            note: Vec::new(),
        };
        let mut stretches = vec![stretch(first, &chunk)];
        while let Some((id, more)) = self.coming.next_if(|(id, more)| {
            let fits = chunk.packed_bytes() + more.packed_bytes() <= slots[0].len();
            self.joins && id.run == first.run && chunk.frame_count() < FULL_FRAMES && fits
        }) {
            more.as_chunk().frames().for_each(|frame| chunk.push(frame.groups()));
            stretches.push(stretch(id, &more));
        }
        let (bytes, last) =
            (chunk.packed_bytes(), self.coming.peek().is_none_or(|(id, _)| id.run != first.run));
        chunk.write_to(&mut slots[0][..bytes]);
        let label = Label { run: first.run, sequence: self.sequence, first_frame: first.frame, last };
        self.sequence = if last { 0 } else { self.sequence + stretches.len() as u64 };
        let descriptor = Descriptor { label, holds: SlotContent::Chunk { bytes: bytes as u64 } };
        stretches.retain(|_| self.joins);
        Ok(vec![Filled { descriptor, frames: chunk.frame_count() as u64, stretches }])
    }

    fn is_sparse(&self) -> bool {
        true
    }
}
