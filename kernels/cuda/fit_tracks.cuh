// The track fit, and what compares a frame's tracks with each other. Lanes hold tracks throughout.
#pragma once

#include "formulas/score.cuh"
#include "workspace.cuh"

template <class F>
DEVICE void fit_tracks(const Frame& frame, const Settings& settings, const List<Two>& pairs,
                       const List<Quadruplet>& quadruplets, List<Track>& tracks) {
    for (u32 first = 0; first < quadruplets.count; first += LANES) {
        const Quadruplet quadruplet = quadruplets.at(first);
        const Two inner = pairs.rows[quadruplet.pair], outer = quadruplet.outer;
        const Point hits[] = {frame.hit(0, inner.first()), frame.hit(1, inner.second()), frame.hit(2, outer.first()),
                              frame.hit(3, outer.second())};
        Helix helix;
        const bool passed = quadruplets.has(first) & F::track(hits, settings, helix);
        tracks.push(passed, {inner, outer, 2 * quadruplet.pair + (helix.radius < 0.0f), helix});
    }
    __syncwarp();
}

// `least` has room for each family's least chi2, as bits: for positive floats they sort alike.
DEVICE void drop_rivals(const Settings& settings, u32* least, List<Track>& tracks) {
    const List<Track> all = tracks;
    for (u32 row = lane(); row < all.count; row += LANES) atomicExch(&least[all.rows[row].family], 0xffffffffu);
    __syncwarp();
    for (u32 row = lane(); row < all.count; row += LANES) {
        atomicMin(&least[all.rows[row].family], __float_as_uint(all.rows[row].helix.chi2));
    }
    __syncwarp();

    tracks.count = 0;
    for (u32 first = 0; first < all.count; first += LANES) {
        const Track track = all.at(first);
        const float best = __uint_as_float(least[track.family]);
        // The list is compacted in place, so every lane must have read its row before any writes.
        __syncwarp();
        tracks.push(all.has(first) & !(best + settings.track.rival_chi2_margin < track.helix.chi2), track);
    }
    __syncwarp();
}

DEVICE void penalise_tracks(const Settings& settings, OrbitRow* orbits, const List<Track>& tracks) {
    for (u32 row = lane(); row < tracks.count; row += LANES) {
        const Helix helix = tracks.rows[row].helix;
        orbits[row] = {Orbit::of(helix, settings.detector), helix.is_electron(settings.detector)};
    }
    __syncwarp();

    for (u32 row = lane(); row < tracks.count; row += LANES) {
        const OrbitRow own = orbits[row];
        float least = UNMATCHED_CHI2;
        for (u32 other_row = 0; other_row < tracks.count; ++other_row) {
            const OrbitRow other = orbits[other_row];
            if (other.is_electron == own.is_electron) continue;
            const float chi2 = own.is_electron ? continuation_chi2(other.orbit, own.orbit)
                                               : continuation_chi2(own.orbit, other.orbit);
            least = at_most(chi2, least);
        }
        Helix& helix = tracks.rows[row].helix;
        helix.penalty = TrackTerms::of(helix, least, float(tracks.count)).penalty(own.is_electron, settings.score);
    }
    __syncwarp();
}
