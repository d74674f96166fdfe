//! Has a backend search each event of a chunk, and makes the product, the counts and the histograms.

use thresher_layout::{Chunk, FrameId, Reason};

use super::event::SearchResult;
use super::formulas::is_plausible;
use super::plots::Plots;
use super::prepare::{Preparer, restore_ids};
use super::product::BLOCK_HEAD_WORDS;
use super::settings::Settings;
use super::showers::Tree;
use crate::selection::{Counter, SelectionOutput, Selector};

pub const HITS: &str = "hits";
pub const TRACKS: &str = "tracks";
pub const REPEATED_HITS: &str = "repeated_hits";
pub const MASKED_HITS: &str = "masked_hits";
pub const STRAY_HIT_EVENTS: &str = "stray_hit_events";
pub const MISPLACED_LAYER_EVENTS: &str = "misplaced_layer_events";

pub(super) const COUNTERS: &[Counter] = &[
    Counter { name: HITS, help: "Hits of the events that were searched to the end" },
    Counter { name: TRACKS, help: "Tracks found in those events" },
    Counter { name: REPEATED_HITS, help: "Hits that lie exactly on another, and so start no track" },
    Counter { name: MASKED_HITS, help: "Hits that the mask has kept from the search" },
    Counter { name: STRAY_HIT_EVENTS, help: "Events that are damaged by a point outside detector.radii_mm" },
    Counter {
        name: MISPLACED_LAYER_EVENTS,
        help: "Events that are damaged by a station that is too deep, or out of order",
    },
];

/// Appends the tracks of the frame at this place to a product, or nothing if it gives the frame up. It is called for
/// all frames of a chunk in order, so a GPU can search many at once.
pub(super) type Searcher = Box<dyn FnMut(&Chunk, usize, &mut Vec<u32>) -> SearchResult + Send>;

pub(super) struct TrackSelector {
    pub preparer: Preparer,
    pub search: Searcher,
    /// Those of the search among points.
    pub settings: Option<Settings>,
    pub tree: Option<Tree>,
    pub plots: Plots,
}

impl Selector for TrackSelector {
    fn select(&mut self, sent: &Chunk, _: FrameId, output: &mut SelectionOutput) {
        let prepared = self.preparer.prepare(sent);
        let (chunk, layers) = (prepared.as_ref().map_or(sent, |(chunk, _)| chunk), sent.shape().groups());
        let (mut hits, mut tracks, mut repeats) = (0, 0, 0);
        for frame in 0..chunk.frame_count() {
            let (start, mut count) = (output.product.len(), 0);
            output.product.extend([0; BLOCK_HEAD_WORDS]);
            match (self.search)(chunk, frame, &mut output.product) {
                Ok(repeated) => {
                    let own = start + BLOCK_HEAD_WORDS..output.product.len();
                    hits += self.plots.fill_hits(sent, frame, &mut output.histograms);
                    count = self.plots.fill_tracks(&output.product[own.clone()], &mut output.histograms);
                    repeats += u64::from(repeated);
                    if let Some(tree) = &mut self.tree {
                        tree.append_branches(chunk, frame, own.start, &mut output.product);
                    }
                    if let Some((_, ids)) = prepared {
                        restore_ids(&mut output.product[own], &chunk.starts()[layers * frame..], ids);
                    }
                }
                Err(reason) => {
                    output.keep(frame, reason);
                    if let (Reason::Damaged, Some(settings)) = (reason, &self.settings) {
                        let mut points = chunk.frame(frame).words().as_chunks().0.iter();
                        let has_stray =
                            points.any(|hit: &[u32; 3]| !is_plausible(hit.map(f32::from_bits), settings));
                        output.count(if has_stray { STRAY_HIT_EVENTS } else { MISPLACED_LAYER_EVENTS }, 1);
                    }
                }
            }
            let length = (output.product.len() - start) as u32;
            output.product[start..][..BLOCK_HEAD_WORDS].copy_from_slice(&[length, count]);
            tracks += u64::from(count);
        }
        let masked = ((sent.word_count() - chunk.word_count()) / sent.shape().item_words()) as u64;
        for (counter, more) in
            [(HITS, hits), (TRACKS, tracks), (REPEATED_HITS, repeats), (MASKED_HITS, masked)]
        {
            output.count(counter, more);
        }
    }
}
