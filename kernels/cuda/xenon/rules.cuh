// What the host and the kernels share. Each struct has its namesake in src/xenon, which says what the fields mean.
#pragma once

#include "../compute/warp.cuh"
#include "formulas.cuh"

using u16 = unsigned short;
using i64 = long long;

struct Input {
    int factor;
    u32 shift, array, partner, sensor;

    DEVICE int normalise(int zero, u32 count) const { return (zero + (1 << shift >> 1) - factor * int(count)) >> shift; }

    DEVICE i64 area(int zero, u32 samples, u64 counts) const {
        return (i64(zero) * samples - factor * i64(counts)) >> shift;
    }
};

struct FinderRules {
    u32 lead, trail, gap, wide_gap, wide_ticks, plateau_ticks, flash_gap, prompt;
    int flash_height, valley_ratio, tail_ratio, split_height, tail_height;
};

struct SplitRules {
    u32 max_samples;
    int threshold;
    BreakCuts cuts;
};

struct Rules {
    u32 baseline_samples, saturated[2];
    int max_dark_swing, channel_area;
    float phe_per_unit, min_position_phe, sample_ns;
    u32 fixed_samples[FIXED_COUNT];
    SplitRules split;
    FinderRules finder;
    KindCuts cuts;

    DEVICE bool is_saturated(u32 count) const { return saturated[0] <= count && count <= saturated[1]; }
    DEVICE float phe(i64 units) const { return float(units) * phe_per_unit; }
};

struct Search {
    u32 method, rounds;
    float spacing_mm, shrink, reach_squared, brightest;
    Bounds bounds;
};

struct Trace {
    u32 input, start, end, offset;
};

struct Island {
    u32 detector, start, end, first_tick, longest, traces[2], low_traces[2];
};

struct PodStats {
    i64 area;
    int zero, height;
    u32 saturated_samples;
    u16 swing, is_inverted;
};

struct Position {
    float x_mm, y_mm, energy, chi2;

    DEVICE static Position none() {
        const float nan = __uint_as_float(NAN_BITS);
        return {nan, nan, nan, nan};
    }
};

struct Pulse {
    u32 start, samples;
    u16 kind, detector, channels, saturated_channels;
    float area_phe, positive_phe, negative_phe, height_phe, peak_ns, rms_phe;
    float fraction_ns[FRACTION_COUNT], fixed_phe[FIXED_COUNT], asymmetry;
    Position position;
};

struct SummedTick {
    int sum[TICK];
    u32 cover;
};

// In samples from the island's start.
struct Range {
    u32 start, end;
};

struct Place {
    u32 first, count;
};

struct Span {
    u32 island;
    Range range;
};

// A sensor's part of a pulse: first its area, and then its signal, with the sensor's number. The area is doubled, and
// odd if saturation has cut it short. The signal then has its sign turned.
struct Seen {
    float signal;
    u32 sensor;
};
union Light {
    u64 area;
    Seen seen;
};

struct Counts {
    u32 traces, islands, ticks, pulses, sensors;
};

struct Memory {
    const Input* inputs;
    const int* thresholds;
    const Sensor* sensors;
    const u16 *samples, *copied;
    const Trace* traces;
    const Island* islands;
    PodStats* stats;
    SummedTick* ticks;
    Range* found;
    Place* places;
    Span* spans;
    Pulse* pulses;
    Light* lights;
    const float* patterns;
    Position* positions;

    DEVICE const u16* samples_at(u32 offset) const { return offset < COPIED ? samples + offset : copied + (offset - COPIED); }

    // `time` counts from the island's start.
    DEVICE int sum(const Island& island, u32 time) const { return ticks[island.first_tick + time / TICK].sum[time % TICK]; }
};

static_assert(sizeof(Input) == INPUT_BYTES && sizeof(Rules) == RULES_BYTES && sizeof(Search) == SEARCH_BYTES);
static_assert(sizeof(Trace) == TRACE_BYTES && sizeof(Island) == ISLAND_BYTES && sizeof(PodStats) == POD_STATS_BYTES);
static_assert(sizeof(Pulse) == PULSE_BYTES && sizeof(Counts) == COUNTS_BYTES && sizeof(Memory) == MEMORY_BYTES);
