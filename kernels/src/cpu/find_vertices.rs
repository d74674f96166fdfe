//! From tracks to each frame's best candidate.
//!
//! These lists grow with the square and the cube of a frame's tracks, so each is drained when it is full.

use fearless_simd::prelude::*;
use thresher_layout::{Chunk, Reason};
use zerocopy::FromZeros;

use super::batch::{Batch, MOST_FRAMES};
use super::find_seeds::Pairs;
use super::fit_tracks::Tracks;
use super::queue::{CAPACITY, Columns, high, low};
use super::settle_tracks::Electrons;
use super::vector::{MOST_LANES, Single, Vector};
use crate::candidate::Candidate;
use crate::cut::Passed;
use crate::formulas::Formulas;
use crate::formulas::combine::Couple;
use crate::formulas::helix::{Helix, Track};
use crate::formulas::score::Contender;
use crate::formulas::vertex_fit::Vertex;
use crate::lane::Lane;
use crate::settings::Settings;

/// A list is drained at this length. One electron or one vector adds much less than the rest.
const FULL: usize = CAPACITY / 8;

/// Rows of `Tracks`, as (positron, electron). An electron's couples stand together.
#[derive(FromZeros)]
pub struct Couples {
    ids: Columns<1>,
    sums: Columns<6>,
    count: usize,
}

/// The ids of two couples.
#[derive(FromZeros)]
pub struct Triples {
    ids: Columns<2>,
    count: usize,
}

pub struct Findings {
    pub best: [Option<Candidate>; MOST_FRAMES],
    triples: [u32; MOST_FRAMES],
    /// The tracks of one frame, as the score reads them.
    neighbours: Vec<Track>,
    neighbours_frame: Option<usize>,
}

impl Default for Findings {
    fn default() -> Self {
        Self {
            best: [None; MOST_FRAMES],
            triples: [0; MOST_FRAMES],
            neighbours: Vec::new(),
            neighbours_frame: None,
        }
    }
}

/// A batch's tracks, and what leads back from them to its hits.
pub struct Found<'a> {
    pub chunk: &'a Chunk<'a>,
    pub batch: &'a mut Batch,
    pub pairs: &'a Pairs,
    pub tracks: &'a Tracks,
}

impl Found<'_> {
    #[inline(always)]
    fn frame_of(&self, row: u16) -> usize {
        self.batch.frame_of(low(self.tracks.hits.ids.word(1, row.into())))
    }

    /// Hit indices within the batch.
    #[inline(always)]
    fn hits(&self, row: usize) -> [u16; 4] {
        let ids = &self.tracks.hits.ids;
        let pair = self.pairs.hits.word(0, low(ids.word(0, row)).into());
        [low(pair), high(pair), high(ids.word(0, row)), low(ids.word(1, row))]
    }

    #[inline(always)]
    fn track(&self, frame: usize, row: usize) -> Track {
        let hits = self.hits(row);
        Track {
            hits: std::array::from_fn(|layer| {
                u32::from(hits[layer]) - self.batch.layer(frame, layer).start as u32
            }),
            helix: Helix::from_row(self.tracks.helices.row(row)),
        }
    }
}

/// Lanes hold a frame's tracks, and one of its electrons is tried against them.
/// Returns how many electrons are done, which is all unless the list is full.
#[inline(always)]
pub fn find_couples<S: Simd, F: Formulas>(
    simd: S,
    settings: &Settings,
    found: &Found,
    (electrons, mut done): (&Electrons, usize),
    out: &mut Couples,
) -> usize {
    let mut len = 0;
    while done < electrons.count && len < FULL {
        let row = low(electrons.tracks.word(0, done));
        done += 1;
        let frame = found.frame_of(row);
        if !found.batch.is_open(frame) {
            continue;
        }
        let electron = Helix::from_row(found.tracks.helices.splat(simd, row.into()));
        let rows = found.tracks.hits.rows.of(frame);
        for first in rows.clone().step_by(Single::<S>::LANES) {
            let other = Helix::from_row(found.tracks.helices.load::<Single<S>>(simd, first));
            let is_positron = (other.radius * electron.radius).less(other.radius.constant(0.0));
            let mut passed = Passed(Single::first(simd, rows.end - first) & is_positron);
            F::couple(&other, &electron, settings, &mut passed);
            let ids = Single::counting(simd, first + (usize::from(row) << 16));
            out.ids.push(&mut { len }, passed.0, [Single::<S>::from_words(ids)]);
            out.sums.push(&mut len, passed.0, Couple::of(&other, &electron, &settings.detector).to_row());
        }
    }
    // No electron has this row, so the search for triples stops here.
    out.ids.words_mut(0, len).fill(u32::MAX);
    out.count = len;
    done
}

/// Lanes hold couples, and are tried against the couples that follow, until none has the same electron.
/// Goes on from `(first, offset)`, and returns where to go on if the list is full.
#[inline(always)]
pub fn find_triples<S: Simd, F: Formulas>(
    simd: S,
    settings: &Settings,
    couples: &Couples,
    (mut first, mut offset): (usize, usize),
    out: &mut Triples,
) -> Option<(usize, usize)> {
    let mut len = 0;
    while first < couples.count {
        let ([id], present) =
            (couples.ids.load::<Single<S>>(simd, first), Single::first(simd, couples.count - first));
        let one = Couple::from_row(couples.sums.load(simd, first));
        loop {
            let [other_id] = couples.ids.load::<Single<S>>(simd, first + offset + 1);
            let mut passed = Passed(present & ((id.words() ^ other_id.words()) >> 16).simd_eq(0));
            if Single::<S>::bits(passed.0) == 0 {
                break;
            }
            offset += 1;
            let other = Couple::<Single<S>>::from_row(couples.sums.load(simd, first + offset));
            F::triple(&one, &other, settings, &mut passed);
            out.ids.push(&mut len, passed.0, [id, other_id]);
            if len >= FULL {
                out.count = len;
                return Some((first, offset));
            }
        }
        (first, offset) = (first + Single::<S>::LANES, 0);
    }
    out.count = len;
    None
}

impl Findings {
    pub fn start_batch(&mut self) {
        (self.triples, self.neighbours_frame) = ([0; MOST_FRAMES], None);
    }
}

#[inline(always)]
pub fn fit_vertices<S: Simd, F: Formulas>(
    simd: S,
    settings: &Settings,
    found: &mut Found,
    triples: &Triples,
    findings: &mut Findings,
) {
    let (mut rows, mut waiting) = ([[0; MOST_LANES]; 3], 0);
    for place in 0..triples.count {
        let (one, other) = (triples.ids.word(0, place), triples.ids.word(1, place));
        let frame = found.frame_of(high(one));
        findings.triples[frame] += 1;
        if findings.triples[frame] > settings.limits.candidates {
            found.batch.keep(frame, Reason::TooManyCandidates);
        } else {
            let in_order = found.hits(low(one).into()) < found.hits(low(other).into());
            let (first, second) = if in_order { (one, other) } else { (other, one) };
            (rows[0][waiting], rows[1][waiting], rows[2][waiting]) = (low(first), low(second), high(one));
            waiting += 1;
        }
        if waiting == Single::<S>::LANES || (waiting > 0 && place + 1 == triples.count) {
            fit_lanes::<S, F>(simd, settings, found, &rows, waiting, findings);
            waiting = 0;
        }
    }
}

#[inline(always)]
fn fit_lanes<S: Simd, F: Formulas>(
    simd: S,
    settings: &Settings,
    found: &Found,
    rows: &[[u16; MOST_LANES]; 3],
    count: usize,
    findings: &mut Findings,
) {
    let mut helices = [Helix::from_row([Single::splat(simd, 0.0); 10]); 3];
    for (helix, rows) in helices.iter_mut().zip(rows) {
        *helix = Helix::from_row(found.tracks.helices.gather(simd, rows));
    }
    let mut passed = Passed(Single::first(simd, count));
    let vertices = F::vertex(&helices, settings, &mut passed).to_row();

    let mut lanes = Single::<S>::bits(passed.0);
    while lanes != 0 {
        let lane = lanes.trailing_zeros() as usize;
        lanes &= lanes - 1;
        let frame = found.frame_of(rows[2][lane]);
        if findings.neighbours_frame.replace(frame) != Some(frame) {
            findings.neighbours.clear();
            findings.neighbours.extend(found.tracks.hits.rows.of(frame).map(|row| found.track(frame, row)));
        }
        let first_row = found.tracks.hits.rows.before(frame);
        let contender = Contender {
            tracks: std::array::from_fn(|track| {
                findings.neighbours[usize::from(rows[track][lane]) - first_row]
            }),
            vertex: Vertex::from_row(std::array::from_fn(|field| vertices[field].0[lane])),
            frame: found.chunk.frame(found.batch.first + frame),
            neighbours: &findings.neighbours,
        };
        if let Ok(score) = F::score(&contender, settings) {
            contender.to_candidate(score, &settings.detector).challenge(&mut findings.best[frame]);
        }
    }
}
