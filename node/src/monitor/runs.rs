//! What the inspector notes of each run, for the summary.

use std::collections::{BTreeMap, VecDeque};

use thresher_layout::Chunk;

use crate::inspection::inspector::{Inspector, RunNotes};
use crate::status::NotedRun;

/// The chunks of two runs may mingle where one follows the other.
const MAX_OPEN: usize = 2;

#[derive(Default)]
pub(super) struct Runs {
    /// The latest is last.
    open: VecDeque<OpenRun>,
    /// The closed runs and, on a collector, what its nodes have noted.
    noted: BTreeMap<u32, NotedRun>,
}

struct OpenRun {
    run: u32,
    frames: u64,
    notes: Box<dyn RunNotes>,
}

impl OpenRun {
    fn noted(&self) -> NotedRun {
        NotedRun { run: self.run, sampled_frames: self.frames, members: self.notes.members() }
    }
}

impl Runs {
    pub fn see(&mut self, run: u32, chunk: &Chunk, inspector: &dyn Inspector) {
        if self.open.iter().all(|open| open.run != run) {
            self.open.extend(inspector.run_notes().map(|notes| OpenRun { run, frames: 0, notes }));
        }
        if let Some(open) = self.open.iter_mut().find(|open| open.run == run) {
            open.frames += chunk.frame_count() as u64;
            chunk.frames().for_each(|frame| open.notes.see(frame));
        }
        if self.open.len() > MAX_OPEN
            && let Some(oldest) = self.open.pop_front()
        {
            self.take(oldest.noted());
        }
    }

    /// Of two notes on one run, that of more frames stays.
    pub fn take(&mut self, noted: NotedRun) {
        if self.noted.get(&noted.run).is_none_or(|held| held.sampled_frames <= noted.sampled_frames) {
            self.noted.insert(noted.run, noted);
        }
    }

    pub fn latest(&self) -> Vec<NotedRun> {
        self.open.iter().map(OpenRun::noted).collect()
    }

    pub fn all(&mut self) -> BTreeMap<u32, NotedRun> {
        self.latest().into_iter().for_each(|noted| self.take(noted));
        self.noted.clone()
    }
}
