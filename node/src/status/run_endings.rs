//! How the latest runs have ended, until the run control has been told.

use std::collections::VecDeque;
use std::sync::Mutex;

const MAX_UNTOLD: usize = 1000;

#[derive(Default)]
pub(crate) struct RunEndings(Mutex<VecDeque<String>>);

impl RunEndings {
    pub fn push(&self, ending: String) {
        let mut untold = self.0.lock().unwrap();
        if untold.len() == MAX_UNTOLD {
            untold.pop_front();
        }
        untold.push_back(ending);
    }

    pub fn oldest(&self) -> Option<String> {
        self.0.lock().unwrap().front().cloned()
    }

    pub fn remove(&self, told: &str) {
        self.0.lock().unwrap().retain(|ending| ending != told);
    }
}
