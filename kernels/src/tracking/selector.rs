//! Has a backend search each event of a chunk, and makes the product, the counts and the histograms.

use thresher_layout::{Chunk, FrameId};

use super::event::SearchResult;
use super::plots::Plots;
use super::product::BLOCK_HEAD_WORDS;
use super::showers::Tree;
use crate::selection::{Counter, SelectionOutput, Selector};

const HITS: &str = "hits";
const TRACKS: &str = "tracks";
const REPEATED_HITS: &str = "repeated_hits";

pub(super) const COUNTERS: &[Counter] = &[
    Counter { name: HITS, help: "Hits of the events that were searched to the end" },
    Counter { name: TRACKS, help: "Tracks found in those events" },
    Counter { name: REPEATED_HITS, help: "Hits that lie exactly on another, and so start no track" },
];

/// Appends the tracks of the frame at this place to a product, or nothing if it gives the frame up. It is called for
/// all frames of a chunk in order, so a GPU can search many at once.
pub(super) type Searcher = Box<dyn FnMut(&Chunk, usize, &mut Vec<u32>) -> SearchResult + Send>;

pub(super) struct TrackSelector {
    search: Searcher,
    tree: Option<Tree>,
    plots: Plots,
}

impl TrackSelector {
    pub fn new(plots: Plots, search: Searcher) -> Self {
        Self { search, tree: None, plots }
    }

    pub fn with_tree(self, tree: Tree) -> Self {
        Self { tree: Some(tree), ..self }
    }
}

impl Selector for TrackSelector {
    fn select(&mut self, chunk: &Chunk, _: FrameId, output: &mut SelectionOutput) {
        let (mut hits, mut tracks, mut repeats) = (0, 0, 0);
        for frame in 0..chunk.frame_count() {
            let (start, mut count) = (output.product.len(), 0);
            output.product.extend([0; BLOCK_HEAD_WORDS]);
            match (self.search)(chunk, frame, &mut output.product) {
                Ok(repeated) => {
                    let first_track = start + BLOCK_HEAD_WORDS;
                    hits += self.plots.fill_hits(chunk, frame, &mut output.histograms);
                    count = self.plots.fill_tracks(&output.product[first_track..], &mut output.histograms);
                    repeats += u64::from(repeated);
                    if let Some(tree) = &mut self.tree {
                        tree.append_branches(chunk, frame, first_track, &mut output.product);
                    }
                }
                Err(reason) => output.keep(frame, reason),
            }
            let length = (output.product.len() - start) as u32;
            output.product[start..][..BLOCK_HEAD_WORDS].copy_from_slice(&[length, count]);
            tracks += u64::from(count);
        }
        for (counter, more) in [(HITS, hits), (TRACKS, tracks), (REPEATED_HITS, repeats)] {
            output.count(counter, more);
        }
    }
}
