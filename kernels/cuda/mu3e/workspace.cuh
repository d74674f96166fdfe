// A frame, and the lists that a warp fills while it judges one.
#pragma once

#include "../compute/workspaces.cuh"
#include "budget.cuh"
#include "formulas.cuh"

// The settings, as the kernels need them.
struct Rules {
    Method method;
    Limits limits;
    Constants k;
};

// A frame of points. The stages take it or `TimedFrame`, whose further calls it answers at no cost.
struct Frame {
    const Point* hits;
    u32 starts[LAYERS + 1];

    DEVICE u32 count(int layer) const { return starts[layer + 1] - starts[layer]; }
    DEVICE Point hit(int layer, u32 place) const { return hits[starts[layer] + place]; }
    DEVICE Point hit_to_fit(int layer, u32 place) const { return hit(layer, place); }
    DEVICE u32 place_in_frame(int, u32 place) const { return place; }

    // The three searches that try every hit.
    template <class F>
    DEVICE bool is_pair(const Constants& k, u32 a, u32 b) const { return F::hit_pair(k, hit(0, a), hit(1, b)); }
    DEVICE Window prepared(const Window& window) const { return window; }
    DEVICE bool is_in(const Constants& k, const Window& window, u32 c) const { return admits(k, window, hit(2, c)); }
    DEVICE Prediction prepared(const Prediction& prediction) const { return prediction; }
    DEVICE float remoteness_of(const Constants& k, const Prediction& prediction, u32 d) const { return remoteness(k, prediction, hit(3, d)); }

    struct AnyTime {};
    template <class... Place>
    DEVICE AnyTime span_after(Place...) const { return {}; }
    DEVICE bool is_in_time(AnyTime, int, u32) const { return true; }
};

// Two indices in one word, which sorts by the first and then the second.
struct IndexPair {
    u32 word;

    // The hit that a track lacks.
    static constexpr u32 NONE = 0xffff;

    DEVICE static IndexPair of(u32 first, u32 second) { return {first << 16 | second}; }
    DEVICE u32 first() const { return word >> 16; }
    DEVICE u32 second() const { return word & 0xffff; }
};

// A row of the pairs, and hits in layers 2 and 3.
struct HitQuadruplet {
    u32 pair;
    IndexPair outer;
};

struct Track {
    IndexPair inner, outer;
    // Twice the pair's row, plus one if it turns clockwise. Rivals have the same.
    u32 family;
    Helix helix;

    DEVICE u64 hits() const { return u64(inner.word) << 32 | outer.word; }
    DEVICE u32 hit(u32 layer) const { return hits() >> 16 * (3 - layer) & 0xffff; }
};

DEVICE u32 shared_hits(const Track& one, const Track& other) {
    return (one.inner.first() == other.inner.first()) + (one.inner.second() == other.inner.second()) +
           (one.outer.first() == other.outer.first()) + (one.outer.second() == other.outer.second());
}

struct OrbitRow {
    Orbit orbit;
    u32 is_electron;
};

struct TrackPairRow {
    TrackPair sums;
    u32 positron;
};

// Rows of the tracks. The positrons are in the order of their hits.
struct TrackTriple {
    IndexPair positrons;
    u32 electron;
};

// From `first` up to `end`.
struct Rows {
    u32 first, end;
};

// A frame's tracks, which all meet each other. The stages take it or `TimedTrackSet`.
struct TrackSet {
    List<Track> tracks;

    // Whole tracks that a candidate needs.
    static constexpr u32 MIN_TRACKS = 3;

    // Those whose electrons are the frame's own, and those that may be their partners.
    DEVICE Rows own() const { return {0, tracks.count}; }
    DEVICE Rows partners() const { return own(); }

    DEVICE bool are_neighbours(u32, u32) const { return true; }
    DEVICE bool coincide(u32, u32) const { return true; }
    DEVICE u32 crowd(u32) const { return tracks.count; }
    DEVICE float with_time(float penalty, u32) const { return penalty; }
    DEVICE float finish_vertex(float score, TrackTriple, const VertexInput&, const Vertex&) const { return score; }
};

// The host's `workspace_words` allows for every `take` of one frame.
static_assert(2 * sizeof(IndexPair) + 2 * sizeof(u32) == WORDS_PER_COMBINATION * sizeof(u32), "pairs, triplets, rivals");
static_assert(sizeof(HitQuadruplet) + sizeof(Track) == WORDS_PER_TRIPLET * sizeof(u32), "quadruplets, tracks");
static_assert(sizeof(OrbitRow) + sizeof(TrackPairRow) == WORDS_PER_TRACK * sizeof(u32), "orbits, pairs");
static_assert(sizeof(TrackTriple) == WORDS_PER_CANDIDATE * sizeof(u32), "triples");
