//! From tracks to each frame's best candidate.
//!
//! These lists grow with the square and the cube of a frame's tracks, so each is drained when it is full.

use thresher_layout::{LAYERS, Reason};
use zerocopy::FromZeros;

use super::batch::{Batch, MOST_FRAMES};
use super::find_seeds::Pairs;
use super::fit_tracks::Tracks;
use super::queue::{CAPACITY, Columns, high, low};
use super::vector::{MOST_LANES, Register};
use crate::candidate::Candidate;
use crate::cut::Passed;
use crate::formulas::combine::Couple;
use crate::formulas::geometry::Point;
use crate::formulas::helix::Helix;
use crate::formulas::vertex_fit::Vertex;
use crate::formulas::{Contender, Formulas, most_shared_hits};
use crate::settings::Settings;

/// A list is drained at this length. One electron or one vector adds much less than the rest.
const FULL: usize = CAPACITY / 8;

/// The rows of `Tracks` that hold electrons worth pairing.
#[derive(FromZeros)]
pub struct Electrons {
    tracks: Columns<1>,
    pub count: usize,
}

/// Rows of `Tracks`, as (positron, electron). An electron's couples stand together.
#[derive(FromZeros)]
pub struct Couples {
    ids: Columns<1>,
    sums: Columns<7>,
    pub count: usize,
}

/// The ids of two couples.
#[derive(FromZeros)]
pub struct Triples {
    ids: Columns<2>,
    pub count: usize,
}

pub struct Findings {
    pub best: [Option<Candidate>; MOST_FRAMES],
    pub triples: [u32; MOST_FRAMES],
}

impl Default for Findings {
    fn default() -> Self {
        Self { best: [None; MOST_FRAMES], triples: [0; MOST_FRAMES] }
    }
}

/// Triples that wait for the vertex fit, a lane each.
#[derive(FromZeros)]
struct Waiting {
    rows: [[u16; MOST_LANES]; 3],
    hits: [[[u16; LAYERS]; 3]; MOST_LANES],
    count: usize,
}

/// A batch's tracks, and what leads back from them to its hits.
pub struct Found<'a> {
    pub batch: &'a mut Batch,
    pub pairs: &'a Pairs,
    pub tracks: &'a Tracks,
}

impl Found<'_> {
    #[inline(always)]
    fn frame_of(&self, row: u16) -> usize {
        self.tracks.frame_of(row, self.batch)
    }

    /// Hit indices within the batch.
    #[inline(always)]
    fn hits(&self, row: usize) -> [u16; 4] {
        let ids = &self.tracks.hits.ids;
        let pair = self.pairs.hits.word(0, low(ids.word(0, row)).into());
        [low(pair), high(pair), high(ids.word(0, row)), low(ids.word(1, row))]
    }
}

/// Leaves out those whose own penalty is past the budget.
#[inline(always)]
pub fn list_electrons<R: Register>(simd: R::Simd, settings: &Settings, found: &Found, out: &mut Electrons) {
    let (rows, mut len) = (found.tracks.electrons.of_first(found.batch.frames), 0);
    for place in rows.clone().step_by(R::LANES) {
        let penalty = Helix::from_row(found.tracks.helices.load::<R>(simd, place)).penalty;
        let stays =
            R::first(simd, rows.end - place) & penalty.less(penalty.constant(settings.score.track_budget));
        out.tracks.push(&mut len, stays, [R::counting(simd, place)]);
    }
    out.count = len;
}

/// Lanes hold a frame's positrons, and one of its electrons is tried against them.
/// Returns how many electrons are done, which is all unless the list is full.
#[inline(always)]
pub fn find_couples<R: Register, F: Formulas>(
    simd: R::Simd,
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
        let rows = found.tracks.positrons.of(frame);
        for first in rows.clone().step_by(R::LANES) {
            let other = Helix::from_row(found.tracks.helices.load::<R>(simd, first));
            let mut passed = Passed(R::first(simd, rows.end - first));
            F::couple(&other, &electron, settings, &mut passed);
            let ids = R::counting(simd, first + (usize::from(row) << 16));
            out.ids.push(&mut { len }, passed.0, [ids]);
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
pub fn find_triples<R: Register, F: Formulas>(
    simd: R::Simd,
    settings: &Settings,
    couples: &Couples,
    (mut first, mut offset): (usize, usize),
    out: &mut Triples,
) -> Option<(usize, usize)> {
    let mut len = 0;
    while first < couples.count {
        let ([id], present) = (couples.ids.load::<R>(simd, first), R::first(simd, couples.count - first));
        let one = Couple::from_row(couples.sums.load(simd, first));
        loop {
            let [other_id] = couples.ids.load::<R>(simd, first + offset + 1);
            let mut passed = Passed(present & id.same_high_half(other_id));
            if R::bits(passed.0) == 0 {
                break;
            }
            offset += 1;
            let other = Couple::<R>::from_row(couples.sums.load(simd, first + offset));
            F::triple(&one, &other, settings, &mut passed);
            out.ids.push(&mut len, passed.0, [id, other_id]);
            if len >= FULL {
                out.count = len;
                return Some((first, offset));
            }
        }
        (first, offset) = (first + R::LANES, 0);
    }
    out.count = len;
    None
}

#[inline(always)]
pub fn fit_vertices<R: Register, F: Formulas>(
    simd: R::Simd,
    settings: &Settings,
    found: &mut Found,
    triples: &Triples,
    findings: &mut Findings,
) {
    let mut waiting = Waiting::new_zeroed();
    for place in 0..triples.count {
        let (one, other) = (triples.ids.word(0, place), triples.ids.word(1, place));
        let frame = found.frame_of(high(one));
        findings.triples[frame] += 1;
        if findings.triples[frame] > settings.limits.candidates {
            found.batch.keep(frame, Reason::TooManyCandidates);
        } else {
            let mut rows = [low(one), low(other), high(one)];
            let mut hits =
                [found.hits(rows[0].into()), found.hits(rows[1].into()), found.hits(rows[2].into())];
            if hits[1] < hits[0] {
                rows.swap(0, 1);
                hits.swap(0, 1);
            }
            for (lanes, row) in waiting.rows.iter_mut().zip(rows) {
                lanes[waiting.count] = row;
            }
            waiting.hits[waiting.count] = hits;
            waiting.count += 1;
        }
        if waiting.count == R::LANES || (waiting.count > 0 && place + 1 == triples.count) {
            fit_lanes::<R, F>(simd, settings, found, &waiting, findings);
            waiting.count = 0;
        }
    }
}

#[inline(always)]
fn fit_lanes<R: Register, F: Formulas>(
    simd: R::Simd,
    settings: &Settings,
    found: &Found,
    waiting: &Waiting,
    findings: &mut Findings,
) {
    let zero = R::splat(simd, 0.0);
    let mut contender = Contender {
        helices: [Helix::from_row([zero; _]); 3],
        chords: [Point::new(zero, zero, zero); 3],
        shared_hits: R::from_fn(
            simd,
            #[inline(always)]
            |lane| most_shared_hits(&waiting.hits[lane]).to_bits(),
        ),
    };
    for (track, rows) in waiting.rows.iter().enumerate() {
        contender.helices[track] = Helix::from_row(found.tracks.helices.gather(simd, rows));
        let a = found.batch.gather(
            simd,
            #[inline(always)]
            |lane| waiting.hits[lane][track][0],
        );
        let b = found.batch.gather(
            simd,
            #[inline(always)]
            |lane| waiting.hits[lane][track][1],
        );
        contender.chords[track] = b - a;
    }
    let mut passed = Passed(R::first(simd, waiting.count));
    let (Vertex { point, chi2, .. }, scores) = F::vertex(&contender, settings, &mut passed);

    let mut lanes = R::bits(passed.0);
    while lanes != 0 {
        let lane = lanes.trailing_zeros() as usize;
        lanes &= lanes - 1;
        let (frame, score) = (found.frame_of(waiting.rows[2][lane]), scores.lane(lane));
        if findings.best[frame].is_some_and(|best| best.score < score) {
            continue;
        }
        let (mut hits, mut helices) = ([[0; LAYERS]; 3], [Helix::default(); 3]);
        for track in 0..3 {
            helices[track] = Helix::from_row(found.tracks.helices.row(waiting.rows[track][lane].into()));
            for (layer, hit) in waiting.hits[lane][track].into_iter().enumerate() {
                hits[track][layer] = (usize::from(hit) - found.batch.layer(frame, layer).start) as u32;
            }
        }
        let point = Point::new(point.xy.x.lane(lane), point.xy.y.lane(lane), point.z.lane(lane));
        Candidate::new(hits, &helices, (point, chi2.lane(lane)), score, &settings.detector)
            .challenge(&mut findings.best[frame]);
    }
}
