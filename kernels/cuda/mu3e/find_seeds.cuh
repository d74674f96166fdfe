// The selection cuts: from hits to seeds, each with its nearest hit in layer 3.
//
// A stage that is past its work limit returns early, and its caller sees that from the count.
#pragma once

#include "workspace.cuh"

// Lanes run over all combinations of layers 0 and 1, since either layer alone would leave most of them idle.
template <class F, class Frame>
DEVICE void find_hit_pairs(const Frame& frame, const Rules& rules, List<IndexPair>& pairs) {
    const u32 combinations = frame.count(0) * frame.count(1);
    for (u32 first = 0; first < combinations && pairs.count <= rules.limits.combinations; first += LANES) {
        const bool present = first + lane() < combinations;
        const u32 place = present ? first + lane() : first;
        const u32 a = place / frame.count(1), b = place - a * frame.count(1);
        const bool in_time = frame.is_in_time(frame.span_after(a), 1, b);
        pairs.push(present & in_time & frame.template is_pair<F>(rules.k, a, b), IndexPair::of(a, b));
    }
    __syncwarp();
}

// Lanes hold pairs' windows, and each hit of layer 2 is tried against them. A triplet is (pair's row, hit).
template <class F, class Frame>
DEVICE void find_hit_triplets(const Frame& frame, const Rules& rules, const List<IndexPair>& pairs, List<IndexPair>& triplets) {
    for (u32 first = 0; first < pairs.count; first += LANES) {
        const IndexPair pair = pairs.at(first);
        Window window;
        const bool open =
            pairs.has(first) & F::window(rules.k, frame.hit(0, pair.first()), frame.hit(1, pair.second()), window);
        const auto span = frame.span_after(pair.first(), pair.second());
        const auto prepared = frame.prepared(window);
        for (u32 c = 0; c < frame.count(2); ++c) {
            const bool passed = open & frame.is_in_time(span, 2, c) & frame.is_in(rules.k, prepared, c);
            triplets.push(passed, IndexPair::of(first + lane(), c));
            if (triplets.count > rules.limits.combinations) return;
        }
    }
    __syncwarp();
}

// Lanes hold triplets, and each hit of layer 3 is tried against them. Returns how many are seeds.
template <class F, class Frame>
DEVICE u32 find_outer_hits(const Frame& frame, const Rules& rules, const List<IndexPair>& pairs,
                           const List<IndexPair>& triplets, Budget& budget, List<HitQuadruplet>& quadruplets) {
    u32 seeds = 0;
    for (u32 first = 0; first < triplets.count; first += LANES) {
        const IndexPair triplet = triplets.at(first), pair = pairs.rows[triplet.first()];
        const Point hits[] = {frame.hit(0, pair.first()), frame.hit(1, pair.second()), frame.hit(2, triplet.second())};
        Prediction prediction;
        const bool is_seed = triplets.has(first) & F::seed(rules.k, hits, prediction);
        const u32 more = __popc(lanes_where(is_seed));
        seeds += more;
        // Past the limit, the rest are only counted, for the histogram.
        if (seeds > rules.limits.triplets || !budget.affords_seeds(more, frame.count(3))) continue;

        const auto span = frame.span_after(pair.first(), pair.second(), triplet.second());
        const auto prepared = frame.prepared(prediction);
        u32 nearest = 0;
        float least = prepared.max_remoteness;
#pragma unroll 4
        for (u32 d = 0; d < frame.count(3); ++d) {
            const float distance = frame.is_in_time(span, 3, d) ? frame.remoteness_of(rules.k, prepared, d) : least;
            nearest = distance < least ? d : nearest;
            least = lesser(distance, least);
        }
        const bool found = is_seed & (least < prepared.max_remoteness);
        quadruplets.push(found, {triplet.first(), IndexPair::of(triplet.second(), nearest)});
    }
    __syncwarp();
    return seeds;
}
