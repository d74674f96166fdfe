// The track fit, and what compares a frame's tracks with each other. Lanes hold tracks throughout.
#pragma once

#include "find_seeds.cuh"
#include "tally.cuh"

template <class F, class Frame>
DEVICE void fit_tracks(const Frame& frame, const Rules& rules, const List<IndexPair>& pairs,
                       const List<HitQuadruplet>& quadruplets, List<Track>& tracks) {
    for (u32 first = 0; first < quadruplets.count; first += LANES) {
        const HitQuadruplet quadruplet = quadruplets.at(first);
        const IndexPair inner = pairs.rows[quadruplet.pair], outer = quadruplet.outer;
        const Point hits[] = {frame.hit_to_fit(0, inner.first()), frame.hit_to_fit(1, inner.second()),
                              frame.hit_to_fit(2, outer.first()), frame.hit_to_fit(3, outer.second())};
        Helix helix;
        const bool passed = quadruplets.has(first) & F::track(rules.k, hits, helix);
        tracks.push(passed, {inner, outer, 2 * quadruplet.pair + (helix.radius < 0.0f), helix});
    }
    __syncwarp();
}

// `least` has room for each family's least chi2, as bits: for positive floats they sort alike.
DEVICE void drop_rivals(const Rules& rules, u32* least, List<Track>& tracks) {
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
        tracks.push(all.has(first) & !is_beaten(rules.k, track.helix, best), track);
    }
    __syncwarp();
}

// From hits to tracks. Returns the work limit that the frame is past, if any; for all but the last, `tracks` is empty.
template <class F, class Frame>
DEVICE Reason find_tracks(const Frame& frame, const Rules& rules, Budget& budget, Workspace& workspace, Tally tally,
                          List<Track>& tracks) {
    const Limits& limits = rules.limits;
    List<IndexPair> pairs = workspace.take<IndexPair>(min(limits.combinations, frame.count(0) * frame.count(1)));
    find_hit_pairs<F>(frame, rules, pairs);
    workspace.trim(pairs);
    if (pairs.count > limits.combinations) return Reason::TooManyTriplets;
    if (!budget.affords_hit_pairs(pairs.count, frame.count(2))) return Reason::TooManyTriplets;

    List<IndexPair> triplets = workspace.take<IndexPair>(min(limits.combinations, pairs.count * frame.count(2)));
    find_hit_triplets<F>(frame, rules, pairs, triplets);
    workspace.trim(triplets);
    if (triplets.count > limits.combinations || !budget.affords_triplets(triplets.count)) return Reason::TooManyTriplets;

    List<HitQuadruplet> quadruplets = workspace.take<HitQuadruplet>(min(limits.triplets, triplets.count));
    const u32 seeds = find_outer_hits<F>(frame, rules, pairs, triplets, budget, quadruplets);
    tally.fill_count(SeedsPlot{}, seeds);
    if (seeds > limits.triplets || budget.is_spent()) return Reason::TooManyTriplets;

    tracks = workspace.take<Track>(quadruplets.count);
    fit_tracks<F>(frame, rules, pairs, quadruplets, tracks);
    if (F::COMPARES_TRACKS) drop_rivals(rules, workspace.take<u32>(2 * pairs.count).rows, tracks);
    tally.fill_count(TracksPlot{}, tracks.count);
    for (u32 row = lane(); row < tracks.count; row += LANES) {
        float slots[4];
        track_slots(rules.k, tracks.rows[row].helix, slots);
        tally.fill(slots);
    }
    return tracks.count > limits.tracks || !budget.affords_tracks(tracks.count) ? Reason::TooManyTracks : Reason::None;
}

// Without the term for its times. It is compared with those of the `others` that have the other charge, and that it `meets`.
template <class TrackSet, class Meets>
DEVICE float penalty_among(const Constants& k, const Helix& helix, const OrbitRow* orbits, Rows others, const TrackSet& track_set, Meets meets) {
    const OrbitRow own = {orbit_of(k, helix), is_electron(k, helix)};
    float least = UNMATCHED_CHI2;
    u32 met = 0;
#pragma unroll 1
    for (u32 row = others.first; row < others.end; ++row) {
        const OrbitRow other = orbits[row];
        if (other.is_electron == own.is_electron || !meets(row)) continue;
        least = lesser(own.is_electron ? continuation_chi2(k, other.orbit, own.orbit) : continuation_chi2(k, own.orbit, other.orbit), least);
        ++met;
    }
    return penalty_of(k, helix, least, float(track_set.crowd(met)));
}

template <class TrackSet>
DEVICE void penalise_tracks(const Rules& rules, OrbitRow* orbits, const TrackSet& track_set) {
    const List<Track>& tracks = track_set.tracks;
    for (u32 row = lane(); row < tracks.count; row += LANES) {
        const Helix helix = tracks.rows[row].helix;
        orbits[row] = {orbit_of(rules.k, helix), is_electron(rules.k, helix)};
    }
    __syncwarp();

    for (u32 row = track_set.partners().first + lane(); row < track_set.partners().end; row += LANES) {
        const auto meets = [&](u32 other) { return track_set.are_neighbours(row, other) && track_set.coincide(row, other); };
        Helix& helix = tracks.rows[row].helix;
        helix.penalty = track_set.with_time(penalty_among(rules.k, helix, orbits, {0, tracks.count}, track_set, meets), row);
    }
    __syncwarp();
}
