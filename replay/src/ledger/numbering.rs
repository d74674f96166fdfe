//! Checks that each chunk's frames begin where those of the chunk before it end, in whatever order they come.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use thresher_layout::{Counts, Fate};

use crate::totals::Totals;

/// A node that stores only its share of a chain's chunks never sees the other side of most.
const MAX_EDGES: usize = 4096;

/// The sides of chunks whose neighbours have not come yet.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct OpenEdges(BTreeSet<Edge>);

/// The sequence number after it, the frame number there if that is known, and whether the chunk is sparse.
type Edge = (u64, Option<u64>, bool);

impl OpenEdges {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes each sequence number once, and returns the gaps and overlaps that it brings to light.
    pub fn join(&mut self, counts: &Counts) -> Totals {
        let mut found = Totals::default();
        let start = (counts.fate == Fate::Judged).then_some(counts.label.first_frame);
        let end = start.map(|start| start.saturating_add(counts.frames));
        let sequences = counts.sequences();
        // A run may begin at any frame.
        if sequences.start > 0
            && let Some((_, earlier_end, _)) = self.meet((sequences.start, start, counts.sparse))
        {
            count_jump(earlier_end, start, counts.sparse, &mut found);
        }
        if !counts.label.last
            && let Some((_, later_start, sparse)) = self.meet((sequences.end, end, counts.sparse))
        {
            count_jump(end, later_start, sparse, &mut found);
        }
        found
    }

    /// The other side of `edge` if that has come. Otherwise `edge` waits for it.
    fn meet(&mut self, edge: Edge) -> Option<Edge> {
        let other =
            self.0.extract_if((edge.0, None, false)..=(edge.0, Some(u64::MAX), true), |_| true).next();
        if other.is_none() && self.0.insert(edge) && self.0.len() > MAX_EDGES {
            self.0.pop_first();
        }
        other
    }
}

fn count_jump(end: Option<u64>, start: Option<u64>, sparse: bool, found: &mut Totals) {
    let (Some(end), Some(start)) = (end, start) else { return };
    let (gap, overlap) = (start.saturating_sub(end), end.saturating_sub(start));
    // A recording is played in the order stored, which for a farm is not that of the frames.
    found.add(&if sparse {
        Totals { skipped_frames: gap, ..Totals::default() }
    } else {
        Totals { gap_frames: gap, overlap_frames: overlap, ..Totals::default() }
    });
}
