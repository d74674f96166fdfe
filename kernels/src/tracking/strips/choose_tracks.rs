//! Removes clones, and writes the other tracks.

use super::formulas;
use super::scan::{Pairs, Scan};
use super::settings::Settings;
use super::sort_hits::Hits;
use super::track::{NO_HIT, Track};
use crate::compute::simd::MAX_LANES;
use crate::tracking::product::TrackHead;
use crate::tracking::rules::{self, MIN_HITS};

#[derive(Default)]
pub struct CloneKiller {
    /// For each track. 0 if it is out.
    ranks: Vec<u64>,
    /// It has had no phi hits yet, or has lost them to others.
    is_to_try: Vec<bool>,
    /// Those of a track that is out are NaN.
    slopes: Pairs,
    /// For each hit, the highest rank among its tracks.
    owners: Vec<u64>,
}

impl Track {
    fn count(&self) -> u32 {
        (self.radial_hits + self.phi_hits) as u32
    }

    #[inline(always)]
    fn hits(&self) -> impl Iterator<Item = usize> {
        let both = self.radial[..self.radial_hits].iter().zip(&self.phi);
        both.flat_map(|(&radial, &phi)| [radial, phi]).filter(|&hit| hit != NO_HIT).map(usize::from)
    }

    /// A bit for each module that it has a hit in.
    fn modules(&self, hits: &Hits) -> u64 {
        self.radial[..self.radial_hits].iter().fold(0, |modules, &hit| modules | 1 << hits.module(hit))
    }
}

impl CloneKiller {
    pub fn begin(&mut self, tracks: usize) {
        self.is_to_try.clear();
        self.is_to_try.resize(tracks, true);
    }

    pub fn is_to_try(&self, track: usize) -> bool {
        self.is_to_try[track]
    }

    /// No track takes the phi hits of those that are in, from here on.
    pub fn reserve_phi_hits(&self, hits: &mut Hits, tracks: &[Track]) {
        for (track, _) in tracks.iter().zip(&self.ranks).filter(|&(_, &rank)| rank > 0) {
            for &hit in track.phi[..track.radial_hits].iter().filter(|&&hit| hit != NO_HIT) {
                hits.values[0][usize::from(hit)] = f32::NAN.to_bits();
            }
        }
    }

    #[inline(always)]
    pub fn write(
        &mut self,
        scan: impl Scan,
        hits: &Hits,
        tracks: &[Track],
        settings: &Settings,
        out: &mut Vec<u32>,
    ) {
        for (number, track) in tracks.iter().enumerate() {
            if self.ranks[number] > 0 && !self.is_lesser_piece(scan, number, hits, tracks, settings) {
                out.extend(TrackHead::words(track.line.nearest_to_beam(), track.cost, track.count()));
                let first = out.len();
                track.hits().for_each(|hit| out.push(hits.ids[hit].0));
                out[first..].sort_unstable();
            }
        }
    }

    /// Gives each hit to its best track. A track that is left with too few is out.
    pub fn share_hits(&mut self, hits: &Hits, tracks: &[Track], settings: &Settings) {
        self.ranks.clear();
        self.owners.clear();
        self.owners.resize(hits.ids.len(), 0);
        for (number, track) in tracks.iter().enumerate() {
            let phi_hits = track.phi_hits as u32;
            let is_sound = phi_hits >= MIN_HITS
                && rules::is_cheap_enough(phi_hits, track.cost, settings.track.max_short_costs);
            let rank = u64::from(is_sound) * rules::rank_of_any(track.count(), track.cost, number);
            track.hits().for_each(|hit| self.owners[hit] = rank.max(self.owners[hit]));
            self.ranks.push(rank);
        }
        for column in &mut self.slopes {
            column.clear();
            column.resize(tracks.len() + MAX_LANES, f32::NAN.to_bits());
        }
        for (number, (track, rank)) in tracks.iter().zip(&mut self.ranks).enumerate() {
            let own = track.hits().filter(|&hit| self.owners[hit] == *rank).count() as u32;
            let stands_alone = rules::stands_alone(track.count(), own, settings.track.max_shared);
            self.is_to_try[number] = *rank > 0 && !stands_alone;
            if *rank > 0 && stands_alone {
                [self.slopes[0][number], self.slopes[1][number]] = track.line.slopes.map(f32::to_bits);
            } else {
                *rank = 0;
            }
        }
    }

    /// A track that crosses into another zone is found twice. Its other piece is the track most nearly parallel to it.
    #[inline(always)]
    fn is_lesser_piece<S: Scan>(
        &mut self,
        scan: S,
        number: usize,
        hits: &Hits,
        tracks: &[Track],
        settings: &Settings,
    ) -> bool {
        let (track, most) = (&tracks[number], settings.track.piece_angle_rad);
        let slopes = [scan.splat(track.line.slopes[0]), scan.splat(track.line.slopes[1])];
        let own = std::mem::replace(&mut self.slopes[0][number], f32::NAN.to_bits());
        let nearest = scan.cheapest(
            &self.slopes,
            0..tracks.len(),
            most * most,
            #[inline(always)]
            |other| formulas::slope_difference(slopes, other),
        );
        self.slopes[0][number] = own;
        let Some((other, _)) = nearest else { return false };
        self.ranks[other] > self.ranks[number]
            && (track.modules(hits) & tracks[other].modules(hits)).count_ones() <= 1
            && formulas::lines_meet(track.line, tracks[other].line, settings)
    }
}
