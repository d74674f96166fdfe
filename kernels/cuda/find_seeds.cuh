// The selection cuts: from hits to seeds, each with its nearest hit in layer 3.
//
// A stage that is past its work limit returns early, and its caller sees that from the count.
#pragma once

#include "formulas/seed.cuh"
#include "workspace.cuh"

// Lanes run over all combinations of layers 0 and 1, since either layer alone would leave most of them idle.
template <class F>
DEVICE void find_pairs(const Frame& frame, const Settings& settings, List<Two>& pairs) {
    const u32 combinations = frame.count(0) * frame.count(1);
    for (u32 first = 0; first < combinations && pairs.count <= settings.limits.combinations; first += LANES) {
        const bool present = first + lane() < combinations;
        const u32 place = present ? first + lane() : first;
        const u32 a = place / frame.count(1), b = place - a * frame.count(1);
        pairs.push(present & F::pair(frame.hit(0, a), frame.hit(1, b), settings), Two::of(a, b));
    }
    __syncwarp();
}

// Lanes hold pairs' windows, and each hit of layer 2 is tried against them. A triplet is (pair's row, hit).
template <class F>
DEVICE void find_triplets(const Frame& frame, const Settings& settings, const List<Two>& pairs, List<Two>& triplets) {
    for (u32 first = 0; first < pairs.count; first += LANES) {
        const Two pair = pairs.at(first);
        Window window;
        const bool open =
            pairs.has(first) & F::window(frame.hit(0, pair.first()), frame.hit(1, pair.second()), settings, window);
        for (u32 c = 0; c < frame.count(2); ++c) {
            triplets.push(open & window.admit(frame.hit(2, c)), Two::of(first + lane(), c));
            if (triplets.count > settings.limits.combinations) return;
        }
    }
    __syncwarp();
}

// Lanes hold triplets, and each hit of layer 3 is tried against them. Returns how many are seeds.
template <class F>
DEVICE u32 find_outer_hits(const Frame& frame, const Settings& settings, const List<Two>& pairs,
                           const List<Two>& triplets, List<Quadruplet>& quadruplets) {
    u32 seeds = 0;
    for (u32 first = 0; first < triplets.count; first += LANES) {
        const Two triplet = triplets.at(first), pair = pairs.rows[triplet.first()];
        const Point a = frame.hit(0, pair.first()), b = frame.hit(1, pair.second()), c = frame.hit(2, triplet.second());
        Prediction prediction;
        const bool is_seed = triplets.has(first) & F::seed(a, b, c, settings, prediction);
        seeds += __popc(lanes_where(is_seed));
        // Past the limit, the rest are only counted, for the histogram.
        if (seeds > settings.limits.triplets) continue;

        u32 nearest = 0;
        float least = prediction.max_remoteness;
#pragma unroll 4
        for (u32 d = 0; d < frame.count(3); ++d) {
            const float remoteness = prediction.remoteness(frame.hit(3, d));
            nearest = remoteness < least ? d : nearest;
            least = at_most(remoteness, least);
        }
        const bool found = is_seed & (least < prediction.max_remoteness);
        quadruplets.push(found, {triplet.first(), Two::of(triplet.second(), nearest)});
    }
    __syncwarp();
    return seeds;
}
