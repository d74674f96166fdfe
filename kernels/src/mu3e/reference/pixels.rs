//! The search on raw hits in plain loops. It shares its stages with the search on points.

use std::ops::Range;

use thresher_layout::{Chunk, Hit, LAYERS, PointFrame, Reason};

use super::search::{FrameResult, Search, Times};
use super::step::{Step, Track};
use crate::mu3e::budget::Budget;
use crate::mu3e::candidate::KeptFrame;
use crate::mu3e::cut::Cut;
use crate::mu3e::formulas::pointing::Pointing;
use crate::mu3e::formulas::timing::TrackTime;
use crate::mu3e::raw::{
    FRAME_NS, FrameSummary, MichelTrack, Plan, RawHit, SearchOutput, SortKey, hit_counts, hits_of,
};
use crate::mu3e::tally::Tally;

/// A chunk's hits with their places and times. In each layer they run through the frames, in the order of their
/// stamps, and steps name them by their place in that order.
pub struct PlacedChunk<'a> {
    plan: &'a Plan,
    /// With the target's z taken off.
    pub points: [Vec<Hit>; LAYERS],
    /// From the chunk's start, less the sensor's offset. The hits of a damaged frame have none, and so fail every cut.
    pub times_ns: [Vec<Option<i64>>; LAYERS],
    pub raw: [Vec<RawHit>; LAYERS],
    /// For each frame and the end, the hits before it.
    starts: Vec<[usize; LAYERS]>,
    /// For each frame, the reason to keep it without a search.
    screened: Vec<Option<Reason>>,
    counts: Vec<[usize; LAYERS]>,
}

impl<'a> PlacedChunk<'a> {
    pub fn new(chunk: &Chunk, plan: &'a Plan) -> Self {
        let (points, times_ns, raw, screened, counts) = Default::default();
        let mut placed = Self { plan, points, times_ns, raw, starts: vec![[0; LAYERS]], screened, counts };
        for frame in 0..chunk.frame_count() {
            let is_crowded = plan.searched_counts(chunk, frame).is_none();
            let is_damaged = plan.fault_of(chunk, frame).is_some();
            for layer in (0..LAYERS).filter(|_| !is_crowded) {
                let mut hits = hits_of(chunk.frame(frame).group(layer)).to_vec();
                hits.sort_by_key(|&hit| SortKey::of(hit));
                for &hit in &hits {
                    let [x, y, z, time] = plan.place(layer, hit);
                    placed.points[layer].push(Hit { x, y, z });
                    placed.times_ns[layer]
                        .push((!is_damaged).then(|| frame as i64 * i64::from(FRAME_NS) + time as i64));
                }
                placed.raw[layer].append(&mut hits);
            }
            placed.starts.push(placed.raw.each_ref().map(Vec::len));
            placed
                .screened
                .push(is_crowded.then_some(Reason::TooManyHits).or(is_damaged.then_some(Reason::Damaged)));
            placed.counts.push(hit_counts(chunk, frame));
        }
        placed
    }

    pub fn hits_in(&self, frames: Range<usize>, layer: usize) -> Range<usize> {
        self.starts[frames.start][layer]..self.starts[frames.end][layer]
    }

    pub fn frame_of(&self, layer: usize, hit: u32) -> usize {
        self.starts.partition_point(|starts| starts[layer] <= hit as usize) - 1
    }

    /// Its mean counts from the start of `frame`.
    pub fn time_of(&self, hits: [u32; LAYERS], frame: usize) -> TrackTime<f32> {
        self.times(frame).of_track(hits)
    }

    fn times(&self, frame: usize) -> Times<'_> {
        Times { params: &self.plan.params, ns: &self.times_ns, origin: frame as i64 * i64::from(FRAME_NS) }
    }

    fn around(&self, frame: usize, reach: usize) -> Range<usize> {
        frame.saturating_sub(reach)..self.screened.len().min(frame + reach + 1)
    }

    /// Tells `observe` of every step, and of the frame that it belongs to.
    pub fn observe(&self, observe: impl FnMut(usize, Step, Option<Cut>)) {
        self.search(&mut Tally::default(), observe);
    }

    pub(crate) fn search(
        &self,
        tally: &mut Tally,
        observe: impl FnMut(usize, Step, Option<Cut>),
    ) -> SearchOutput {
        self.search_and_list(tally, observe, &mut Vec::new())
    }

    pub(crate) fn michel_tracks(&self) -> Vec<MichelTrack> {
        let mut michels = Vec::new();
        self.search_and_list(&mut Tally::default(), |_, _, _| {}, &mut michels);
        michels
    }

    fn search_and_list(
        &self,
        tally: &mut Tally,
        mut observe: impl FnMut(usize, Step, Option<Cut>),
        michels: &mut Vec<MichelTrack>,
    ) -> SearchOutput {
        let (settings, reach) = (&self.plan.space, self.plan.params.reach);
        let frames = 0..self.screened.len();
        let near_hits = |frame, layer| self.hits_in(self.around(frame, reach), layer);
        let hits =
            |frames: Range<usize>| (0..LAYERS).map(|layer| self.hits_in(frames.clone(), layer).len()).sum();
        let budget = |frame| {
            Budget::of_raw_frame(
                hits(frame..frame + 1),
                hits(self.around(frame, reach)),
                reach,
                &settings.limits,
            )
        };
        let mut budgets: Vec<_> = frames.clone().map(budget).collect();
        macro_rules! search {
            ($frame:ident) => {
                Search::<Pointing>::new(
                    PointFrame::of(&self.points),
                    Some(self.times($frame)),
                    settings,
                    &mut budgets[$frame],
                    &mut |step, cut| observe($frame, step, cut),
                )
            };
        }
        // A frame that is past a limit before its vertices gives its neighbours no tracks.
        let near_tracks = |tracks: &[Result<Vec<Track>, Reason>], frame| -> Vec<Track> {
            tracks[self.around(frame, 1)].iter().flatten().flatten().copied().collect()
        };

        let find_tracks = |frame: usize| {
            tally.fill_hits(self.counts[frame]);
            let mut among = std::array::from_fn(|layer| near_hits(frame, layer));
            among[0] = self.hits_in(frame..frame + 1, 0);
            self.screened[frame].map_or_else(|| search!(frame).find_tracks(among, tally), Err)
        };
        let tracks: Vec<_> = frames.clone().map(find_tracks).collect();
        let penalise = |frame: usize| {
            Ok(search!(frame)
                .penalised(tracks[frame].as_ref().map_err(|&why| why)?, &near_tracks(&tracks, frame)))
        };
        let tracks: Vec<_> = frames.clone().map(penalise).collect();
        let mut searched = SearchOutput::default();
        for frame in frames {
            let (mut summary, near) = (FrameSummary::default(), near_tracks(&tracks, frame));
            let judgement = tracks[frame].as_ref().map_err(|&why| why).and_then(|own| {
                let counted = self.summarise_tracks(own, &near, &mut summary);
                michels
                    .extend(counted.iter().map(|track| (track.helix, self.time_of(track.hits, frame).chi2)));
                let among = std::array::from_fn(|layer| near_hits(frame, layer));
                let with = (self.times(frame), &self.plan.settings.missing_hit);
                let incomplete = search!(frame).find_incomplete_triples((own, &near), &among, with)?;
                search!(frame).judge((own, &near), incomplete, tally, &mut summary)
            });
            match judgement {
                Err(reason) => searched.keep(KeptFrame::new(frame, reason, None)),
                Ok(FrameResult { reason: Some(reason), best }) => {
                    searched.keep(KeptFrame::new(
                        frame,
                        reason,
                        best.map(|it| {
                            it.with_hits_renumbered(|layer, hit| {
                                hit.wrapping_sub(self.starts[frame][layer] as u32)
                            })
                        }),
                    ));
                }
                Ok(_) => {}
            }
            searched.summaries.push(summary.with_work(budgets[frame].spent()));
        }
        searched
    }

    /// Fires the lines that take one track, and counts and returns the Michel tracks.
    fn summarise_tracks(&self, own: &[Track], near: &[Track], summary: &mut FrameSummary) -> Vec<Track> {
        let (cuts, mut counted) = (&self.plan.params.lines, Vec::new());
        let is_michel = |track: &Track| cuts.michel.holds(&track.helix);
        for track in own {
            cuts.of_tracks().for_each(|(flag, window)| summary.raise(flag, window.holds(&track.helix)));
            let beats = |other: &Track| {
                let shares_a_hit = other.hits.iter().zip(track.hits).any(|(&one, other)| one == other);
                is_michel(other)
                    && shares_a_hit
                    && (other.helix.chi2, other.hits) < (track.helix.chi2, track.hits)
            };
            if is_michel(track) && !near.iter().any(beats) {
                summary.count_michel_track(true);
                counted.push(*track);
            }
        }
        counted
    }
}
