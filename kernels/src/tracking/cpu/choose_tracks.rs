//! Removes clones, and fits and writes the other tracks.
//!
//! A loop over one track's hits would end at an unpredictable point, so each pass runs over the links of all tracks.

use zerocopy::FromZeros;

use super::candidates::Candidates;
use super::columns::Column;
use super::sort_hits::Hits;
use crate::tracking::formulas::{self, Fit};
use crate::tracking::product::{TRACK_HEAD_WORDS, TrackHead};
use crate::tracking::rules;
use crate::tracking::settings::Settings;

/// All but `owners` are for each track.
#[derive(FromZeros)]
pub struct CloneKiller {
    fits: Column<Fit<f32>>,
    costs: Column<f32>,
    ranks: Column<u64>,
    /// First how many of its hits belong to it, and then where the next is written.
    tallies: Column,
    /// For each hit, the highest rank among its tracks.
    owners: Column<u64>,
}

impl CloneKiller {
    #[inline(always)]
    pub fn choose(&mut self, hits: &Hits, found: &Candidates, settings: &Settings, out: &mut Vec<u32>) {
        let (points, links) = (&hits.points, &found.links[..found.link_count]);
        for number in 0..found.track_count {
            let track = found.tracks[number];
            let ends = [points.point(track.seed[0].into()), points.point(track.last.into())];
            let behind = hits.stations.get(usize::from(track.first_step).wrapping_sub(1));
            let cost = formulas::final_cost(track.cost, ends, behind.map_or(f32::NAN, |it| it.z), settings);
            self.ranks[number] = rules::rank(track.hits.into(), cost, number, settings);
            (self.fits[number], self.costs[number], self.tallies[number]) = (Fit::around(ends[0]), cost, 0);
        }
        let last = hits.stations[hits.station_count - 1];
        self.owners.from(0)[..last.first + last.hits].fill(0);
        for link in links {
            let (track, hit) = (usize::from(link.track), usize::from(link.hit));
            self.owners[hit] = self.ranks[track].max(self.owners[hit]);
            self.fits[track] = self.fits[track].with(points.point(hit));
        }
        for link in links {
            self.tallies[link.track.into()] +=
                u32::from(self.owners[link.hit.into()] == self.ranks[link.track.into()]);
        }

        // The hits of clones are written past the end, and cut off.
        let (start, room) =
            (out.len(), TRACK_HEAD_WORDS * found.track_count + links.len() + hits.station_count);
        out.resize(start + room, 0);
        let (words, mut end) = (&mut out[start..], 0);
        for number in 0..found.track_count {
            let (count, last) =
                (u32::from(found.tracks[number].hits), points.point(found.tracks[number].last.into()));
            let stays = (self.ranks[number] > 0)
                & rules::stands_alone(count, self.tallies[number], settings.track.max_shared);
            let line = self.fits[number].line(count as f32).stated(last[2], settings);
            words[end..][..TRACK_HEAD_WORDS].copy_from_slice(&TrackHead::words(
                line,
                self.costs[number],
                count,
            ));
            end += usize::from(stays) * (TRACK_HEAD_WORDS + count as usize);
            self.tallies[number] = std::hint::select_unpredictable(stays, end, room) as u32;
        }
        for link in links {
            let place = &mut self.tallies[link.track.into()];
            *place -= 1;
            words[*place as usize] = hits.ids[link.hit.into()];
        }
        out.truncate(start + end);
    }
}
