// Generated from the Rust in src/mu3e. See docs/contributing.md, and do not edit.
#pragma once

#include "../compute/warp.cuh"

constexpr u32 LAYERS = 4;
constexpr u32 GROUPS = 5;
constexpr u32 FRAME_NS = 64;
constexpr u32 BINS = 64;
constexpr u32 SLOTS = 1056;
constexpr u32 ALL_SLOTS = 1716;
constexpr u32 NO_HIT = 2147483648;
constexpr u32 MAX_ROAD_HITS = 16;
constexpr u32 MAX_SHORT_TRACKS = 256;
constexpr u32 RECORD_BYTES = 156;
constexpr u32 MAX_OF_A_KIND = 4;
constexpr u32 ONE_MICHEL_TRACK = 256;
constexpr u32 ONE_STEP_OF_WORK = 524288;
constexpr u32 UNITS_A_STEP = 32768;
constexpr u32 WORDS_PER_COMBINATION = 4;
constexpr u32 WORDS_PER_TRIPLET = 16;
constexpr u32 WORDS_PER_TRACK = 18;
constexpr u32 WORDS_PER_CANDIDATE = 2;
constexpr u32 WORDS_PER_PLACED_HIT = 6;
constexpr u32 WORDS_FOR_ROADS = 5344;
constexpr u32 WORDS_PER_POOLED_TRACK = 16;
constexpr u32 WORDS_PER_NEAR_TRACK = 35;
constexpr u32 WORDS_PER_FRAME_STATE = 5;
constexpr u32 HIT_TEST = 2;
constexpr u32 WINDOW = 60;
constexpr u32 SEED = 60;
constexpr u32 TRACK_FIT = 280;
constexpr u32 TRACK_PAIR = 4;
constexpr u32 TRIPLE_TEST = 5;
constexpr u32 VERTEX_FIT = 640;
constexpr u32 ROAD = 500;
constexpr u32 ROAD_HIT_TEST = 6;
constexpr u32 THESIS_VERTEX_FIT = 280;
constexpr u32 RAW_HIT_DIVISOR = 2;
constexpr u32 RAW_HIT_SURCHARGE = 2;
constexpr u32 SPARSE_HITS = 24;
constexpr float UNMATCHED_CHI2 = 1000.0f;

enum class Method : u32 {
    None = 0,
    Pointing = 1,
    Thesis = 2,
};

enum class Reason : u32 {
    None = 0,
    Damaged = 1,
    TooManyHits = 2,
    TooManyTriplets = 3,
    TooManyTracks = 4,
    TooManyCandidates = 5,
    Vertex = 6,
    Prescale = 7,
};

struct Limits {
    u32 hits_per_layer;
    u32 combinations;
    u32 triplets;
    u32 tracks;
    u32 candidates;
};

template <u32 FIRST_BIN, u32 WIDTH>
struct CountPlot {};
using HitsLayer0Plot = CountPlot<1, 1>;
using HitsLayer1Plot = CountPlot<67, 1>;
using HitsLayer2Plot = CountPlot<133, 2>;
using HitsLayer3Plot = CountPlot<199, 2>;
using SeedsPlot = CountPlot<265, 2>;
using TracksPlot = CountPlot<331, 1>;
