// Cuts an island's sum into pulses, as src/xenon/finder.rs does and explains.
#pragma once

#include "reduce.cuh"

struct Valley {
    int depth;
    u32 end, start;
};

constexpr int NO_DEPTH = 0x7fffffff;

struct Finder {
    u32 ticks = 0, start = 0, end = 0;
    int peak = 0;
    Valley valley = {NO_DEPTH, 0, 0}, foot = {NO_DEPTH, 0, 0};

    // Returns the pulse that this tick shows to be over. It is empty if there is none.
    DEVICE Range step(const FinderRules& rules, u32 place, u32 over, int height) {
        height = max(height, 0);
        const u32 first = place * TICK + __ffs(over) - 1, new_end = place * TICK + 32 - __clz(over);
        const u32 silence = first - end, new_start = max(first - min(first, rules.lead), end);
        const Valley gap = {-int(silence), min(end + rules.trail, new_start), new_start};

        Range ended = {0, 0};
        if (ticks == 0 || silence > (ticks < WIDE_TICKS ? rules.gap : rules.wide_gap)) {
            const bool was_open = ticks > 0;
            const Range before = cut(gap);
            if (was_open) ended = before;
        } else {
            const int lower_peak = min(peak, height);
            if (place * TICK >= end + TICK && gap.depth < valley.depth) valley = gap;
            const i64 floor = max(valley.depth, 0);
            const bool is_deep = lower_peak >= rules.split_height && floor * rules.valley_ratio < lower_peak;
            const bool has_died = peak >= rules.tail_height && floor * rules.tail_ratio < peak;
            if (is_deep || has_died) ended = cut(valley);
            else if (height >= rules.split_height && i64(foot.depth) * rules.valley_ratio < height) ended = cut(foot);
        }
        if (height < peak && ticks >= PLATEAU_TICKS) foot = {peak, new_end, new_end};
        if (height >= peak) {
            peak = height;
            valley = {NO_DEPTH, 0, 0};
        } else if (height < valley.depth) {
            const u32 middle = max(min(new_end, place * TICK + TICK / 2), first);
            valley = {height, middle, middle};
        }
        ticks += 1;
        end = new_end;
        return ended;
    }

    DEVICE Range finish(const FinderRules& rules, u32 samples) const {
        return ticks > 0 ? Range{start, min(samples, end + rules.trail)} : Range{0, 0};
    }

    DEVICE Range cut(Valley at) {
        const Range ended = {start, at.end};
        ticks = 0;
        peak = 0;
        foot = {NO_DEPTH, 0, 0};
        start = at.start;
        return ended;
    }
};

// The lanes read a tick each, and then all follow the finder through those that are over the threshold.
DEVICE void find_in_island(const Memory& memory, const FinderRules& rules, u32 number) {
    const Island island = memory.islands[number];
    const u32 ticks = (island.end - island.start + TICK - 1) / TICK;
    Range* found = memory.found + island.first_tick;
    Finder finder;
    u32 count = 0;
    const auto note = [&](Range pulse) {
        if (pulse.start < pulse.end && lane() == 0) found[count] = pulse;
        count += pulse.start < pulse.end;
    };
    for (u32 first = 0; first < ticks; first += LANES) {
        u32 over = 0;
        int height = 0;
        if (first + lane() < ticks) {
            const SummedTick& tick = memory.ticks[island.first_tick + first + lane()];
            const int threshold = memory.thresholds[min(tick.cover, MAX_COVER)];
            for (u32 at = 0; at < TICK; ++at) {
                over |= u32(tick.sum[at] > threshold) << at;
                height += tick.sum[at] >> 4;
            }
        }
        for (u32 waiting = lanes_where(over != 0); waiting != 0; waiting &= waiting - 1) {
            const u32 source = __ffs(waiting) - 1, its_over = from_lane(over, source);
            note(finder.step(rules, first + source, its_over, from_lane(height, source)));
        }
    }
    note(finder.finish(rules, island.end - island.start));

    u32 first = 0;
    if (lane() == 0) {
        first = atomicAdd(&memory.places[0].first, count);
        memory.places[1 + number] = {first, count};
    }
    first = from_lane(first, 0);
    // The other lanes now read what the first has found.
    __syncwarp();
    for (u32 at = lane(); at < count; at += LANES) memory.spans[first + at] = {number, found[at]};
}

static_assert(TICK == 1 << 4);
