//! The totals at the end of a job: as text, as JSON and as an exit status.

mod flag;
mod json;
mod text;

use std::fs;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde::Serialize;
use thresher_replay::input::InputFaults;
use thresher_replay::ledger::RunTotals;
use thresher_replay::recording;
use thresher_replay::totals::Totals;

pub use flag::SummaryFlag;

use crate::monitor::{Conclusion, Monitor, job};
use crate::problem::{self, Symptom};
use crate::status::{Snapshot, Status};

/// Finished, but met a damaged frame or chunk, or lost data.
pub const FAULTS_FOUND: u8 = 3;

pub fn exit_status(has_faults: bool) -> ExitCode {
    if has_faults { FAULTS_FOUND.into() } else { ExitCode::SUCCESS }
}

#[derive(Serialize)]
pub struct Summary {
    pub build: String,
    /// Stretches of the input files that could not be used.
    pub input_faults: u64,
    pub warnings: Vec<String>,
    pub runs: Vec<RunTotals>,
    #[serde(flatten)]
    pub status: Snapshot,
    /// What the totals held before this process began.
    #[serde(skip)]
    pub earlier: Totals,
}

impl Summary {
    pub(crate) fn of<'a>(status: &Status, runs: impl Iterator<Item = &'a RunTotals>) -> Self {
        let (build, runs, earlier) =
            (recording::build(), runs.map(RunTotals::for_readers).collect(), status.earlier_totals());
        Self { build, input_faults: 0, warnings: Vec::new(), runs, status: status.snapshot(), earlier }
    }

    /// For a process that should have seen every chunk of its runs.
    pub(crate) fn incomplete_runs(&self) -> Option<Symptom> {
        job::incomplete_runs(self.runs.iter().filter_map(RunTotals::shortfall))
    }

    pub fn add(&mut self, input: InputFaults) {
        self.input_faults += input.faults;
        self.status.process_totals.repeated_chunks += input.repeated_chunks;
        self.status.process_totals.conflicting_chunks += input.conflicting_chunks;
    }

    /// Ends the watch, writes the JSON if asked to, prints the totals, and gives the exit status.
    /// `symptoms` are those that only the command can know.
    pub(crate) fn conclude(
        mut self,
        watch: &Monitor,
        symptoms: impl IntoIterator<Item = Symptom>,
        flag: &SummaryFlag,
    ) -> Result<ExitCode> {
        let conclusion = self.end(watch, symptoms);
        self.write(Some(&conclusion), flag)?;
        Ok(exit_status(self.has_faults()))
    }

    /// Ends the watch, and prints nothing.
    pub(crate) fn into_json(mut self, watch: &Monitor) -> Result<serde_json::Value> {
        let conclusion = self.end(watch, []);
        Ok(self.json(Some(&conclusion))?)
    }

    fn end(&mut self, watch: &Monitor, symptoms: impl IntoIterator<Item = Symptom>) -> Conclusion {
        watch.status.edit(|status| status.process_totals.clone_from(&self.status.process_totals));
        let own = [
            job::input_faults(self.input_faults),
            job::partial_histograms(self.runs.iter().filter_map(RunTotals::histogram_shortfall)),
        ];
        let conclusion = watch.conclude(own.into_iter().flatten().chain(symptoms));
        self.warnings = problem::warnings(&conclusion.problems, self.status.role.is_job());
        conclusion
    }

    /// For a process that sees too little to judge the data's health.
    pub(crate) fn conclude_unwatched(self, flag: &SummaryFlag) -> Result<ExitCode> {
        self.write(None, flag)?;
        Ok(exit_status(self.has_faults()))
    }

    fn write(&self, conclusion: Option<&Conclusion>, flag: &SummaryFlag) -> Result<()> {
        if let Some(path) = &flag.path {
            fs::write(path, format!("{}\n", self.json(conclusion)?))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        match io::stdout().write_all(self.text(conclusion.map_or(&[], |it| &it.problems))?.as_bytes()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(()),
        }
    }

    fn has_faults(&self) -> bool {
        let (now, earlier) = (&self.status.process_totals.totals, &self.earlier);
        now.damaged_frames() > earlier.damaged_frames()
            || now.damaged_chunks > earlier.damaged_chunks
            || now.lost_chunks > earlier.lost_chunks
            || now.gap_frames > earlier.gap_frames
            || now.overlap_frames > earlier.overlap_frames
            || self.status.process_totals.conflicting_chunks > 0
            || self.input_faults > 0
    }
}
