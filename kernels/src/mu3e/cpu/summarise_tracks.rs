//! For raw hits: fires the lines that take one track, and counts the Michel tracks.

use std::ops::Range;

use zerocopy::FromZeros;

use super::batch::Batch;
use super::tracks::Tracks;
use crate::compute::queue::{Columns, Compaction, high, low};
use crate::compute::simd::Register;
use crate::mu3e::formulas::helix::Helix;
use crate::mu3e::formulas::timing::TrackTime;
use crate::mu3e::raw::{FrameSummary, MichelTrack};

/// The positrons that pass the cuts of the count: their hits as (a, b) and (c, d), their chi2, and their row. And the hits (a, b) of
/// the tracks that fire a line.
#[derive(FromZeros)]
pub struct Michels(Columns<4>, Columns<1>);

/// Starts the summaries of these frames. It adds their Michel tracks to a `sample`, if there is one.
#[inline(always)]
pub fn summarise_tracks<R: Register>(
    simd: R::Simd,
    batch: &mut Batch<true>,
    (tracks, frames): (&Tracks, Range<usize>),
    compaction: &mut Compaction,
    Michels(michels, firing): &mut Michels,
    mut sample: Option<&mut Vec<MichelTrack>>,
) {
    let cuts = batch.params.lines;
    batch.summaries[frames.clone()].fill(FrameSummary::default());
    for (flag, window) in cuts.of_tracks() {
        let charges = tracks.of_all(frames.clone()).into_iter().zip([1.0, -1.0]);
        for (rows, _) in charges.filter(|(_, charge)| charge * cuts.michel.turn * window.turn >= 0.0) {
            let mut len = 0;
            for place in rows.clone().step_by(R::LANES) {
                let holds = window.holds(&Helix::from_row(tracks.helices.load::<R>(simd, place)));
                let [inner, _] = tracks.hits.load::<R>(simd, place);
                firing.push(&mut len, holds & R::first(simd, rows.end - place), [inner]);
            }
            for row in 0..len {
                batch.summaries[batch.frame_of(low(firing.word(0, row)))].raise(flag, true);
            }
        }
    }

    let (mut rows, all, mut len) = (tracks.positrons, tracks.positrons.before(batch.end), 0);
    for place in (0..all).step_by(R::LANES) {
        let (helix, [inner, outer]) =
            (Helix::from_row(tracks.helices.load::<R>(simd, place)), tracks.hits.load(simd, place));
        let passes = R::first(simd, all - place) & cuts.michel.holds(&helix);
        compaction.note::<R>(place, len, passes);
        michels.push(&mut len, passes, [inner, outer, helix.chi2, R::counting(simd, place)]);
    }
    compaction.map::<R>(batch.end, len, &mut rows);
    for row in rows.of_all(frames) {
        let frame = batch.frame_of(low(michels.word(0, row)));
        let is_beaten = is_beaten::<R>(simd, (batch, michels), row, rows.of_all(batch.around(frame)));
        batch.summaries[frame].count_michel_track(!is_beaten);
        if let (Some(sample), false) = (&mut sample, is_beaten) {
            let row = michels.word(3, row) as usize;
            sample.push((
                Helix::from_row(tracks.helices.row(row)),
                TrackTime::from_row(tracks.times.row(row)).chi2,
            ));
        }
    }
}

/// Whether one of the `others` shares a hit with it, and fits better.
#[inline(always)]
fn is_beaten<R: Register>(
    simd: R::Simd,
    (batch, michels): (&Batch<true>, &Columns<4>),
    row: usize,
    others: Range<usize>,
) -> bool {
    let [inner, outer, chi2, _] = michels.splat::<R>(simd, row);
    let (mut better, mut equal) = (0, 0);
    for first in others.clone().step_by(R::LANES) {
        let [other_inner, other_outer, other_chi2, _] = michels.load::<R>(simd, first);
        let shares = inner.same_low_half(other_inner)
            | inner.same_high_half(other_inner)
            | outer.same_low_half(other_outer)
            | outer.same_high_half(other_outer);
        let shares = shares & R::first(simd, others.end - first);
        better |= R::bits(shares & other_chi2.less(chi2));
        equal += R::bits(shares & !chi2.less(other_chi2)).count_ones();
    }
    // It equals itself. Only hits that stand twice give another.
    better != 0 || (equal > 1 && loses_tie(batch, michels, row, others))
}

#[cold]
fn loses_tie(batch: &Batch<true>, michels: &Columns<4>, row: usize, others: Range<usize>) -> bool {
    let rank = |row| {
        let [inner, outer, chi2] = [0, 1, 2].map(|column| michels.word(column, row));
        (chi2, [low(inner), high(inner), low(outer), high(outer)].map(|hit| batch.rank(hit)))
    };
    let own = rank(row);
    others.map(rank).any(|other| other < own && other.1.iter().zip(own.1).any(|(&one, other)| one == other))
}
