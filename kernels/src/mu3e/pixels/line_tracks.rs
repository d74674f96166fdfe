//! Finds again the tracks that fired a line of kind `track`. A recording holds only their hits.

use std::array;

use thresher_layout::{Chunk, ChunkWriter, LAYERS};

use crate::mu3e::candidate::CandidateTrack;
use crate::mu3e::formulas::geometry::Point;
use crate::mu3e::formulas::lines::TrackWindow;
use crate::mu3e::raw::{Plan, SHAPE, hits_of};
use crate::mu3e::reference::{PlacedChunk, Step};

pub struct LineTrack {
    /// The place of its frame in the chunk.
    pub frame: usize,
    /// A bit for each line that it fires.
    pub lines: u32,
    /// Its momentum is that nearest to the target's axis.
    pub track: CandidateTrack,
    /// Each hit's frame, less its own.
    pub frames: [i32; LAYERS],
    pub pixel_ids: [u32; LAYERS],
}

impl Plan {
    /// A bit for each line of kind `track`.
    pub fn track_lines(&self) -> u32 {
        self.lines_with(|_| true)
    }

    fn lines_with(&self, holds: impl Fn(&TrackWindow<f32>) -> bool) -> u32 {
        let fired = self.params.lines.of_tracks().filter(|(_, window)| holds(window));
        let bit =
            |(flag, _)| self.lines.iter().position(|(_, own)| own.has(flag)).map_or(0, |line| 1 << line);
        fired.map(bit).sum()
    }

    /// In the order of their frames.
    pub fn line_tracks(&self, stamped: &Chunk) -> Vec<LineTrack> {
        let (mut found, mut room, detector) = (Vec::new(), ChunkWriter::new(SHAPE), &self.space.detector);
        let placed =
            PlacedChunk::new(&self.corrections.apply(stamped, 0..stamped.frame_count(), &mut room), self);
        placed.observe(|frame, step, ending| {
            let (Step::Track(track), None) = (step, ending) else { return };
            let (helix, lines) = (&track.helix, self.lines_with(|window| window.holds(&track.helix)));
            let hits: [_; LAYERS] = array::from_fn(|layer| {
                let (hit, later) = self.corrections.as_stamped(placed.raw[layer][track.hits[layer] as usize]);
                let source = placed.frame_of(layer, track.hits[layer]).wrapping_add_signed(later);
                let place =
                    hits_of(stamped.frame(source).group(layer)).iter().position(|&other| other == hit);
                (place.expect("it came from there") as u32, source as i32 - frame as i32, hit.pixel_id)
            });
            let track = CandidateTrack {
                hits: hits.map(|hit| hit.0),
                charge: if helix.is_electron(detector) { -1 } else { 1 },
                momentum_mev: helix.momentum_near(Point::new(0.0, 0.0, 0.0).xy, detector).to_array(),
                chi2: helix.chi2,
            };
            let (frames, pixel_ids) = (hits.map(|hit| hit.1), hits.map(|hit| hit.2));
            found.extend((lines != 0).then_some(LineTrack { frame, lines, track, frames, pixel_ids }));
        });
        found
    }
}
