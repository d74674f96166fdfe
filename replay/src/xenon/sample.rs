//! The files that `simulate` writes and `validate` reads.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use thresher_kernels::xenon::{Channels, Kind, SHAPE};

use super::channels::write_channels;
use super::simulate::{Frame, TruePulse};
use crate::import::open_table;
use crate::output::Output;
use crate::paths::Existing;
use crate::raw_dump::Dump;
use crate::table::{Expected, TextRow};

const SUFFIXES: [&str; 4] = [".chunks", ".channels.csv", ".pulses.csv", ".patterns.csv"];
const EXPECTED: Expected = Expected { keys: &["frame"], headless: None };

pub struct Sample {
    pub chunks: PathBuf,
    pub channels: PathBuf,
    /// The true ones.
    pub pulses: PathBuf,
    /// Of the scatters, with their true positions.
    patterns: PathBuf,
}

impl Sample {
    /// `name` is the prefix, or the name of any of its files.
    pub fn named(name: &Path) -> Self {
        let prefix =
            name.to_str().and_then(|name| SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix)));
        let prefix = prefix.map_or(name, Path::new);
        let [chunks, channels, pulses, patterns] =
            SUFFIXES.map(|suffix| prefix.with_added_extension(&suffix[1..]));
        Self { chunks, channels, pulses, patterns }
    }

    /// By frame.
    pub(super) fn truth(&self) -> Result<BTreeMap<u64, Vec<TruePulse>>> {
        let table =
            open_table(&self.pulses, &EXPECTED).context("a sample needs its truth: make one with --truth")?;
        let [frame, kind, time, area] =
            ["frame", "kind", "time_ns", "area_phe"].map(|name| table.column(name));
        let (frame, kind, time, area) = (frame?, kind?, time?, area?);
        let (x, y, drift) =
            (table.find_column("x_mm")?, table.find_column("y_mm")?, table.find_column("drift_ns")?);
        let mut truth = BTreeMap::<u64, Vec<TruePulse>>::new();
        table.for_each_row(|row| {
            let optional = |at: Option<usize>| {
                at.filter(|&at| !row.is_blank(at)).map(|at| row.number::<f64>(at, "a number")).transpose()
            };
            truth.entry(row.whole(frame, u64::MAX)?).or_default().push(TruePulse {
                kind: kind_in(&row, kind)?,
                time_ns: row.number(time, "a number of ns")?,
                area_phe: row.number(area, "a number of photoelectrons")?,
                position_mm: optional(x)?.zip(optional(y)?).map(Into::into),
                drift_ns: optional(drift)?,
            });
            Ok(())
        })?;
        Ok(truth)
    }
}

fn kind_in(row: &TextRow, column: usize) -> Result<Kind> {
    let is_named = |kind: &Kind| row.field(column).eq_ignore_ascii_case(kind.to_string().as_bytes());
    Kind::ALL.into_iter().find(is_named).ok_or_else(|| row.bad_field(column, "s1, s2, spe, veto or other"))
}

pub struct SampleWriter {
    chunks: Dump,
    channels: Output,
    /// The pulses and the patterns.
    truth: Option<[Output; 2]>,
}

impl SampleWriter {
    pub fn create(
        prefix: &Path,
        table: &Channels,
        chunk_bytes: usize,
        with_truth: bool,
        existing: Existing,
    ) -> Result<Self> {
        let (files, create) = (Sample::named(prefix), |path| Output::create(path, existing));
        let (chunks, mut channels) =
            (Dump::new(create(&files.chunks)?, SHAPE, chunk_bytes), create(&files.channels)?);
        write_channels(table, &mut channels)?;
        let mut truth =
            if with_truth { Some([create(&files.pulses)?, create(&files.patterns)?]) } else { None };
        if let Some([pulses, patterns]) = &mut truth {
            writeln!(pulses, "frame,kind,time_ns,area_phe,x_mm,y_mm,drift_ns")?;
            writeln!(
                patterns,
                "frame,x,y{}",
                String::from_iter(table.sensors().map(|it| format!(",s{}", it.id)))
            )?;
        }
        Ok(Self { chunks, channels, truth })
    }

    pub fn push(&mut self, frame: &Frame) -> Result<()> {
        let number = self.chunks.push(&[&frame.words])?;
        let Some([pulses, patterns]) = &mut self.truth else { return Ok(()) };
        for &TruePulse { kind, time_ns, area_phe, position_mm, drift_ns } in &frame.truth {
            let [x, y] = [0, 1].map(|axis| Blank(position_mm.map(|position| position[axis])));
            writeln!(
                pulses,
                "{number},{kind},{time_ns:.1},{area_phe:.2},{x:.2},{y:.2},{:.1}",
                Blank(drift_ns)
            )?;
        }
        for ([x, y], signals) in &frame.patterns {
            write!(patterns, "{number},{x:.2},{y:.2}")?;
            signals.iter().try_for_each(|signal| write!(patterns, ",{}", (signal * 10.0).round() / 10.0))?;
            writeln!(patterns)?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        self.truth.into_iter().flatten().chain([self.channels]).try_for_each(Output::finish)?;
        self.chunks.finish()
    }
}

struct Blank<T>(Option<T>);

impl<T: Display> Display for Blank<T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.as_ref().map_or(Ok(()), |value| value.fmt(out))
    }
}
