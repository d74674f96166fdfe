// A frame, and the lists that a warp fills while it judges one.
#pragma once

#include "formulas/combine.cuh"
#include "formulas/looper.cuh"
#include "warp.cuh"

struct Frame {
    const Point* hits;
    u32 starts[LAYERS + 1];

    DEVICE u32 count(int layer) const { return starts[layer + 1] - starts[layer]; }
    DEVICE Point hit(int layer, u32 place) const { return hits[starts[layer] + place]; }
};

// Two indices in one word, which sorts by the first and then the second.
struct Two {
    u32 word;

    DEVICE static Two of(u32 first, u32 second) { return {first << 16 | second}; }
    DEVICE u32 first() const { return word >> 16; }
    DEVICE u32 second() const { return word & 0xffff; }
};

// A row of the pairs, and hits in layers 2 and 3.
struct Quadruplet {
    u32 pair;
    Two outer;
};

struct Track {
    Two inner, outer;
    // Twice the pair's row, plus one if it turns clockwise. Rivals have the same.
    u32 family;
    Helix helix;

    DEVICE u64 hits() const { return u64(inner.word) << 32 | outer.word; }
};

struct OrbitRow {
    Orbit orbit;
    u32 is_electron;
};

struct CoupleRow {
    Couple couple;
    u32 positron;
};

// Rows of the tracks. The positrons are in the order of their hits.
struct Triple {
    Two positrons;
    u32 electron;
};

// A warp's memory, which its stages cut their lists from. Ordinary frames touch only the start of each
// list, which stays in the cache. The host's `workspace_words` allows for every `take` of one frame.
struct Workspace {
    u32* words;

    // Room for a work limit and one push more: a stage stops as soon as it is past its limit.
    template <class Row>
    DEVICE List<Row> take(u32 limit) {
        const List<Row> list = {reinterpret_cast<Row*>(words), 0};
        words += (limit + LANES) * (sizeof(Row) / sizeof(u32));
        return list;
    }
};

static_assert(2 * sizeof(Two) + 2 * sizeof(u32) == WORDS_PER_COMBINATION * sizeof(u32), "pairs, triplets, rivals");
static_assert(sizeof(Quadruplet) + sizeof(Track) == WORDS_PER_TRIPLET * sizeof(u32), "quadruplets, tracks");
static_assert(sizeof(OrbitRow) + sizeof(CoupleRow) == WORDS_PER_TRACK * sizeof(u32), "orbits, couples");
static_assert(sizeof(Triple) == WORDS_PER_CANDIDATE * sizeof(u32), "triples");
