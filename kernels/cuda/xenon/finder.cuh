// Cuts an island's sum into pulses, as src/xenon/finder.rs and split.rs do and explain.
#pragma once

#include "reduce.cuh"

struct Valley {
    int depth;
    u32 end, start;
};

constexpr int NO_DEPTH = 0x7fffffff;

struct Burst {
    bool has_gap;
    Valley gap;
    u32 prompt_end;
    i64 prompt, light;
};

struct Finder {
    u32 ticks = 0, start = 0, end = 0;
    int peak = 0;
    Valley valley = {NO_DEPTH, 0, 0}, foot = {NO_DEPTH, 0, 0};
    Burst burst = {};

    // Gives the pulses that this tick shows to be over. Those that it does not set stay empty.
    DEVICE void step(const FinderRules& rules, u32 place, u32 over, int height, Range& before_flash, Range& ended) {
        height = max(height, 0);
        const u32 first = place * TICK + __ffs(over) - 1, new_end = place * TICK + 32 - __clz(over);
        const u32 silence = first - end, new_start = max(first - min(first, rules.lead), end);
        const Valley gap = {-int(silence), min(end + rules.trail, new_start), new_start};

        const bool was_open = ticks > 0, is_pause = silence >= rules.flash_gap;
        const u32 max_gap = ticks < rules.wide_ticks ? rules.gap : rules.wide_gap;
        if (!was_open || (is_pause && cut_before_flash(rules, before_flash)) || silence > max_gap) {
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
        if (ticks == 0 || is_pause) burst = {ticks > 0, gap, first + rules.prompt, 0, 0};
        burst.light += height;
        burst.prompt += place * TICK < burst.prompt_end ? height : 0;
        if (height < peak && ticks >= rules.plateau_ticks) foot = {peak, new_end, new_end};
        if (height >= peak) {
            peak = height;
            valley = {NO_DEPTH, 0, 0};
        } else if (height < valley.depth) {
            const u32 middle = max(min(new_end, place * TICK + TICK / 2), first);
            valley = {height, middle, middle};
        }
        ticks += 1;
        end = new_end;
    }

    DEVICE void finish(const FinderRules& rules, u32 samples, Range& before_flash, Range& ended) {
        if (ticks == 0) return;
        cut_before_flash(rules, before_flash);
        ended = {start, min(samples, end + rules.trail)};
    }

    DEVICE bool cut_before_flash(const FinderRules& rules, Range& ended) {
        const bool is_flash = burst.light >= rules.flash_height && 10 * burst.prompt >= PROMPT_TENTHS * burst.light;
        if (is_flash && burst.has_gap) ended = cut(burst.gap);
        return is_flash;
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

struct Moments {
    i64 light, places, squares;

    DEVICE Moments with(i64 place, i64 more) const { return {light + more, places + more * place, squares + more * place * place}; }
    DEVICE Moments without(const Moments& part) const { return {light - part.light, places - part.places, squares - part.squares}; }
    DEVICE void write(float (&out)[3]) const { out[0] = float(light), out[1] = float(places), out[2] = float(squares); }
};

// Where the pulse's second part begins, or 0. Few pulses get as far as the walk, which all lanes make alike.
DEVICE u32 natural_break(const Memory& memory, const SplitRules& rules, const Island& island, Range pulse) {
    const u32 samples = pulse.end - pulse.start;
    if (samples > rules.max_samples) return 0;
    const auto light_at = [&](u32 place) {
        const int sample = memory.sum(island, pulse.start + place);
        return sample > rules.threshold ? sample : 0;
    };
    Moments all = {}, so_far = {}, best = {};
    for (u32 place = lane(); place < samples; place += LANES) all = all.with(place, light_at(place));
    all = {warp_sum(all.light), warp_sum(all.places), warp_sum(all.squares)};
    float early[3], late[3], greatest = 0;
    all.write(early);
    if (early[0] < rules.cuts.min_flash || variance({}, early) < rules.cuts.max_flash_variance) return 0;
    u32 after_last = 0, cut = 0;
#pragma unroll 1
    for (u32 place = 0; place < samples; ++place) {
        if (light_at(place) <= 0) continue;
        so_far.write(early), all.without(so_far).write(late);
        const float between = variance_between({}, early, late);
        if (between > greatest) greatest = between, best = so_far, cut = (after_last + place) / 2;
        so_far = so_far.with(place, light_at(place)), after_last = place + 1;
    }
    best.write(early), all.without(best).write(late);
    return is_break({}, rules.cuts, early, late) ? cut : 0;
}

// The lanes read a tick each, and then all follow the finder through those that are over the threshold.
DEVICE void find_in_island(const Memory& memory, const Rules& rules, u32 number) {
    const Island island = memory.islands[number];
    const u32 ticks = (island.end - island.start + TICK - 1) / TICK;
    Range* found = memory.found + 2 * island.first_tick;
    Finder finder;
    u32 count = 0;
    const auto add = [&](Range pulse) {
        if (pulse.start < pulse.end && lane() == 0) found[count] = pulse;
        count += pulse.start < pulse.end;
    };
    Range ended[2] = {};
    const auto add_ended = [&] {
#pragma unroll
        for (Range& pulse : ended) {
            if (pulse.start < pulse.end) {
                const u32 cut = pulse.start + natural_break(memory, rules.split, island, pulse);
                add({pulse.start, cut}), add({cut, pulse.end});
            }
            pulse = {};
        }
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
            finder.step(rules.finder, first + source, its_over, from_lane(height, source), ended[0], ended[1]);
            add_ended();
        }
    }
    finder.finish(rules.finder, island.end - island.start, ended[0], ended[1]);
    add_ended();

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
