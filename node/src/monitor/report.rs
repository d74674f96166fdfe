//! The page of a finished job, as one file.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use thresher_replay::input::{InputFile, Options, Stream};
use thresher_replay::output::Output;
use thresher_replay::paths::Existing;
use thresher_replay::validate;

use super::page;
use super::reference::Reference;
use super::watch::Watch;
use crate::config::{self, Selection};
use crate::pipeline::{Judged, Pipeline};
use crate::sink::Offline;
use crate::status::{Role, Status};
use crate::stop::Stop;

#[derive(clap::Args)]
#[command(next_help_heading = "Report")]
pub struct ReportFlags {
    /// Write the monitoring page as one file
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,

    /// An earlier recording, or a folder of them, to compare the histograms with
    #[arg(long, value_name = "FILE.mid", requires = "report")]
    reference: Option<PathBuf>,
}

impl ReportFlags {
    /// Fails before any work is done, if it must fail. Only an earlier report is replaced unasked.
    pub fn prepare(&self, force: bool) -> Result<Option<Report>> {
        let Some(path) = &self.report else { return Ok(None) };
        let reference = self.reference.as_deref().map(Reference::read).transpose()?;
        let file = Output::create(path, Existing::replace_if(force || page::is_report(path)))?;
        Ok(Some(Report { file, reference }))
    }
}

pub struct Report {
    file: Output,
    reference: Option<Reference>,
}

/// A report that watches its job.
pub struct Following {
    file: Output,
    watch: Arc<Watch>,
}

impl Report {
    pub fn follow(self, status: &Arc<Status>) -> Following {
        Following { file: self.file, watch: Watch::start(status, self.reference) }
    }

    /// A validation uses no pipeline, so its samples are replayed for the rest of the page.
    pub fn write_validation(
        self,
        found: &validate::Report,
        samples: Vec<InputFile>,
        chunk_bytes: usize,
        selection: &Selection,
    ) -> Result<()> {
        let status = Status::new(Role::Replay, None);
        let following = self.follow(&status);
        let mut stream = Stream::new(samples, Options::new(chunk_bytes))?;
        let mut sink =
            Offline::new(None, config::header(&selection.settings, 0, chunk_bytes), |_: &Judged| Ok(()));
        Pipeline::new(selection, &status, &Stop::default()).run_source(
            &mut stream,
            chunk_bytes,
            &mut sink,
            |_, _| {},
        )?;
        following.write(Some(found))
    }
}

impl Following {
    pub fn write(mut self, validation: Option<&validate::Report>) -> Result<()> {
        self.watch.look();
        let mut view = self.watch.view();
        view.validation = validation;
        self.file.write_all(page::report(&view)?.as_bytes())?;
        self.file.finish()
    }
}
