//! Holds the data against what the experiment's run control says.

use super::flow::{Flow, RECENT_SECONDS, TIMEOUT_SECONDS};
use crate::problem::{Kind, Severity, Symptom};

const MIDAS_DOWN: Kind = Kind {
    name: "midas_down",
    severity: Severity::Warning,
    advice: "Its crew sees none of these problems meanwhile. Check mhttpd, --midas and the password.",
};
const RUNNING_WITHOUT_FRAMES: Kind = Kind {
    name: "run_without_frames",
    severity: Severity::Critical,
    advice: "Check the producer and the readout.",
};
const WRONG_RUN: Kind = Kind {
    name: "wrong_run",
    severity: Severity::Critical,
    advice: "The data are filed under the producer's number. Give it that of MIDAS.",
};
pub(super) const KINDS: [&Kind; 3] = [&MIDAS_DOWN, &RUNNING_WITHOUT_FRAMES, &WRONG_RUN];

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum RunState {
    /// There is no run control, or it has not been asked yet.
    #[default]
    Unknown,
    /// With the cause.
    Unreachable(String),
    /// Or paused.
    Stopped,
    Running(u32),
}

#[derive(Default)]
pub(super) struct RunControl {
    state: RunState,
    /// When that state began.
    since: f64,
    /// The data's run at that time, whose last frames may still be on their way.
    run_before: Option<u32>,
    /// When frames of another run began to come.
    wrong_since: Option<f64>,
    settled_chunks: u64,
}

impl RunControl {
    /// `run` is that of the latest chunk. Either side gets some seconds to follow the other.
    pub fn look(&mut self, state: &RunState, run: Option<u32>, flow: &Flow) -> Option<Symptom> {
        let (now, is_down) = (flow.now(), |state: &RunState| matches!(state, RunState::Unreachable(_)));
        let is_new = *state != self.state && !(is_down(state) && is_down(&self.state));
        if is_new {
            (self.since, self.run_before) = (now.seconds, run);
        }
        let has_news = std::mem::replace(&mut self.settled_chunks, now.settled_chunks) != now.settled_chunks;
        if is_new || run.is_none_or(|run| *state == RunState::Running(run)) {
            self.wrong_since = None;
        } else if has_news && (run != self.run_before || now.seconds - self.since >= TIMEOUT_SECONDS) {
            self.wrong_since.get_or_insert(now.seconds);
        }
        self.state.clone_from(state);
        let has_lasted = now.seconds - self.since >= RECENT_SECONDS;
        let is_wrong = self.wrong_since.is_some_and(|since| now.seconds - since >= TIMEOUT_SECONDS);
        match (state, run) {
            (RunState::Unreachable(why), _) if has_lasted => {
                Some(MIDAS_DOWN.symptom(format!("MIDAS does not take the monitor's data: {why}")))
            }
            (RunState::Running(number), _) if has_lasted && flow.is_idle() => {
                let text = format!("MIDAS is taking run {number}, but no frames arrive");
                Some(RUNNING_WITHOUT_FRAMES.symptom(text).figure("midas_run", number))
            }
            (RunState::Running(number), Some(run)) if is_wrong => {
                let text = format!("MIDAS is taking run {number}, but the data are of run {run}");
                Some(WRONG_RUN.symptom(text).figure("midas_run", number).figure("run", run))
            }
            _ => None,
        }
    }

    pub fn is_answering(&self) -> bool {
        matches!(self.state, RunState::Stopped | RunState::Running(_))
    }

    /// `None` for the problems of others.
    pub fn can_clear(&self, symptom: &Symptom, run: Option<u32>, flow: &Flow) -> Option<bool> {
        KINDS.iter().any(|kind| kind.is(symptom)).then(|| match self.state {
            RunState::Unknown => flow.now().seconds >= RECENT_SECONDS,
            RunState::Unreachable(_) => false,
            RunState::Running(_) if RUNNING_WITHOUT_FRAMES.is(symptom) => !flow.is_idle(),
            RunState::Running(number) if WRONG_RUN.is(symptom) => run == Some(number),
            _ => true,
        })
    }
}
