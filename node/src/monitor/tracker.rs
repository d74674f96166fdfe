//! Follows symptoms from look to look, and logs each problem once as it begins and once as it ends.
//!
//! A problem ends only on evidence. One that a look could not have seen is held.

use std::cmp::Reverse;
use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::problem::{Part, Problem, Symptom, When};

const MAX_ENDED: usize = 100;
/// A live problem ends once it has been gone for so long, so that one on its threshold does not flicker.
const GRACE_SECONDS: f64 = 3.0;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct OpenProblem {
    pub problem: Problem,
    /// How many frames were judged when it was first seen.
    pub found_in: u64,
    /// When it was last seen or held.
    #[serde(skip)]
    last_seconds: f64,
}

pub(super) struct Look<'a> {
    pub symptoms: &'a [Symptom],
    pub when: When,
    pub seconds: f64,
    pub judged_frames: u64,
    /// Whether this look would have seen the problem, were it still there.
    pub can_clear: &'a dyn Fn(&OpenProblem) -> bool,
}

#[derive(Default)]
pub(super) struct Tracker {
    pub open: Vec<OpenProblem>,
    ended: VecDeque<Problem>,
}

impl Tracker {
    pub fn update(&mut self, look: &Look, is_job: bool) {
        for symptom in self.note(look) {
            // A job's words must not depend on whether it lasts until a look.
            let label = if is_job { String::new() } else { format!("problem {}: ", symptom.kind) };
            log::warn!("{label}{symptom}");
        }
        let grace = if is_job { 0.0 } else { GRACE_SECONDS };
        for Problem { symptom, began, .. } in self.end_unseen(look, grace) {
            let part =
                symptom.part.iter().map(Part::label).map(|(name, value)| format!(" of {name} {value}"));
            let place: String = part.chain(symptom.node.iter().map(|node| format!(" on {node}"))).collect();
            let lasted = look.when.unix_seconds - began.unix_seconds;
            log::info!("problem {}{place} has ended, after {lasted:.0} s", symptom.kind);
        }
    }

    pub fn conclude(&mut self, look: &Look) {
        for symptom in self.note(look) {
            log::warn!("{symptom}");
        }
        self.end_unseen(look, f64::NEG_INFINITY);
    }

    /// Takes over the problems of an earlier process.
    pub fn resume(&mut self, open: Vec<OpenProblem>) {
        self.open = open;
        for OpenProblem { problem, .. } in &mut self.open {
            problem.held = true;
            log::warn!("problem {}, from before the restart: {}", problem.symptom.kind, problem.symptom);
        }
    }

    /// Returns those that are new. Of two symptoms of one problem, the first counts.
    fn note<'a>(
        &mut self,
        &Look { symptoms, when, seconds, judged_frames, .. }: &Look<'a>,
    ) -> Vec<&'a Symptom> {
        let mut new = Vec::new();
        for (place, symptom) in symptoms.iter().enumerate() {
            match self.open.iter_mut().find(|open| open.problem.symptom.is_same_problem(symptom)) {
                _ if symptoms[..place].iter().any(|earlier| earlier.is_same_problem(symptom)) => {}
                Some(open) => (open.problem.symptom, open.last_seconds) = (symptom.clone(), seconds),
                None => {
                    let problem = Problem { symptom: symptom.clone(), began: when, ended: None, held: false };
                    self.open.push(OpenProblem { problem, found_in: judged_frames, last_seconds: seconds });
                    new.push(symptom);
                }
            }
        }
        new
    }

    /// Returns those that it ends.
    fn end_unseen(&mut self, look: &Look, grace: f64) -> Vec<Problem> {
        let is_over = |open: &mut OpenProblem| {
            let is_seen = look.symptoms.iter().any(|symptom| symptom.is_same_problem(&open.problem.symptom));
            open.problem.held = !is_seen && !(look.can_clear)(open);
            if open.problem.held {
                open.last_seconds = look.seconds;
            }
            !is_seen && !open.problem.held && look.seconds - open.last_seconds >= grace
        };
        let over = self.open.extract_if(.., is_over);
        let over = Vec::from_iter(over.map(|open| Problem { ended: Some(look.when), ..open.problem }));
        over.iter().for_each(|problem| self.ended.push_front(problem.clone()));
        self.ended.truncate(MAX_ENDED);
        over
    }

    /// Those that last, the worst first. Then those that have ended, the latest first.
    pub fn problems(&self) -> Vec<Problem> {
        let mut problems: Vec<_> = self.open.iter().map(|open| open.problem.clone()).collect();
        problems.sort_by_key(|problem| Reverse(problem.symptom.severity));
        problems.extend(self.ended.iter().cloned());
        problems
    }
}
