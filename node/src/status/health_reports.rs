//! What nodes tell their collector of their health.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::problem::Symptom;

/// A node that has been silent for so long is down.
pub(crate) const NODE_TIMEOUT: Duration = Duration::from_secs(5);
/// More would end the link.
const MAX_BYTES: usize = 1 << 20;
const MAX_NODES: usize = 1024;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct HealthReport {
    /// It stays the same through a restart.
    pub node: String,
    pub symptoms: Vec<Symptom>,
    /// Whether it has had frames of late.
    #[serde(default)]
    pub is_busy: bool,
    /// The latest ones. A collector sees no hits, and so can note nothing itself.
    pub runs: Vec<NotedRun>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct NotedRun {
    pub run: u32,
    pub sampled_frames: u64,
    /// An object, for the run in the summary.
    pub members: serde_json::Value,
}

#[derive(Default)]
pub(crate) struct HealthReports {
    own: Mutex<Option<HealthReport>>,
    /// A node that is only expected has no report.
    heard: Mutex<BTreeMap<String, (Instant, Option<HealthReport>)>>,
}

impl HealthReports {
    pub fn post(&self, health_report: HealthReport) {
        *self.own.lock().unwrap() = Some(health_report);
    }

    /// As the body of a message. It is empty if nothing has been posted since the last call.
    pub fn take_own(&self) -> Vec<u8> {
        let own = self.own.lock().unwrap().take();
        let body = own.map(|own| serde_json::to_vec(&own).expect("its keys are text"));
        body.filter(|body| body.len() <= MAX_BYTES).unwrap_or_default()
    }

    /// One that cannot be read is passed over: news of health must never hold up the data.
    pub fn hear(&self, body: &[u8]) {
        let Ok(health_report) = serde_json::from_slice::<HealthReport>(body) else { return };
        let mut heard = self.heard.lock().unwrap();
        if heard.len() < MAX_NODES || heard.contains_key(&health_report.node) {
            heard.insert(health_report.node.clone(), (Instant::now(), Some(health_report)));
        }
    }

    /// For the nodes that an earlier collector had.
    pub fn expect(&self, nodes: Vec<String>) {
        self.heard.lock().unwrap().extend(nodes.into_iter().map(|node| (node, (Instant::now(), None))));
    }

    /// Returns their names.
    pub fn forget_silent(&self) -> Vec<String> {
        let mut heard = self.heard.lock().unwrap();
        heard.extract_if(.., |_, (when, _)| when.elapsed() >= NODE_TIMEOUT).map(|(node, _)| node).collect()
    }

    /// Each node's name, its latest report, and the time since.
    pub fn heard(&self) -> Vec<(String, Option<HealthReport>, Duration)> {
        let heard = self.heard.lock().unwrap();
        heard.iter().map(|(node, (when, report))| (node.clone(), report.clone(), when.elapsed())).collect()
    }
}
