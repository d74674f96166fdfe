//! Follows symptoms from look to look, and logs each problem once as it begins and once as it ends.

use std::cmp::Reverse;
use std::collections::VecDeque;

use crate::problem::{Part, Problem, Symptom, When};

const MAX_ENDED: usize = 100;

#[derive(Default)]
pub(super) struct Tracker {
    /// Each with the time at which it was last seen.
    lasting: Vec<(Problem, f64)>,
    ended: VecDeque<Problem>,
}

impl Tracker {
    /// A problem ends once it has not been seen for `grace` seconds, so that one on its threshold does not flicker.
    pub fn update(&mut self, symptoms: Vec<Symptom>, now: When, seconds: f64, grace: f64) {
        for symptom in self.note(&symptoms, now, seconds) {
            log::warn!("problem {}: {symptom}", symptom.kind);
        }
        for Problem { symptom, began, .. } in self.end_all_but(&symptoms, now, seconds - grace) {
            let part =
                symptom.part.iter().map(Part::label).map(|(name, value)| format!(" of {name} {value}"));
            let place: String = part.chain(symptom.node.iter().map(|node| format!(" on {node}"))).collect();
            let lasted = now.unix_seconds - began.unix_seconds;
            log::info!("problem {}{place} has ended, after {lasted:.0} s", symptom.kind);
        }
    }

    /// Leaves these lasting, and no others.
    pub fn conclude(&mut self, symptoms: Vec<Symptom>, now: When) {
        for symptom in self.note(&symptoms, now, 0.0) {
            log::warn!("{symptom}");
        }
        self.end_all_but(&symptoms, now, f64::INFINITY);
    }

    /// Returns those that are new. Of two symptoms of one problem, the first counts.
    fn note<'a>(&mut self, symptoms: &'a [Symptom], now: When, seconds: f64) -> Vec<&'a Symptom> {
        let mut new = Vec::new();
        for (place, symptom) in symptoms.iter().enumerate() {
            match self.lasting.iter_mut().find(|(problem, _)| problem.symptom.is_same_problem(symptom)) {
                _ if symptoms[..place].iter().any(|earlier| earlier.is_same_problem(symptom)) => {}
                Some((problem, last_seen)) => (problem.symptom, *last_seen) = (symptom.clone(), seconds),
                None => {
                    self.lasting
                        .push((Problem { symptom: symptom.clone(), began: now, ended: None }, seconds));
                    new.push(symptom);
                }
            }
        }
        new
    }

    /// Ends those that were last seen by `latest`, and returns them.
    fn end_all_but(&mut self, symptoms: &[Symptom], now: When, latest: f64) -> Vec<Problem> {
        let is_over = |(problem, last_seen): &mut (Problem, f64)| {
            *last_seen <= latest && !symptoms.iter().any(|symptom| symptom.is_same_problem(&problem.symptom))
        };
        let over =
            self.lasting.extract_if(.., is_over).map(|(problem, _)| Problem { ended: Some(now), ..problem });
        let over: Vec<_> = over.collect();
        over.iter().for_each(|problem| self.ended.push_front(problem.clone()));
        self.ended.truncate(MAX_ENDED);
        over
    }

    /// Those that last, the worst first. Then those that have ended, the latest first.
    pub fn problems(&self) -> Vec<Problem> {
        let mut problems: Vec<_> = self.lasting.iter().map(|(problem, _)| problem.clone()).collect();
        problems.sort_by_key(|problem| Reverse(problem.symptom.severity));
        problems.extend(self.ended.iter().cloned());
        problems
    }
}
