//! The kinds of problem that every selection can have: in the flow of chunks, and on the machine.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use thresher_replay::totals::Totals;

use crate::config::Unapplied;
use crate::problem::{Kind, Part, Severity, Symptom, counted};
use crate::status::{LinkState, LinkStatus, NODE_TIMEOUT, Peer};

/// A loss is a problem for so long, and a pause becomes one after so long.
pub(super) const RECENT_SECONDS: f64 = 10.0;
/// A ring may be full, or a link down, for so long without a word.
pub(super) const TIMEOUT_SECONDS: f64 = NODE_TIMEOUT.as_secs_f64();
const HISTORY_SECONDS: f64 = 600.0;
const MIN_STEP_SECONDS: f64 = 0.9;
const MAX_RING_FILL: f64 = 0.8;
/// Damage to more than one in so many frames or chunks is taken for a mistake in the set-up.
const SUSPECT_ONE_IN: u64 = 4;
const MIN_FREE_BYTES: u64 = 5_000_000_000;
const MIN_DISK_HOURS: f64 = 4.0;

pub(super) const NO_FRAMES: Kind = Kind {
    name: "no_frames",
    severity: Severity::Warning,
    advice: "Between runs that is normal. Otherwise check the producer.",
};
const STALLED: Kind = Kind {
    name: "stalled",
    severity: Severity::Critical,
    advice: "Check the disk, the collector and the next nodes.",
};
const RING_FILLING: Kind = Kind {
    name: "ring_filling",
    severity: Severity::Critical,
    advice: "Data are lost if the producer cannot wait. If chunks are judged quickly but stored late, check the \
             disk and the collector. Otherwise add nodes, or look for a hot region.",
};
pub(super) const DATA_LOST: Kind = Kind {
    name: "data_lost",
    severity: Severity::Critical,
    advice: "The run's totals name lost chunks: note them in the log-book, and mend what filled the ring. For a \
             conflict, give each run a number of its own.",
};
/// A job has no ring to blame.
const DATA_LOST_IN_A_JOB: &str = "A file is cut short or damaged, or the data were lost before they were recorded. \
                                  The log and the summary's `runs` name them.";
pub(super) const DAMAGED_DATA: Kind = Kind {
    name: "damaged_data",
    severity: Severity::Warning,
    advice: "They are kept: look at them with `dump`.",
};
const LINK_DOWN: Kind = Kind {
    name: "link_down",
    severity: Severity::Warning,
    advice: "Look at that member. If it refuses, the log says why.",
};
const NODE_DOWN: Kind = Kind {
    name: "node_down",
    severity: Severity::Critical,
    advice: "Read its log, run `thresher doctor` there, and restart it. It resumes. If it has left for good, send \
             the collector SIGHUP.",
};
const MIXED_SETTINGS: Kind = Kind {
    name: "mixed_settings",
    severity: Severity::Critical,
    advice: "Find the member with the odd settings hash, and restart it with the farm's file.",
};
const SETTINGS_WAITING: Kind = Kind {
    name: "settings_waiting",
    severity: Severity::Info,
    advice: "A farm changes its settings between two runs. End this run to apply them.",
};
const SETTINGS_REFUSED: Kind = Kind {
    name: "settings_refused",
    severity: Severity::Warning,
    advice: "The old ones stay in force. Mend the file, and send SIGHUP again.",
};
const DISK_FILLING: Kind = Kind {
    name: "disk_filling",
    severity: Severity::Warning,
    advice: "A full disk stops the node. Move finished files away, and leave those that end in .partial.",
};
const GPU_FALLBACK: Kind = Kind {
    name: "gpu_fallback",
    severity: Severity::Warning,
    advice: "The verdicts are the same, but slower. Read the log and `nvidia-smi`, and restart between runs.",
};

pub(super) const KINDS: [&Kind; 12] = [
    &NO_FRAMES,
    &STALLED,
    &RING_FILLING,
    &DATA_LOST,
    &DAMAGED_DATA,
    &LINK_DOWN,
    &NODE_DOWN,
    &MIXED_SETTINGS,
    &SETTINGS_WAITING,
    &SETTINGS_REFUSED,
    &DISK_FILLING,
    &GPU_FALLBACK,
];

/// The totals of the flow at one look.
#[derive(Clone, Copy, Default, Serialize)]
pub(super) struct FlowSample {
    pub seconds: f64,
    pub frames: u64,
    pub kept_frames: u64,
    pub bytes: u64,
    pub kept_bytes: u64,
    pub lost_chunks: u64,
    pub pending_chunks: u64,
    /// Stored, lost, repeated or passed on.
    #[serde(skip)]
    pub settled_chunks: u64,
    #[serde(skip)]
    pub stored_chunks: u64,
    #[serde(skip)]
    pub damaged_chunks: u64,
    #[serde(skip)]
    pub damaged_frames: u64,
    #[serde(skip)]
    pub gap_frames: u64,
    #[serde(skip)]
    pub overlap_frames: u64,
    #[serde(skip)]
    pub conflicting_chunks: u64,
    /// Links, made or taken, that were refused for their settings.
    #[serde(skip)]
    pub unlike_peers: u64,
    #[serde(skip)]
    pub disk: Option<DiskSpace>,
}

impl FlowSample {
    pub fn of(totals: &Totals) -> Self {
        Self {
            frames: totals.frames,
            kept_frames: totals.kept_frames(),
            bytes: totals.bytes,
            kept_bytes: totals.kept_bytes,
            lost_chunks: totals.lost_chunks,
            stored_chunks: totals.chunks,
            damaged_chunks: totals.damaged_chunks,
            damaged_frames: totals.damaged_frames(),
            ..Self::default()
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct DiskSpace {
    pub free_bytes: u64,
    pub size_bytes: u64,
}

/// What a process has around it, at one look.
#[derive(Clone, Default)]
pub(super) struct Surroundings {
    /// Only a ring that a producer fills can overflow or run dry. Down the chain, a node may be a spare.
    pub producer_slots: Option<usize>,
    pub links: Vec<LinkStatus>,
    pub gpu_fallbacks: u64,
    pub settings: Unapplied,
    /// On a collector: for how many seconds each node has not been heard.
    pub node_silences: Vec<(String, f64)>,
}

/// The chunks that were lost of late. It goes by the calendar, so that it outlasts a restart.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Losses {
    total: u64,
    /// Unix seconds, and so many chunks.
    recent: Vec<(f64, u64)>,
}

impl Losses {
    pub fn note(&mut self, total: u64, unix_seconds: f64) {
        let more = total.saturating_sub(std::mem::replace(&mut self.total, total));
        self.recent.extend((more > 0).then_some((unix_seconds, more)));
        self.recent.retain(|(then, _)| unix_seconds - then <= HISTORY_SECONDS);
    }

    pub fn chunks(&self) -> u64 {
        self.recent.iter().map(|(_, chunks)| chunks).sum()
    }
}

pub(super) struct Flow {
    start: FlowSample,
    /// Never empty.
    pub history: VecDeque<FlowSample>,
    /// For each link, when it was last up.
    last_up: Vec<f64>,
    pub losses: Losses,
    /// The process before this one ended while a run was open.
    pub began_mid_run: bool,
}

impl Flow {
    pub fn new(start: FlowSample) -> Self {
        let losses = Losses { total: start.lost_chunks, recent: Vec::new() };
        Self { start, history: [start].into(), last_up: Vec::new(), losses, began_mid_run: false }
    }

    pub fn note(&mut self, now: FlowSample, around: &Surroundings) {
        self.history.retain(|then| now.seconds - then.seconds <= HISTORY_SECONDS);
        if let [.., before, last] = self.history.make_contiguous()
            && last.seconds - before.seconds < MIN_STEP_SECONDS
        {
            self.history.pop_back();
        }
        self.history.push_back(now);
        self.last_up.resize(around.links.len(), now.seconds);
        let links = self.last_up.iter_mut().zip(&around.links);
        links.filter(|(_, link)| link.state == LinkState::Up).for_each(|(last_up, _)| *last_up = now.seconds);
    }

    pub fn now(&self) -> &FlowSample {
        self.history.back().expect("it is never empty")
    }

    /// Whether no chunk has been settled of late.
    pub fn is_idle(&self) -> bool {
        self.ago(RECENT_SECONDS).unwrap_or(&self.start).settled_chunks == self.now().settled_chunks
    }

    /// Frames, kept frames and bytes a second, of late.
    pub fn rates(&self) -> [f64; 3] {
        let (now, then) = (self.now(), self.ago(RECENT_SECONDS).unwrap_or(&self.start));
        [[now.frames, then.frames], [now.kept_frames, then.kept_frames], [now.bytes, then.bytes]].map(
            |[more, less]| {
                more.saturating_sub(less) as f64 / (now.seconds - then.seconds).max(MIN_STEP_SECONDS)
            },
        )
    }

    /// Whether chunks have long been waiting while none was settled.
    pub fn is_stalled(&self) -> bool {
        self.is_idle()
            && self.last(RECENT_SECONDS).is_some_and(|mut looks| looks.all(|look| look.pending_chunks > 0))
    }

    pub fn symptoms(&self, around: &Surroundings) -> Vec<Symptom> {
        let (now, then) = (self.now(), self.ago(RECENT_SECONDS).unwrap_or(&self.start));
        let stalled = self.is_stalled().then(|| {
            let text = format!("chunks are waiting, and none has been stored for {RECENT_SECONDS} s");
            STALLED.symptom(text).figure("pending_chunks", now.pending_chunks)
        });
        let has_had_frames = self.began_mid_run || now.settled_chunks > self.start.settled_chunks;
        let has_run_dry = self.is_idle() && now.pending_chunks == 0 && has_had_frames;
        let no_frames = (has_run_dry && around.producer_slots.is_some())
            .then(|| NO_FRAMES.symptom("frames have stopped arriving").figure("frames", now.frames));
        let mixed = (now.unlike_peers > then.unlike_peers).then(|| {
            let symptom =
                MIXED_SETTINGS.symptom("a link is refused, because its two ends have different settings");
            symptom.figure("refusals", now.unlike_peers - then.unlike_peers)
        });
        let absent = around.node_silences.iter().filter(|(_, seconds)| *seconds >= TIMEOUT_SECONDS);
        let absent = absent.map(|(node, seconds)| {
            let symptom = NODE_DOWN.symptom(format!("the node {node} has left the collector"));
            symptom.of(Part::Address(node.clone())).figure("seconds", seconds.round())
        });
        let ring = around.producer_slots.and_then(|slots| self.ring_filling(slots));
        let Unapplied { waiting, refusal } = &around.settings;
        let waiting = (!waiting.is_empty()).then(|| {
            SETTINGS_WAITING
                .symptom(format!("a change of settings waits for the next run: {}", waiting.join("; ")))
        });
        let refused = refusal
            .as_ref()
            .map(|why| SETTINGS_REFUSED.symptom(format!("the new settings were refused: {why}")));
        let passing = [stalled, no_frames, mixed, ring, waiting, refused]
            .into_iter()
            .flatten()
            .chain(self.links_down(around));
        passing.chain(absent).chain(self.lasting_since(then, around)).collect()
    }

    /// Whether [`Self::symptoms`], or the node that had it, would show this problem if it were still there.
    pub fn can_clear(&self, symptom: &Symptom, around: &Surroundings) -> bool {
        // Most kinds take some seconds to show again after a restart.
        let has_history = self.ago(RECENT_SECONDS).is_some();
        let is_silent = |node| {
            around.node_silences.iter().any(|(name, seconds)| name == node && *seconds >= TIMEOUT_SECONDS)
        };
        match &symptom.node {
            Some(node) => has_history && !is_silent(node),
            None if NO_FRAMES.is(symptom) => !self.is_idle(),
            None if DATA_LOST.is(symptom) || DAMAGED_DATA.is(symptom) => has_history && !self.is_idle(),
            None => has_history,
        }
    }

    /// What still matters once the process has ended.
    pub fn conclusions(&self, around: &Surroundings, is_job: bool) -> Vec<Symptom> {
        let advised = |symptom| {
            if is_job && DATA_LOST.is(&symptom) { symptom.advice(DATA_LOST_IN_A_JOB) } else { symptom }
        };
        self.lasting_since(&self.start, around).map(advised).collect()
    }

    fn lasting_since(&self, then: &FlowSample, around: &Surroundings) -> impl Iterator<Item = Symptom> {
        let gpus = around.gpu_fallbacks;
        let fallback = (gpus > 0).then(|| {
            GPU_FALLBACK
                .symptom(format!("the CPU does the work of {}", counted(gpus, "GPU")))
                .figure("gpus", gpus)
        });
        [losses(then, self.now()), damage(then, self.now()), self.disk_filling(), fallback]
            .into_iter()
            .flatten()
    }

    fn ring_filling(&self, slots: usize) -> Option<Symptom> {
        let pending: Vec<_> = self.last(TIMEOUT_SECONDS)?.map(|look| look.pending_chunks).collect();
        let fill = pending.iter().sum::<u64>() as f64 / (pending.len() * slots) as f64;
        let text = format!("the ring is {:.0} % full", 100.0 * fill);
        (fill > MAX_RING_FILL).then(|| RING_FILLING.symptom(text).figure("fill", fill).figure("slots", slots))
    }

    fn links_down(&self, around: &Surroundings) -> impl Iterator<Item = Symptom> {
        around.links.iter().zip(&self.last_up).filter_map(|(link, last_up)| {
            let seconds = self.now().seconds - last_up;
            let peer = if link.to == Peer::Next { "the next node" } else { "the collector" };
            let text = format!(
                "the link to {peer} {} is {}",
                link.address,
                format!("{:?}", link.state).to_lowercase()
            );
            let symptom = LINK_DOWN.symptom(text).of(Part::Address(link.address.clone()));
            (seconds >= TIMEOUT_SECONDS).then(|| symptom.figure("seconds", seconds.round()))
        })
    }

    fn disk_filling(&self) -> Option<Symptom> {
        let now = self.now();
        let DiskSpace { free_bytes, size_bytes } = now.disk?;
        let fall = |seconds| {
            let then = self.ago(seconds)?;
            Some(then.disk?.free_bytes.saturating_sub(free_bytes) as f64 / (now.seconds - then.seconds))
        };
        // A burst is no trend, and a trend that has stopped is none either.
        let rate =
            Option::zip(fall(HISTORY_SECONDS / 2.0), fall(RECENT_SECONDS)).map_or(0.0, |(a, b)| a.min(b));
        let hours = free_bytes as f64 / rate / 3600.0;
        let outlook = if hours < MIN_DISK_HOURS {
            format!(", which will last {hours:.1} hours")
        } else if free_bytes < MIN_FREE_BYTES.min(size_bytes / 10) {
            String::new()
        } else {
            return None;
        };
        let text = format!("the output's disk has {:.2} GB free{outlook}", free_bytes as f64 / 1e9);
        Some(DISK_FILLING.symptom(text).figure("free_bytes", free_bytes).figure("bytes_per_second", rate))
    }

    /// The latest look that is so old.
    fn ago(&self, seconds: f64) -> Option<&FlowSample> {
        self.history.iter().rev().find(|then| self.now().seconds - then.seconds >= seconds)
    }

    /// The looks from that one on.
    fn last(&self, seconds: f64) -> Option<impl Iterator<Item = &FlowSample>> {
        let from = self.ago(seconds)?.seconds;
        Some(self.history.iter().rev().take_while(move |look| look.seconds >= from))
    }
}

fn losses(then: &FlowSample, now: &FlowSample) -> Option<Symptom> {
    let grown = |total: fn(&FlowSample) -> u64| total(now).saturating_sub(total(then));
    let (mut symptom, mut texts) = (DATA_LOST.symptom(""), Vec::new());
    for (name, count, noun, fate) in [
        ("lost_chunks", grown(|at| at.lost_chunks), "chunk", "lost before being read"),
        ("gap_frames", grown(|at| at.gap_frames), "frame", "missing between chunks"),
        ("overlap_frames", grown(|at| at.overlap_frames), "frame", "numbered twice"),
        (
            "conflicting_chunks",
            grown(|at| at.conflicting_chunks),
            "chunk",
            "in conflict with another of its number",
        ),
    ] {
        symptom = symptom.figure(name, count);
        texts.extend((count > 0).then(|| format!("{} {fate}", counted(count, noun))));
    }
    (!texts.is_empty()).then(|| Symptom { text: texts.join(", and "), ..symptom })
}

pub(super) fn damage(then: &FlowSample, now: &FlowSample) -> Option<Symptom> {
    let grown = |total: fn(&FlowSample) -> u64| total(now).saturating_sub(total(then));
    let (chunks, of_chunks) = (grown(|at| at.damaged_chunks), grown(|at| at.stored_chunks));
    let (frames, of_frames) = (grown(|at| at.damaged_frames), grown(|at| at.frames));
    let symptom = DAMAGED_DATA
        .symptom(format!(
            "{chunks} of {} and {frames} of {} are damaged",
            counted(of_chunks, "chunk"),
            counted(of_frames, "frame")
        ))
        .figure("damaged_chunks", chunks)
        .figure("damaged_frames", frames);
    if chunks > of_chunks / SUSPECT_ONE_IN || frames > of_frames / SUSPECT_ONE_IN {
        return Some(symptom.advice(
            "The likely causes are a wrong --preset or --chunk-bytes, or hits in centimetres (cm) where millimetres \
             (mm) are expected.",
        ));
    }
    (chunks > 0 || frames > 0).then_some(symptom)
}
