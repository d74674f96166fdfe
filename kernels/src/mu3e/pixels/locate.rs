//! Gives a backend's candidates their place in time, and tells one decay that is found twice from two.

use std::array;
use std::ops::Range;

use thresher_layout::{Chunk, LAYERS};

use super::candidate::TimedCandidate;
use super::mistimed_hit::mistimed_hits;
use crate::mu3e::candidate::{Candidate, NO_HIT};
use crate::mu3e::raw::{FRAME_NS, MAX_REACH, Plan, RawHit, SortKey, hits_of};

/// Two candidates that share a hit belong to frames no further apart than this.
const SHARING_FRAMES: usize = 2 * (1 + MAX_REACH);

/// The same frames as the search has seen them, and as they came and are stored.
#[derive(Clone, Copy)]
pub(super) struct Frames<'a> {
    pub corrected: &'a Chunk<'a>,
    pub stamped: &'a Chunk<'a>,
}

/// A candidate with its place in the chunk.
#[derive(Clone)]
pub(super) struct LocatedCandidate {
    /// The frame that holds its time.
    pub frame: usize,
    pub candidate: TimedCandidate,
    /// The frames that its hits can lie in.
    pub frames: Range<usize>,
    /// The frame of its electron's first hit.
    found_in: usize,
}

impl LocatedCandidate {
    pub fn of(
        &(found_in, mut vertex): &(usize, Candidate),
        Frames { corrected: chunk, stamped }: Frames,
        plan: &Plan,
    ) -> Self {
        let params = &plan.params;
        let target = [params.target[0] + plan.axis[0], params.target[1] + plan.axis[1], params.target[2]];
        vertex.position_mm = array::from_fn(|axis| vertex.position_mm[axis] + target[axis]);
        let (mut frames, mut pixel_ids, mut times) =
            ([[0; LAYERS]; 3], [[NO_HIT; LAYERS]; 3], [[None; LAYERS]; 3]);
        let mut tracks = [[None; LAYERS]; 3];
        for (track, layer) in (0..3).flat_map(|track| (0..LAYERS).map(move |layer| (track, layer))) {
            let hit = &mut vertex.tracks[track].hits[layer];
            if *hit == NO_HIT {
                continue;
            }
            let (frame, place) = find_hit(chunk, plan, found_in, layer, *hit as i32);
            let raw = hits_of(chunk.frame(frame).group(layer))[place];
            tracks[track][layer] = Some(raw);
            let offset = frame as i32 - found_in as i32;
            times[track][layer] = Some((raw.time_ns() as i32 + offset * FRAME_NS as i32) as f32);
            let (raw, later) = plan.corrections.as_stamped(raw);
            let source =
                Some(frame.wrapping_add_signed(later)).filter(|&source| source < stamped.frame_count());
            // Only a producer that changes a chunk while it is judged could leave none.
            let place = source.and_then(|source| {
                hits_of(stamped.frame(source).group(layer)).iter().position(|&hit| hit == raw)
            });
            (*hit, frames[track][layer], pixel_ids[track][layer]) =
                (place.unwrap_or(0) as u32, offset + later as i32, raw.pixel_id);
        }
        let means = times.map(|times| params.timing.time_of_hits(times).mean);
        let time = means.iter().sum::<f32>() / 3.0;

        // A stamp is the start of its step, and the hit may be anywhere in that.
        let settings = &plan.settings.time;
        let (middle, margin) = (time + settings.step_ns / 2.0, settings.margin_sigmas * params.timing.error);
        let ends = [middle - margin, middle + margin + settings.flight_ns];
        let frame_at = |time: f32| (time / FRAME_NS as f32).floor() as i32;
        let in_chunk =
            |offset: i32| found_in.saturating_add_signed(offset as isize).min(chunk.frame_count() - 1);
        let frame = in_chunk(frame_at(middle));
        // Any hit of those times may be the decay's, whatever frame it was stamped in.
        let in_time = (in_chunk(frame_at(ends[0]))..=in_chunk(frame_at(ends[1]))).flat_map(|frame| {
            let offset = frame as i32 - found_in as i32;
            let time_of = move |hit: RawHit| {
                (offset * FRAME_NS as i32 + hit.time_ns() as i32) as f32 + settings.step_ns / 2.0
            };
            let hits = chunk.frame(frame).groups().take(LAYERS).flat_map(hits_of);
            let hits = hits.filter(move |&&hit| (ends[0]..ends[1]).contains(&time_of(hit)));
            hits.map(move |&hit| offset + plan.corrections.as_stamped(hit).1 as i32)
        });
        let mistimed = tracks.into_iter().flat_map(|track| mistimed_hits(track, (chunk, frame), plan));
        let mistimed = mistimed
            .map(|(frame, hit)| frame as i32 - found_in as i32 + plan.corrections.as_stamped(hit).1 as i32);
        let needed = ends.map(frame_at).into_iter().chain(frames.into_iter().flatten());
        let needed = needed.chain(in_time).chain(mistimed).map(in_chunk);
        let needed = needed.fold(frame..frame + 1, |all, frame| all.start.min(frame)..all.end.max(frame + 1));

        let shift = frame as i32 - found_in as i32;
        let candidate = TimedCandidate {
            vertex,
            time_ns: time - (shift * FRAME_NS as i32) as f32,
            time_chi2: params.timing.vertex_chi2(means),
            frames: array::from_fn(|track| {
                array::from_fn(|layer| times[track][layer].map_or(0, |_| frames[track][layer] - shift))
            }),
            pixel_ids,
        };
        Self { frame, candidate, frames: needed, found_in }
    }

    fn hits(&self) -> [(usize, usize, u32); 3 * LAYERS] {
        array::from_fn(|number| {
            let (track, layer) = (number / LAYERS, number % LAYERS);
            let frame = self.frame.wrapping_add_signed(self.candidate.frames[track][layer] as isize);
            (frame, layer, self.candidate.vertex.tracks[track].hits[layer])
        })
    }

    /// Whether this is the better of two that are one decay, or that would be stored with one frame.
    fn displaces(&self, other: &Self) -> bool {
        let rank = |it: &Self| (it.candidate.vertex.score, it.found_in);
        let others = other.hits();
        rank(self) < rank(other)
            && (self.frame == other.frame
                || self.hits().iter().any(|hit| hit.2 != NO_HIT && others.contains(hit)))
    }
}

/// The frame of a hit that counts in the search's order from the start of `frame`, and its place in that frame's
/// layer as it came.
fn find_hit(chunk: &Chunk, plan: &Plan, mut frame: usize, layer: usize, mut rank: i32) -> (usize, usize) {
    let count = |frame| plan.searched_counts(chunk, frame).map_or(0, |counts| counts[layer] as i32);
    while rank < 0 {
        frame -= 1;
        rank += count(frame);
    }
    while rank >= count(frame) {
        rank -= count(frame);
        frame += 1;
    }
    let hits = hits_of(chunk.frame(frame).group(layer));
    let mut order: Vec<_> = hits.iter().map(|&hit| SortKey::of(hit)).zip(0..).collect();
    (frame, order.select_nth_unstable(rank as usize).1.1)
}

/// One for each decay: twin hits can give its electron a track in each of two frames.
pub(super) fn distinct(candidates: &[LocatedCandidate]) -> impl Iterator<Item = &LocatedCandidate> {
    let is_distinct = |&(place, candidate): &(usize, &LocatedCandidate)| {
        let near = place.saturating_sub(SHARING_FRAMES)..candidates.len().min(place + SHARING_FRAMES + 1);
        !candidates[near].iter().any(|other| other.displaces(candidate))
    };
    candidates.iter().enumerate().filter(is_distinct).map(|(_, candidate)| candidate)
}
