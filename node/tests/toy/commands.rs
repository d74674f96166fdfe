//! The toy selection's part in the commands and on the page.

use std::collections::BTreeMap;
use std::fs;
use std::ops::ControlFlow;
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::{Arg, ArgMatches};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use serde_json::{Value, json};
use thresher::filter::Filter;
use thresher::inspection::inspector::Inspector;
use thresher::inspection::recent::Recent;
use thresher::selection::{
    ExportJob, FlagsFor, SampleFiles, Samples, Selection, SimulationOptions, Tables, ValidationResult,
    dump_kept_frames, listing,
};
use thresher::simulated::SimulatedChunks;
use thresher_kernels::selection::{BackendOptions, Configuration, Description, SelectionOutput};
use thresher_layout::{ChunkWriter, Frame};
use thresher_replay::columns::{CsvWriter, Schema};
use thresher_replay::dump::{DumpJob, Records};
use thresher_replay::import::{HitReader, Import, Imported, Reading, TextRow};
use thresher_replay::input::{InputFaults, Walk};
use thresher_replay::recording::Header;

use crate::selection::{SHAPE, TOY};

pub struct Toy;

impl Selection for Toy {
    fn description(&self) -> &'static Description {
        &TOY
    }

    fn flags(&self, command: FlagsFor) -> Vec<Arg> {
        Vec::from_iter(
            (command == FlagsFor::Dump).then(|| listing("words", "Of the toy: a row for each word")),
        )
    }

    fn inspector(&self, _: &Configuration) -> Arc<dyn Inspector> {
        Arc::new(Self)
    }

    fn script(&self) -> &'static str {
        "SCRIPTS.toy = {};\n"
    }

    fn import(&self, job: &Import, _: &Configuration, _: &Tables) -> Result<Imported> {
        let header = Header::unjudged(&TOY, 0, job.chunk_bytes);
        job.pack(job.table(|text, _| text)?, header, |table| {
            Ok(Columns([table.column("channel")?, table.column("word")?]))
        })
    }

    fn dump(&self, job: DumpJob, listing: Option<&str>) -> Result<InputFaults> {
        if listing.is_none() {
            return dump_kept_frames(job);
        }
        let schema =
            Schema::<(usize, u32)>::default().column("channel", |row| row.0).column("word", |row| row.1);
        job.stored_frames(schema, |id, frame, _, out| {
            frame
                .groups()
                .enumerate()
                .try_for_each(|(channel, words)| out.extend(id, words.iter().map(|&word| (channel, word))))
        })
    }

    fn run_columns(&self, counters: &BTreeMap<String, u64>) -> Vec<(&'static str, f64)> {
        Vec::from_iter(counters.get("traces").map(|traces| ("traces_a_channel", *traces as f64 / 3.0)))
    }

    fn export(&self, job: &ExportJob) -> Result<InputFaults> {
        let mut csv = CsvWriter::new(fs::File::create_new(job.out.context("give --out")?)?);
        dump_kept_frames(DumpJob {
            records: Records::Files(job.files),
            sink: &mut |batch| csv.write(&batch),
            progress: &mut |_| {},
        })
    }

    fn simulate(&self, _: &Configuration, options: &SimulationOptions, files: &SampleFiles) -> Result<()> {
        let (mut writer, mut chunk) = (ChunkWriter::new(SHAPE), vec![0; options.chunk_bytes]);
        frames(options).for_each(|frame| writer.push(frame.iter().map(|trace| &trace[..])));
        writer.write_to(&mut chunk);
        Ok(fs::write(files.prefix.with_extension("chunks"), chunk)?)
    }

    fn simulate_in_memory(
        &self,
        _: &mut Configuration,
        options: &SimulationOptions,
    ) -> Result<SimulatedChunks> {
        let mut simulated = SimulatedChunks::empty(SHAPE);
        frames(options).try_for_each(|frame| simulated.push(&frame, false, options.chunk_bytes))?;
        Ok(simulated)
    }

    fn validate(&self, samples: Samples, backend: BackendOptions) -> Result<ValidationResult> {
        let kept = select(&samples, backend)?.0;
        let (table, json) = (format!("{kept} frames are kept\n"), json!({ "kept": kept }).to_string());
        Ok(ValidationResult { table, json, inputs: samples.names.into(), has_damage: false, health: None })
    }

    /// Keeps only the highest.
    fn tune(&self, mut samples: Samples, _: &ArgMatches, _: Option<usize>) -> Result<Configuration> {
        let highest = select(&samples, BackendOptions::default())?.1;
        samples.configuration.set(&format!("spike.height={highest}"))?;
        Ok(samples.configuration)
    }
}

impl Inspector for Toy {
    fn view(&self, recent: &Recent) -> Value {
        json!({ "script": "toy", "traces": recent.sums.counters.get("traces") })
    }

    fn display(&self, _: Frame, candidate: &[u32]) -> Value {
        json!({ "height": candidate[0] })
    }
}

struct Columns([usize; 2]);

impl HitReader for Columns {
    fn read(&self, row: &TextRow) -> Result<Reading> {
        Ok(Reading::Hit(row.whole(self.0[0], 2)? as u32, [row.whole(self.0[1], 1000)? as u32, 0, 0]))
    }
}

/// Each channel has one trace of one sample.
fn frames(options: &SimulationOptions) -> impl Iterator<Item = [[u32; 2]; 3]> {
    let mut random = Pcg64::seed_from_u64(options.seed);
    (0..options.frames).map(move |_| [(); 3].map(|()| [1, random.random_range(0..1000)]))
}

/// How many frames of the first sample are kept, and its highest sample.
fn select(samples: &Samples, backend: BackendOptions) -> Result<(usize, u32)> {
    let filter = Filter::new(samples.configuration.clone(), backend)?;
    let (mut output, mut kept, mut highest) = (SelectionOutput::new(&filter.configuration), 0, 0);
    let _ = Walk::open(&samples.names[0], samples.chunk_bytes, SHAPE)?.each_chunk(|chunk, first, _| {
        output.select(&mut *filter.selector(0), &chunk, first);
        kept += output.kept().count();
        highest = output.product.iter().fold(highest, |highest, &height| highest.max(height));
        Ok(ControlFlow::Continue(()))
    })?;
    Ok((kept, highest))
}
