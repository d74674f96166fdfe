//! The JSON that the page draws.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use thresher_layout::{Histogram, KeptFrame};
use thresher_replay::input::Shard;
use thresher_replay::recording;

use super::flow::FlowSample;
use super::watch::{Monitor, unix_seconds};
use crate::inspection::recent::Recent;
use crate::inspection::reference::Reference;
use crate::problem::{Problem, warnings};
use crate::status::{KEPT_FRAMES_HELD, Snapshot};

/// A live page asks for the others when it is paused.
const FRAMES_IN_A_LIVE_VIEW: usize = 16;
/// Of all frames' displays together. Large events would otherwise make a report, and its memory, grow with the input.
const MAX_DISPLAY_BYTES: usize = 3 << 20;

#[derive(Serialize)]
struct View<'a> {
    #[serde(flatten)]
    status: &'a Snapshot,
    /// A collector may not know it yet.
    selection: Option<&'static str>,
    /// Those of this selection, and any other that a frame has had.
    reasons: Vec<String>,
    kept_frames: u64,
    /// They may be large, so only a report has their contents.
    tables: BTreeMap<&'a str, Option<&'a Value>>,
    nodes: Vec<NodeView>,
    build: String,
    unix_seconds: f64,
    problems: &'a [Problem],
    warnings: Vec<String>,
    idle: bool,
    stalled: bool,
    history: Vec<FlowSample>,
    /// In the last ten minutes.
    lately_lost_chunks: u64,
    recent: RecentView<'a>,
    reference: Option<&'a Reference>,
    /// What the inspector makes of the totals' counters.
    totals: Value,
    inspection: Value,
    recent_frames: Vec<FrameView>,
    job: Option<&'a Job>,
}

/// What makes a report a record.
#[derive(Serialize)]
pub(super) struct Job {
    pub inputs: Vec<String>,
    pub command: String,
    pub folder: String,
    pub shard: Option<Shard>,
    /// For the selection's script.
    pub validation: Value,
}

#[derive(Serialize)]
struct NodeView {
    name: String,
    /// `None` until this collector has heard it.
    silent_seconds: Option<f64>,
    is_busy: bool,
}

#[derive(Serialize)]
struct RecentView<'a> {
    seconds: f64,
    until: f64,
    frames: u64,
    bytes: u64,
    kept_bytes: u64,
    kept: &'a BTreeMap<String, u64>,
    counters: &'a BTreeMap<String, u64>,
    histograms: &'a [Histogram],
    distances: &'a BTreeMap<String, f64>,
}

#[derive(Serialize)]
pub(super) struct FrameView {
    run: u32,
    /// As text, since a browser rounds large numbers.
    frame: String,
    settings_hash: String,
    reason: String,
    prescaled: bool,
    /// In each group.
    items: Vec<usize>,
    /// As text, which takes a tenth of the memory.
    display: Box<RawValue>,
}

impl Monitor {
    pub(super) fn view(&self, job: Option<&Job>) -> String {
        let health = self.health();
        let (inspector, recent, problems) =
            (Arc::clone(&health.inspector), Arc::clone(&health.recent), health.problems());
        let (idle, stalled) = (health.flow.is_idle(), health.flow.is_stalled());
        let history = health.flow.history.iter().copied().collect();
        let lately_lost_chunks = health.flow.losses.chunks();
        drop(health);
        let (snapshot, Recent { sums, .. }) = (self.status.snapshot(), &*recent);
        let (description, is_known) =
            (snapshot.configuration.description(), !snapshot.settings_hash.is_empty());
        let is_listed = |(name, frames): &(String, u64)| {
            *frames > 0 || description.reasons.iter().any(|reason| reason.name() == name)
        };
        let tables =
            snapshot.configuration.tables.iter().map(|(name, table)| (&**name, job.and(Some(&**table))));
        let nodes = self.status.health_reports.heard().into_iter().map(|(name, report, age)| NodeView {
            name,
            silent_seconds: report.is_some().then_some(age.as_secs_f64()),
            is_busy: report.is_some_and(|report| report.is_busy),
        });
        let view = View {
            status: &snapshot,
            selection: is_known.then_some(description.name),
            reasons: snapshot.kept_by_reason().into_iter().filter(is_listed).map(|(name, _)| name).collect(),
            kept_frames: snapshot.process_totals.totals.kept_frames(),
            tables: tables.collect(),
            nodes: nodes.collect(),
            build: recording::build(),
            unix_seconds: unix_seconds(),
            problems: &problems,
            warnings: warnings(&problems, job.is_some()),
            idle,
            stalled,
            history,
            lately_lost_chunks,
            recent: RecentView {
                seconds: recent.seconds,
                until: recent.until,
                frames: sums.frames,
                bytes: sums.bytes,
                kept_bytes: sums.kept_bytes,
                kept: &sums.kept,
                counters: &sums.counters,
                histograms: &sums.histograms,
                distances: &recent.distances,
            },
            reference: recent.reference.as_deref(),
            totals: inspector.sum_up(&snapshot.counters()),
            inspection: if is_known { inspector.view(&recent) } else { Value::Null },
            recent_frames: self.frames(if job.is_some() { KEPT_FRAMES_HELD } else { FRAMES_IN_A_LIVE_VIEW }),
            job,
        };
        serde_json::to_string(&view).expect("its keys are text")
    }

    /// The latest kept frames, oldest first.
    pub(super) fn frames(&self, most: usize) -> Vec<FrameView> {
        let health = self.health();
        let (inspector, shape) = (Arc::clone(&health.inspector), health.shape());
        drop(health);
        let (frames, settings_hash) = self.status.kept_frames(most);
        let view = |kept: KeptFrame| {
            let chunk = kept.chunk(shape).ok()?;
            let frame = chunk.frames().next()?;
            Some(FrameView {
                run: kept.id.run,
                frame: kept.id.frame.to_string(),
                settings_hash: settings_hash.clone(),
                reason: kept.reason.into(),
                prescaled: kept.prescaled,
                items: frame.groups().map(|words| words.len() / shape.item_words()).collect(),
                display: to_raw_value(&inspector.display(frame, kept.candidate)).ok()?,
            })
        };
        let mut bytes = 0;
        let has_room = |view: &FrameView| {
            let had_room = bytes < MAX_DISPLAY_BYTES;
            bytes += view.display.get().len();
            had_room
        };
        let latest = Vec::from_iter(frames.iter()).into_iter().rev().filter_map(view).take_while(has_room);
        Vec::from_iter(latest).into_iter().rev().collect()
    }
}
