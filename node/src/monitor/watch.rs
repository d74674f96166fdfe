//! Gives the model of health its readings, on a thread of its own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, SystemTime};

use serde_json::{Map, Value};
use thresher_replay::paths::BOOKS_FOLDER;

use super::flow::{DiskSpace, FlowSample, Surroundings};
use super::health::{Health, Reading};
use super::run_control::RunState;
use super::sample::LIVE_BYTES_A_SECOND;
use super::saved::{HealthFile, SavedHealth};
use crate::config::Changes;
use crate::inspection::inspector::Inspector;
use crate::inspection::recent::Sums;
use crate::inspection::reference::Reference;
use crate::problem::{Problem, Symptom, When};
use crate::status::{HealthReport, NODE_TIMEOUT, NotedRun, Snapshot, Status};

const LIVE_TICK: Duration = Duration::from_secs(1);
/// A job may get through millions of frames in a second.
const JOB_TICK: Duration = Duration::from_millis(200);
/// It is reached only where a burst meets a share that was set in a lull.
const MAX_BYTES_A_LOOK: usize = 16 << 20;

/// What only the command knows of a live node.
pub(crate) struct NodeFacts {
    /// For its collector.
    pub name: String,
    /// The one that a producer fills.
    pub ring: Option<PathBuf>,
    pub changes: Arc<Changes>,
}

impl NodeFacts {
    /// A node has either a producer's ring or an address that it listens on.
    pub fn new(ring: Option<&Path>, listens_on: Option<&str>, changes: &Arc<Changes>) -> Self {
        let source = ring.map_or(listens_on.unwrap_or_default().into(), Path::to_string_lossy);
        let name = format!("{} ({source})", rustix::system::uname().nodename().to_string_lossy());
        Self { name, ring: ring.map(Path::to_owned), changes: Arc::clone(changes) }
    }
}

pub(crate) struct Conclusion {
    /// Every one that the watch has met.
    pub problems: Vec<Problem>,
    runs: BTreeMap<u32, NotedRun>,
    inspector: Arc<dyn Inspector>,
}

impl Conclusion {
    /// What the selection adds to the summary's totals of one run, or of all.
    pub fn members(&self, run: Option<u32>, counters: &BTreeMap<String, u64>) -> Map<String, Value> {
        let (summed, noted) = (self.inspector.sum_up(counters), run.and_then(|run| self.runs.get(&run)));
        let objects = [Some(&summed), noted.map(|noted| &noted.members)].into_iter().flatten();
        objects.filter_map(Value::as_object).flat_map(Map::clone).collect()
    }
}

pub(crate) struct Monitor {
    pub status: Arc<Status>,
    node: Option<NodeFacts>,
    health: Mutex<Health>,
    /// It is locked before `health`, so that what is saved last is the latest.
    file: Mutex<Option<HealthFile>>,
    run_state: Mutex<RunState>,
    last_words: Mutex<Option<Box<dyn FnOnce() + Send>>>,
}

impl Monitor {
    /// It looks only when it concludes. What the totals hold by now is no news.
    pub fn unattended(status: &Arc<Status>) -> Self {
        Self::new(status, None, None)
    }

    fn new(status: &Arc<Status>, node: Option<NodeFacts>, reference: Option<Reference>) -> Self {
        let snapshot = status.snapshot();
        let (configuration, is_job) = (Arc::clone(&snapshot.configuration), snapshot.role.is_job());
        let in_output = snapshot.output.as_ref().map(|folder| folder.join(BOOKS_FOLDER).join("health.json"));
        let beside_ring = || Some(node.as_ref()?.ring.as_ref()?.with_added_extension("health"));
        let (file, saved) = in_output.or_else(beside_ring).filter(|_| !is_job).map(HealthFile::open).unzip();
        let start = reading(snapshot);
        let mut health = Health::new(start.clone(), configuration, is_job, reference);
        if let Some(saved) = saved {
            status.health_reports.expect(saved.nodes.clone());
            status.edit(|status| status.is_mid_run = saved.is_mid_run);
            health.resume(saved, start.when);
        }
        status.set_follower(health.inspector.follower());
        Self {
            status: Arc::clone(status),
            node,
            health: Mutex::new(health),
            file: Mutex::new(file),
            run_state: Mutex::default(),
            last_words: Mutex::default(),
        }
    }

    /// Its thread ends when the last handle is dropped.
    pub(super) fn start(
        status: &Arc<Status>,
        node: Option<NodeFacts>,
        reference: Option<Reference>,
    ) -> Arc<Self> {
        let watch = Arc::new(Self::new(status, node, reference));
        let is_job = watch.health().is_job;
        watch.ask_for_samples(is_job);
        let weak = Arc::downgrade(&watch);
        let thread = thread::Builder::new().name("monitor-watch".into()).spawn(move || {
            loop {
                thread::sleep(if is_job { JOB_TICK } else { LIVE_TICK });
                let Some(watch) = weak.upgrade() else { break };
                watch.look();
            }
        });
        thread.expect("a thread can be started");
        watch
    }

    pub(super) fn set_run_state(&self, state: RunState) {
        *self.run_state.lock().unwrap() = state;
    }

    /// By then the totals are final.
    pub(super) fn before_concluding(&self, act: impl FnOnce() + Send + 'static) {
        *self.last_words.lock().unwrap() = Some(Box::new(act));
    }

    /// Ends the watch. `more` is what only the command can know.
    pub fn conclude(&self, more: impl IntoIterator<Item = Symptom>) -> Conclusion {
        self.last_words.lock().unwrap().take().into_iter().for_each(|act| act());
        let (mut file, mut health) = (self.file.lock().unwrap(), self.health());
        self.save(&mut file, health.conclude(self.read(), more.into_iter().collect()));
        Conclusion {
            problems: health.problems(),
            runs: health.runs.all(),
            inspector: Arc::clone(&health.inspector),
        }
    }

    /// It knows the settings that are in force, even between two looks.
    pub(super) fn health(&self) -> MutexGuard<'_, Health> {
        let mut health = self.health.lock().unwrap();
        health.configure(self.status.configuration());
        self.status.set_follower(health.inspector.follower());
        health
    }

    fn look(&self) {
        let (mut file, mut health) = (self.file.lock().unwrap(), self.health());
        if health.has_concluded {
            return;
        }
        health.look(self.read());
        self.ask_for_samples(health.is_job);
        if let Some(NodeFacts { name, .. }) = &self.node {
            let (symptoms, runs) = (health.symptoms.clone(), health.runs.latest());
            let is_busy = !health.flow.is_idle();
            self.status.health_reports.post(HealthReport { node: name.clone(), symptoms, is_busy, runs });
        }
        let saved = health.saved();
        // A slow disk must not hold up the page.
        drop(health);
        self.save(&mut file, saved);
    }

    fn save(&self, file: &mut Option<HealthFile>, saved: SavedHealth) {
        let Some(file) = file else { return };
        let nodes = self.status.health_reports.heard().into_iter().map(|(node, ..)| node).collect();
        file.write(&SavedHealth { nodes, is_mid_run: self.status.edit(|status| status.is_mid_run), ..saved });
    }

    /// A job's share stays as it was set, so that all of its input is sampled evenly.
    fn ask_for_samples(&self, is_job: bool) {
        if !is_job {
            self.status.sampler.aim_at(LIVE_BYTES_A_SECOND * LIVE_TICK.as_secs_f64());
        }
        self.status.sampler.make_room(MAX_BYTES_A_LOOK);
    }

    fn read(&self) -> Reading {
        let snapshot = self.status.snapshot();
        let head = self.node.as_ref().filter(|node| node.ring.is_some());
        let producer_slots = Some(snapshot.ring_slots).filter(|&slots| head.is_some() && slots > 0);
        let mut reading = Reading { samples: self.status.sampler.take(), ..reading(snapshot) };
        reading.around.producer_slots = producer_slots;
        reading.run_state.clone_from(&self.run_state.lock().unwrap());
        reading.around.settings = head.map(|head| head.changes.unapplied()).unwrap_or_default();
        for (node, report, age) in self.status.health_reports.heard() {
            if let Some(HealthReport { symptoms, is_busy, runs, .. }) = report {
                reading.relayed_runs.extend(runs);
                if age < NODE_TIMEOUT {
                    reading.has_busy_node |= is_busy;
                    reading.relayed.extend(symptoms.into_iter().map(|symptom| (node.clone(), symptom)));
                }
            }
            reading.around.node_silences.push((node, age.as_secs_f64()));
        }
        reading
    }
}

fn reading(status: Snapshot) -> Reading {
    let (kept, counters) = (status.kept_by_reason(), status.counters());
    let (process_totals, totals) = (&status.process_totals, &status.process_totals.totals);
    let settled =
        [totals.chunks, totals.lost_chunks, process_totals.repeated_chunks, status.passed_on_chunks];
    let moment = FlowSample {
        seconds: status.seconds,
        pending_chunks: status.pending_chunks,
        settled_chunks: settled.into_iter().fold(0, u64::saturating_add),
        gap_frames: totals.gap_frames,
        overlap_frames: totals.overlap_frames,
        conflicting_chunks: process_totals.conflicting_chunks,
        unlike_peers: status.unlike_peers,
        disk: status.output.as_deref().filter(|_| !status.role.is_job()).and_then(disk_space),
        ..FlowSample::of(totals)
    };
    let FlowSample { frames, bytes, kept_bytes, .. } = moment;
    Reading {
        when: When { unix_seconds: unix_seconds(), run: status.run, frames },
        moment,
        sums: Sums {
            frames,
            bytes,
            kept_bytes,
            kept,
            counters,
            histograms: status.histograms,
            ..Sums::default()
        },
        around: Surroundings {
            links: status.links,
            gpu_fallbacks: status.gpu_fallbacks,
            ..Surroundings::default()
        },
        ..Reading::default()
    }
}

pub(super) fn disk_space(path: &Path) -> Option<DiskSpace> {
    let disk = rustix::fs::statvfs(path).ok()?;
    let [free_bytes, size_bytes] =
        [disk.f_bavail, disk.f_blocks].map(|blocks| blocks.saturating_mul(disk.f_frsize));
    Some(DiskSpace { free_bytes, size_bytes })
}

pub(super) fn unix_seconds() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()
}
