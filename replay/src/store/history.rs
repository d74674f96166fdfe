//! When a run was written, and by what.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::recording::Header;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    /// In seconds since 1970, as are the times of MIDAS events.
    pub started: Option<u32>,
    pub ended: Option<u32>,
    pub builds: BTreeSet<String>,
}

impl History {
    /// Something of the run was written at this time.
    pub(super) fn note(&mut self, unix_time: u32, header: Option<&Header>) {
        self.started = Some(self.started.map_or(unix_time, |started| started.min(unix_time)));
        self.ended = self.ended.max(Some(unix_time));
        self.builds.extend(header.map(|header| header.build.clone()));
    }
}
