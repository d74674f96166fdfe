// A frame's budget of work, as in src/mu3e/budget.rs. Every lane holds the same.
//
// 32 bits are enough, since a stage stops as soon as it is past its limit or its budget.
#pragma once

#include "declarations.cuh"

struct Budget {
    int left;
    u32 surcharge;

    DEVICE static Budget of(u32 hits, const Limits& limits) {
        return {int(hits * (limits.combinations + limits.triplets + limits.candidates)), 1};
    }

    DEVICE static Budget of_raw_frame(u32 own, u32 near, u32 reach, const Limits& limits) {
        const u32 frames = 2 * reach + 1, parts = 2 * RAW_HIT_DIVISOR * frames;
        const u32 share = (own * frames + near + parts - 1) / parts;
        return {of(max(share, min(near, SPARSE_HITS) / RAW_HIT_DIVISOR), limits).left, RAW_HIT_SURCHARGE};
    }

    DEVICE bool is_spent() const { return left < 0; }
    DEVICE bool spend(u32 rows, u32 each) { return (left -= int(rows * each)) >= 0; }

    DEVICE bool affords_hit_pairs(u32 pairs, u32 hits_in_layer_2) { return spend(pairs, WINDOW + HIT_TEST * hits_in_layer_2); }
    DEVICE bool affords_triplets(u32 triplets) { return spend(triplets, SEED); }
    DEVICE bool affords_seeds(u32 seeds, u32 hits_in_layer_3) { return spend(seeds, TRACK_FIT + HIT_TEST * hits_in_layer_3); }
    DEVICE bool affords_tracks(u32 tracks) { return spend(tracks * tracks, surcharge * TRACK_PAIR); }
    DEVICE bool affords_track_pairs(u32 pairs) { return spend(pairs * (pairs - 1) / 2, TRIPLE_TEST); }
    DEVICE bool affords_roads(u32 pairs) { return spend(pairs, ROAD); }
    DEVICE bool affords_road_hits(u32 hits) { return spend(hits, ROAD_HIT_TEST); }
    DEVICE bool affords_short_track_fits(u32 choices) { return spend(choices, TRACK_FIT); }
    DEVICE bool affords_short_tracks(u32 count, u32 tracks) { return spend(count, VERTEX_FIT + TRACK_PAIR * tracks); }
    DEVICE bool affords_vertex_fits(u32 triples, Method method) {
        return spend(triples, method == Method::Thesis ? THESIS_VERTEX_FIT : surcharge * VERTEX_FIT);
    }
};
