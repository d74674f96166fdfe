//! The totals at the end of a job: as text, as JSON and as an exit status.

mod flag;

use std::fmt::Write as _;
use std::fs;
use std::io::{self, Write as _};
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde::Serialize;
use thresher_kernels::Settings;
use thresher_replay::books::Books;
use thresher_replay::input::Blemishes;
use thresher_replay::ledger::RunBooks;
use thresher_replay::recording;

pub use flag::SummaryFlag;

use crate::status::{Snapshot, Stage, Status};

/// Finished, but met a damaged frame or chunk, or lost data.
pub const BLEMISHED: u8 = 3;
/// Damage to more than one in so many frames or chunks is taken for a mistake in the set-up.
const SUSPECT_ONE_IN: u64 = 4;

pub fn exit_status(blemished: bool) -> ExitCode {
    if blemished { BLEMISHED.into() } else { ExitCode::SUCCESS }
}

#[derive(Serialize)]
pub struct Summary {
    pub build: String,
    /// Stretches of the input files that could not be used.
    pub input_faults: u64,
    pub warnings: Vec<String>,
    pub runs: Vec<RunBooks>,
    #[serde(flatten)]
    pub status: Snapshot,
    /// What the books held before this process began.
    #[serde(skip)]
    pub earlier: Books,
}

impl Summary {
    pub fn new<'a>(status: &Status, settings: &Settings, runs: impl Iterator<Item = &'a RunBooks>) -> Self {
        let mut summary = Self::of_books(status, runs);
        summary.warnings.extend(status.tally().warnings(settings));
        summary
    }

    /// For a process that judges nothing itself.
    pub fn of_books<'a>(status: &Status, runs: impl Iterator<Item = &'a RunBooks>) -> Self {
        let snapshot = status.snapshot();
        let warnings = Vec::from_iter(suspect_set_up(&snapshot.accounts.books));
        let (build, runs) = (recording::build(), runs.cloned().collect());
        Self { build, input_faults: 0, warnings, runs, status: snapshot, earlier: Books::default() }
    }

    /// For a process that should have seen every chunk of its runs.
    pub fn expect_whole_runs(&mut self) {
        self.warnings.extend(self.runs.iter().filter_map(RunBooks::shortfall));
    }

    pub fn add(&mut self, input: Blemishes) {
        self.input_faults += input.faults;
        self.status.accounts.repeated_chunks += input.repeated_chunks;
        self.status.accounts.conflicting_chunks += input.conflicting_chunks;
    }

    /// Writes the JSON if asked to, prints the totals and the warnings, and gives the exit status.
    pub fn report(&self, flag: &SummaryFlag) -> Result<ExitCode> {
        if let Some(path) = &flag.path {
            fs::write(path, serde_json::to_string(self)? + "\n")
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        self.warnings.iter().for_each(|warning| log::warn!("{warning}"));
        match io::stdout().write_all(self.text()?.as_bytes()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(exit_status(self.is_blemished())),
        }
    }

    fn is_blemished(&self) -> bool {
        let (now, earlier) = (&self.status.accounts.books, &self.earlier);
        now.damaged_frames() > earlier.damaged_frames()
            || now.damaged_chunks > earlier.damaged_chunks
            || now.lost_chunks > earlier.lost_chunks
            || self.status.accounts.conflicting_chunks > 0
            || self.input_faults > 0
    }

    fn text(&self) -> Result<String> {
        let Snapshot { accounts, seconds, backend, .. } = &self.status;
        let books = &accounts.books;
        let percent = |part: u64, whole: u64| 100.0 * part as f64 / whole.max(1) as f64;
        let mut text = String::new();
        let mut row = |name: &str, count: u64, note: &str| {
            writeln!(text, "{}", format!("{name:<22}{count:>14}  {note}").trim_end())
        };

        row("frames", books.frames, "")?;
        row("dropped", books.dropped, "")?;
        let shares = [percent(books.kept_frames(), books.frames), percent(books.kept_bytes, books.bytes)];
        row(
            "kept",
            books.kept_frames(),
            &format!("{:.4} % of frames, {:.4} % of bytes", shares[0], shares[1]),
        )?;
        for (reason, &count) in books.kept.iter().filter(|&(_, &count)| count > 0) {
            row(&format!("  {reason}"), count, "")?;
        }
        row("chunks", books.chunks, "")?;
        for (name, count) in [
            ("damaged chunks", books.damaged_chunks),
            ("lost chunks", books.lost_chunks),
            ("repeated chunks", accounts.repeated_chunks),
            ("conflicting chunks", accounts.conflicting_chunks),
            ("passed-on chunks", self.status.passed_on_chunks),
            ("pending chunks", self.status.pending_chunks),
            ("faults in the input", self.input_faults),
        ] {
            if count > 0 {
                row(name, count, "")?;
            }
        }
        let latency = self.status.latency_ms[&Stage::Judged];
        if latency.max > 0.0 {
            let [frames, bytes] = [books.frames - self.earlier.frames, books.bytes - self.earlier.bytes]
                .map(|count| count as f64 / seconds / 1e6);
            writeln!(text, "{frames:.3} million frames/s, {bytes:.0} MB/s over {seconds:.2} s on {backend}")?;
            writeln!(
                text,
                "a chunk is judged in {:.1} ms; 99 % within {:.1} ms",
                latency.median, latency.p99
            )?;
        }
        Ok(text)
    }
}

fn suspect_set_up(books: &Books) -> Option<String> {
    let often = |part: u64, whole: u64| part > whole / SUSPECT_ONE_IN;
    (often(books.damaged_chunks, books.chunks) || often(books.damaged_frames(), books.frames)).then(|| {
        format!(
            "{} of {} chunks and {} of {} frames are damaged. The likely causes are a wrong --chunk-bytes, or \
             hits in centimetres (cm) where millimetres (mm) are expected",
            books.damaged_chunks,
            books.chunks,
            books.damaged_frames(),
            books.frames
        )
    })
}
