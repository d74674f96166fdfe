//! The one model of health. It is given a reading now and then, and keeps the list of problems.
//!
//! It has no clock and no thread, so tests run it in simulated time.

#[cfg(test)]
mod stand;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::sync::Arc;

use thresher_kernels::selection::Configuration;
use thresher_layout::histogram::frames_covered;
use thresher_layout::{Chunk, ChunkShape, KeepReason};
use zerocopy::IntoBytes;

use super::flow::{self, Flow, FlowSample, RECENT_SECONDS, Surroundings};
use super::run_control::{self, RunControl, RunState};
use super::runs::Runs;
use super::sample::Counter;
use super::saved::SavedHealth;
use super::tracker::{Look, OpenProblem, Tracker};
use crate::inspection::inspector::{Inspector, UNLIKE_REFERENCE};
use crate::inspection::recent::{Recent, Sums};
use crate::inspection::reference::Reference;
use crate::problem::{Kind, Problem, Symptom, When};
use crate::selections;
use crate::status::NotedRun;

/// A job's speed says nothing about its data, so what is recent goes by frames there.
const RECENT_FRAMES_OF_A_JOB: u64 = 300_000;
/// After a pause or a restart, the data show all that they can once so many looks have had frames.
const LOOKS_TO_FILL: u32 = RECENT_SECONDS as u32;

/// What a process says of itself at one look.
#[derive(Clone, Default)]
pub(super) struct Reading {
    pub when: When,
    pub moment: FlowSample,
    /// From the start. The model adds the sample's.
    pub sums: Sums,
    pub around: Surroundings,
    /// The frames sampled since the last reading: each a run's number and a packed chunk.
    pub samples: Vec<(u32, Vec<u32>)>,
    /// On a collector: what each node finds wrong.
    pub relayed: Vec<(String, Symptom)>,
    pub relayed_runs: Vec<NotedRun>,
    /// On a collector: whether a node that has frames is heard.
    pub has_busy_node: bool,
    pub run_state: RunState,
}

pub(super) struct Health {
    /// A job works through files, and is judged as a whole at its end.
    pub is_job: bool,
    pub has_concluded: bool,
    reference: Option<Arc<Reference>>,
    configuration: Arc<Configuration>,
    pub inspector: Arc<dyn Inspector>,
    pub flow: Flow,
    run_control: RunControl,
    pub counter: Counter,
    pub runs: Runs,
    /// The sums at earlier looks, and their times. The first is where "recent" begins. Never empty.
    marks: VecDeque<(f64, Sums)>,
    /// What the histograms covered at the last look.
    frames: u64,
    /// It stands still while no frames arrive.
    pub recent: Arc<Recent>,
    /// The next reading is the first with these settings.
    has_new_settings: bool,
    /// Since what is recent last began afresh.
    looks_with_frames: u32,
    /// What the last look found or held, for the collector.
    pub symptoms: Vec<Symptom>,
    tracker: Tracker,
    /// From before a restart. They wait for their settings until the first frames come.
    saved_norms: Option<(u64, serde_json::Value)>,
}

impl Health {
    pub fn new(
        start: Reading,
        configuration: Arc<Configuration>,
        is_job: bool,
        reference: Option<Reference>,
    ) -> Self {
        let (inspector, seconds) =
            (selections::of(&configuration).inspector(&configuration), start.moment.seconds);
        let mut health = Self {
            is_job,
            has_concluded: false,
            reference: reference.map(Arc::new),
            counter: Counter::new(&*inspector, configuration.description().shape),
            runs: Runs::default(),
            run_control: RunControl::default(),
            configuration,
            inspector,
            flow: Flow::new(start.moment),
            marks: [(seconds, start.sums.clone())].into(),
            frames: frames_covered(&start.sums.histograms),
            recent: Arc::default(),
            has_new_settings: false,
            looks_with_frames: 0,
            symptoms: Vec::new(),
            tracker: Tracker::default(),
            saved_norms: None,
        };
        health.recent = health.recent_of(start.sums.since(&start.sums), [seconds; 2]);
        health
    }

    pub fn resume(&mut self, saved: SavedHealth, now: When) {
        self.tracker.resume(saved.problems);
        self.saved_norms = saved.norms;
        self.restore_norms();
        self.flow.began_mid_run = saved.is_mid_run;
        if let Some(mut losses) = saved.losses {
            losses.note(self.flow.now().lost_chunks, now.unix_seconds);
            self.flow.losses = losses;
        }
    }

    fn restore_norms(&mut self) {
        if let Some((_, norms)) = self.saved_norms.take_if(|(hash, _)| *hash == self.configuration.hash()) {
            self.inspector.restore_norms(norms);
        }
    }

    pub fn saved(&self) -> SavedHealth {
        let (problems, losses) = (self.tracker.open.clone(), Some(self.flow.losses.clone()));
        let own = self.inspector.save_norms().map(|norms| (self.configuration.hash(), norms));
        SavedHealth {
            problems,
            losses,
            norms: own.or_else(|| self.saved_norms.clone()),
            ..SavedHealth::default()
        }
    }

    /// What other settings found is not held against new ones.
    pub fn configure(&mut self, new: Arc<Configuration>) {
        if !Arc::ptr_eq(&self.configuration, &new) && self.configuration != new {
            self.has_new_settings = self.frames > 0;
            self.inspector = selections::of(&new).inspector(&new);
            self.counter.begin_anew(&*self.inspector, new.description().shape);
            self.configuration = new;
            self.restore_norms();
        } else {
            self.configuration = new;
        }
    }

    pub fn shape(&self) -> ChunkShape {
        self.configuration.description().shape
    }

    pub fn kinds(&self) -> Vec<&'static Kind> {
        flow::KINDS.into_iter().chain(run_control::KINDS).chain(self.inspector.kinds()).collect()
    }

    pub fn problems(&self) -> Vec<Problem> {
        self.tracker.problems()
    }

    pub fn look(&mut self, reading: Reading) {
        self.take_in(&reading);
        let mut symptoms = self.symptoms_of_the_data();
        if !self.is_job {
            symptoms.extend(self.flow.symptoms(&reading.around));
        }
        for (node, symptom) in reading.relayed.iter().cloned() {
            // The collector's own totals show these.
            if !flow::DATA_LOST.is(&symptom) && !flow::DAMAGED_DATA.is(&symptom) {
                // All nodes see one detector, so only the problems of the flow are a node's own.
                symptoms.push(Symptom { node: is_of_the_flow(&symptom).then_some(node), ..symptom });
            }
        }
        symptoms.extend(self.run_control.look(&reading.run_state, reading.when.run, &self.flow));
        // The run control knows better whether frames are due.
        let is_pause = |symptom: &Symptom| self.run_control.is_answering() && flow::NO_FRAMES.is(symptom);
        symptoms.retain(|symptom| !is_pause(symptom));
        self.drop_guesses(&mut symptoms);
        let mut tracker = std::mem::take(&mut self.tracker);
        let can_clear = |open: &OpenProblem| match &open.problem.symptom {
            symptom if self.is_job || is_pause(symptom) => true,
            symptom if let Some(can) = self.run_control.can_clear(symptom, reading.when.run, &self.flow) => {
                can
            }
            symptom if is_of_the_flow(symptom) => self.flow.can_clear(symptom, &reading.around),
            _ => self.data_can_clear(open, &reading),
        };
        let look = self.look_of(&symptoms, &reading, &can_clear);
        tracker.update(&look, self.is_job);
        let held = tracker.open.iter().filter(|open| open.problem.held);
        symptoms.extend(held.map(|open| open.problem.symptom.clone()));
        // A spare node may never see frames again, and so must not go on speaking of the last.
        symptoms.retain(|symptom| is_of_the_flow(symptom) || !self.flow.is_idle());
        (self.symptoms, self.tracker) = (symptoms, tracker);
    }

    /// The last look. What lasts after it is all that was lost or damaged since the start, what the last data
    /// showed, and `more`. In a job, whatever any of its data showed lasts. Returns what the next process is to know.
    pub fn conclude(&mut self, reading: Reading, more: Vec<Symptom>) -> SavedHealth {
        self.take_in(&reading);
        let seconds = reading.moment.seconds;
        let mut symptoms = self.symptoms_of_the_data();
        if self.is_job {
            let whole = Sums { sample: self.counter.sums.clone(), ..reading.sums.clone() };
            self.recent = self.recent_of(whole, [0.0, seconds]);
            symptoms.splice(..0, self.symptoms_of_the_data());
        }
        let relayed = reading.relayed.iter().map(|(_, symptom)| symptom);
        symptoms.extend(relayed.filter(|symptom| !is_of_the_flow(symptom)).cloned());
        let of_the_data = symptoms.clone();
        symptoms.extend(self.flow.conclusions(&reading.around, self.is_job).into_iter().chain(more));
        self.drop_guesses(&mut symptoms);
        let (mut saved, mut tracker) = (self.saved(), std::mem::take(&mut self.tracker));
        let is_of_flow = |open: &OpenProblem| is_of_the_flow(&open.problem.symptom);
        let can_clear =
            |open: &OpenProblem| self.is_job || is_of_flow(open) || self.data_can_clear(open, &reading);
        tracker.conclude(&self.look_of(&symptoms, &reading, &can_clear));
        // Only the data have been judged once more.
        let lasts = |OpenProblem { problem, .. }: &&OpenProblem| {
            problem.held || of_the_data.iter().any(|symptom| symptom.is_same_problem(&problem.symptom))
        };
        saved.problems.retain(is_of_flow);
        saved.problems.extend(tracker.open.iter().filter(lasts).cloned());
        (self.tracker, self.has_concluded) = (tracker, true);
        saved
    }

    fn look_of<'a>(
        &self,
        symptoms: &'a [Symptom],
        reading: &Reading,
        can_clear: &'a dyn Fn(&OpenProblem) -> bool,
    ) -> Look<'a> {
        let judged_frames = frames_covered(&self.recent.sums.histograms).clamp(1, RECENT_FRAMES_OF_A_JOB);
        Look { symptoms, when: reading.when, seconds: reading.moment.seconds, judged_frames, can_clear }
    }

    /// It takes as many frames to clear a problem as it took to find it, or as many as are ever recent.
    fn data_can_clear(&self, open: &OpenProblem, reading: &Reading) -> bool {
        let frames = frames_covered(&self.recent.sums.histograms);
        (frames >= open.found_in || self.looks_with_frames >= LOOKS_TO_FILL)
            && (reading.has_busy_node || reading.around.node_silences.is_empty())
            && self.inspector.can_clear(&open.problem.symptom, &self.recent)
    }

    fn take_in(&mut self, reading: &Reading) {
        let (seconds, frames) = (reading.moment.seconds, frames_covered(&reading.sums.histograms));
        self.flow.note(reading.moment, &reading.around);
        self.flow.losses.note(reading.moment.lost_chunks, reading.when.unix_seconds);
        let frames_since = |(_, then): &(f64, Sums)| frames.saturating_sub(frames_covered(&then.histograms));
        let first = if self.is_job {
            self.marks.iter().rposition(|mark| frames_since(mark) >= RECENT_FRAMES_OF_A_JOB)
        } else if seconds - self.recent.until >= RECENT_SECONDS {
            // After a pause, nothing from before it is recent.
            Some(self.marks.len() - 1)
        } else {
            self.marks.iter().rposition(|(then, _)| seconds - then >= RECENT_SECONDS)
        };
        self.marks.drain(..first.unwrap_or(0));

        if !self.is_job {
            self.counter.forget_until(self.marks[0].0);
        }
        let shape = self.shape();
        for (run, words) in &reading.samples {
            let Ok(chunk) = Chunk::parse(words.as_bytes(), shape) else { continue };
            self.counter.count(&chunk, &*self.inspector, seconds);
            self.runs.see(*run, &chunk, &*self.inspector);
        }
        reading.relayed_runs.iter().for_each(|noted| self.runs.take(noted.clone()));

        let now = Sums { sample: self.counter.sums.clone(), ..reading.sums.clone() };
        let starts_anew = std::mem::take(&mut self.has_new_settings);
        if starts_anew {
            self.marks = [(seconds, now.clone())].into();
        }
        if std::mem::replace(&mut self.frames, frames) != frames || starts_anew {
            self.saved_norms = None;
            let is_afresh = starts_anew || seconds - self.recent.until >= RECENT_SECONDS;
            self.looks_with_frames = if is_afresh { 0 } else { self.looks_with_frames + 1 };
            let (from, then) = &self.marks[0];
            self.recent = self.recent_of(now.since(then), [*from, seconds]);
        }
        if !self.is_job
            || self.marks.back().is_some_and(|last| frames_since(last) >= RECENT_FRAMES_OF_A_JOB / 6)
        {
            self.marks.push_back((seconds, now));
        }
    }

    fn recent_of(&self, sums: Sums, seconds: [f64; 2]) -> Arc<Recent> {
        let reference = self
            .reference
            .clone()
            .filter(|reference| reference.selection == self.configuration.description().name);
        Arc::new(Recent::new(sums, seconds, reference, !self.is_job))
    }

    fn symptoms_of_the_data(&self) -> Vec<Symptom> {
        let unused = self.reference.as_deref().filter(|_| self.recent.reference.is_none() && self.frames > 0);
        let unused = unused.map(|Reference { name, selection, .. }| {
            let text =
                format!("the reference {name} is of another selection, `{selection}`, and is not used");
            UNLIKE_REFERENCE.symptom(text).advice("Take one with this --preset.")
        });
        let (sums, mut symptoms) = (&self.recent.sums, self.inspector.symptoms(&self.recent));
        if sums.kept.get(KeepReason::DAMAGED.name()).is_some_and(|&damaged| 2 * damaged > sums.frames) {
            symptoms.retain(|symptom| self.is_cause_of_damage(symptom));
        }
        symptoms.extend(unused);
        symptoms
    }

    fn is_cause_of_damage(&self, symptom: &Symptom) -> bool {
        self.inspector.causes_of_damage().iter().any(|kind| kind.is(symptom))
    }

    /// Where the selection knows why frames are damaged, the flow need not guess.
    fn drop_guesses(&self, symptoms: &mut [Symptom]) {
        if symptoms.iter().any(|symptom| self.is_cause_of_damage(symptom)) {
            let guesses = symptoms.iter_mut().filter(|symptom| flow::DAMAGED_DATA.is(symptom));
            guesses.for_each(|symptom| symptom.advice = flow::DAMAGED_DATA.advice.into());
        }
    }
}

/// As against those of the data.
fn is_of_the_flow(symptom: &Symptom) -> bool {
    flow::KINDS.iter().chain(&run_control::KINDS).any(|kind| kind.is(symptom))
}
