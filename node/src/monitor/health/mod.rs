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
use thresher_layout::{Chunk, ChunkShape};
use zerocopy::IntoBytes;

use super::flow::{self, Flow, FlowSample, RECENT_SECONDS, Surroundings};
use super::runs::Runs;
use super::sample::Counter;
use super::tracker::Tracker;
use crate::inspection::inspector::{Inspector, UNLIKE_REFERENCE};
use crate::inspection::recent::{Recent, Sums};
use crate::inspection::reference::Reference;
use crate::problem::{Kind, Problem, Symptom, When};
use crate::selections;
use crate::status::NotedRun;

const GRACE_SECONDS: f64 = 3.0;

/// A job's speed says nothing about its data, so what is recent goes by frames there.
const RECENT_FRAMES_OF_A_JOB: u64 = 300_000;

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
}

pub(super) struct Health {
    /// A job works through files, and is judged as a whole at its end.
    pub is_job: bool,
    pub has_concluded: bool,
    reference: Option<Arc<Reference>>,
    configuration: Arc<Configuration>,
    pub inspector: Arc<dyn Inspector>,
    pub flow: Flow,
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
    /// What the last look found.
    pub symptoms: Vec<Symptom>,
    tracker: Tracker,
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
            configuration,
            inspector,
            flow: Flow::new(start.moment),
            marks: [(seconds, start.sums.clone())].into(),
            frames: frames_covered(&start.sums.histograms),
            recent: Arc::default(),
            has_new_settings: false,
            symptoms: Vec::new(),
            tracker: Tracker::default(),
        };
        health.recent = health.recent_of(start.sums.since(&start.sums), [seconds; 2]);
        health
    }

    /// What other settings found is not held against new ones.
    pub fn configure(&mut self, new: Arc<Configuration>) {
        if !Arc::ptr_eq(&self.configuration, &new) && self.configuration != new {
            self.has_new_settings = self.frames > 0;
            self.inspector = selections::of(&new).inspector(&new);
            self.counter.begin_anew(&*self.inspector, new.description().shape);
        }
        self.configuration = new;
    }

    pub fn shape(&self) -> ChunkShape {
        self.configuration.description().shape
    }

    pub fn kinds(&self) -> Vec<&'static Kind> {
        flow::KINDS.into_iter().chain(self.inspector.kinds()).collect()
    }

    pub fn problems(&self) -> Vec<Problem> {
        self.tracker.problems()
    }

    pub fn look(&mut self, reading: Reading) {
        self.take_in(&reading);
        let (mut symptoms, seconds) = (Vec::new(), reading.moment.seconds);
        if self.is_job || seconds - self.recent.until < RECENT_SECONDS {
            symptoms = self.symptoms_of_the_data();
        }
        if !self.is_job {
            symptoms.extend(self.flow.symptoms(&reading.around));
        }
        for (node, symptom) in reading.relayed {
            let is_among = |kinds: &[&Kind]| kinds.iter().any(|kind| kind.name == symptom.kind);
            // The collector's own totals show these.
            if !is_among(&[&flow::DATA_LOST, &flow::DAMAGED_DATA]) {
                // All nodes see one detector, so only the problems of the flow are a node's own.
                symptoms.push(Symptom { node: is_among(&flow::KINDS).then_some(node), ..symptom });
            }
        }
        self.symptoms.clone_from(&symptoms);
        self.tracker.update(symptoms, reading.when, seconds, if self.is_job { 0.0 } else { GRACE_SECONDS });
    }

    /// The last look. What lasts after it is all that was lost or damaged since the start, what the last data
    /// showed, and `more`. In a job, whatever any of its data showed lasts.
    pub fn conclude(&mut self, reading: Reading, more: Vec<Symptom>) {
        self.take_in(&reading);
        let seconds = reading.moment.seconds;
        let mut symptoms = self.symptoms_of_the_data();
        if self.is_job {
            let whole = Sums { sample: self.counter.sums.clone(), ..reading.sums };
            self.recent = self.recent_of(whole, [0.0, seconds]);
            symptoms.splice(..0, self.symptoms_of_the_data());
        }
        symptoms.extend(self.flow.conclusions(&reading.around).into_iter().chain(more));
        self.tracker.conclude(symptoms, reading.when);
        self.has_concluded = true;
    }

    fn take_in(&mut self, reading: &Reading) {
        let (seconds, frames) = (reading.moment.seconds, frames_covered(&reading.sums.histograms));
        self.flow.note(reading.moment, &reading.around);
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
        self.inspector.symptoms(&self.recent).into_iter().chain(unused).collect()
    }
}
