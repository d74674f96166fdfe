//! What the last event of a recording says.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use thresher_layout::event::Event;
use thresher_layout::{Counts, Histogram, histogram};

use crate::ledger::RunTotals;
use crate::totals::Totals;

/// The size of ordinary totals, and of those that name all the gaps they can.
const FOOTER_BYTES: [u64; 2] = [8 << 10, 2 << 20];

/// What the last event says.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Footer {
    /// Of this file alone.
    #[serde(flatten)]
    pub totals: Totals,
    #[serde(flatten)]
    pub context: Context,
}

/// How a file stands among others.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Context {
    /// Of a live run, up to and including this file.
    #[serde(rename = "run_books", skip_serializing_if = "Option::is_none")]
    pub run_totals: Option<RunTotals>,
    /// Of one command's output.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub series: Option<Place>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub index: usize,
    pub last: bool,
}

/// The sums of one file, as its footer states them.
#[derive(Default)]
pub(crate) struct FileTotals {
    pub totals: Totals,
    /// How many of the frames the file's histograms were filled from.
    pub histogram_frames: u64,
}

impl FileTotals {
    pub fn enter(&mut self, counts: &Counts) {
        self.totals.enter(counts);
    }

    pub fn enter_histograms(&mut self, histograms: &[Histogram]) {
        self.histogram_frames = self.histogram_frames.saturating_add(histogram::frames_covered(histograms));
    }

    pub(super) fn footer_json(&self, context: Context) -> serde_json::Result<String> {
        let mut footer = serde_json::to_value(Footer { totals: self.totals.clone(), context })?;
        footer["histogram_frames"] = self.histogram_frames.into();
        // Only a run's totals can know these.
        for key in ["gap_frames", "skipped_frames", "overlap_frames", "unhistogrammed_frames"] {
            footer.as_object_mut().expect("it is a struct").remove(key);
        }
        Ok(footer.to_string())
    }
}

/// The totals of a complete, uncompressed file, found from its end.
pub fn read_footer(path: &Path) -> Option<Footer> {
    let file = File::open(path).ok()?;
    let length = file.metadata().ok()?.len();
    FOOTER_BYTES.into_iter().find_map(|bytes| {
        let mut tail = vec![0; bytes.min(length) as usize];
        file.read_exact_at(&mut tail, length.saturating_sub(bytes)).ok()?;
        (0..tail.len()).rev().find_map(|start| match Event::parse(&tail[start..]) {
            Ok((Event::Closing(json), _)) => serde_json::from_slice(&json).ok(),
            _ => None,
        })
    })
}
