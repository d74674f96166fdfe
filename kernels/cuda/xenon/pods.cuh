// A POD's own figures, and its part in the sums. src/xenon/analyse.rs has the same steps.
#pragma once

#include "reduce.cuh"

// One that is saturated has no swing.
struct Block {
    u32 sum, swing;
};

struct Dark {
    u32 total, samples;
};

// As src/xenon/baseline.rs, with a lane for each block. It has no samples if all blocks are saturated.
DEVICE Dark dark_samples(const Rules& rules, const u16* samples, u32 length, u32 window) {
    const u32 leading = window / BASELINE_BLOCK;
    const u32 all = leading + min(max(leading, MIN_END_BLOCKS), length / BASELINE_BLOCK - leading);
    const auto block_at = [&](u32 block) {
        const u16* own = samples + (block < leading ? block * BASELINE_BLOCK : length - (block - leading + 1) * BASELINE_BLOCK);
        u32 sum = 0, lowest = NONE, highest = 0;
        for (u32 at = 0; at < BASELINE_BLOCK; ++at) sum += own[at], lowest = min(lowest, u32(own[at])), highest = max(highest, u32(own[at]));
        return rules.is_saturated(lowest) ? Block{0, NONE} : Block{sum, highest - lowest};
    };
    u32 least_swing = NONE;
    for (u32 block = lane(); block < all; block += LANES) least_swing = min(least_swing, block_at(block).swing);
    const u32 tolerance = BASELINE_BLOCK * (1 + warp_least(least_swing));
    const auto dark_among = [&](u32 count) {
        u32 highest = 0, total = 0, dark = 0;
        for (u32 block = lane(); block < count; block += LANES) highest = max(highest, block_at(block).sum);
        highest = warp_greatest(highest);
        for (u32 block = lane(); block < count; block += LANES) {
            const Block own = block_at(block);
            if (own.swing != NONE && own.sum + tolerance >= highest) total += own.sum, dark += BASELINE_BLOCK;
        }
        return Dark{warp_sum(total), warp_sum(dark)};
    };
    const Dark at_start = dark_among(leading);
    return 2 * at_start.samples > max(leading, 2u) * BASELINE_BLOCK ? at_start : dark_among(all);
}

DEVICE PodStats describe(const Memory& memory, const Rules& rules, const Trace& trace) {
    const Input input = memory.inputs[trace.input];
    const u16* samples = memory.samples_at(trace.offset);
    const u32 length = trace.end - trace.start, window = min(length, rules.baseline_samples);
    u64 total = 0;
    u32 lowest = NONE, highest = 0, saturated = 0, first_total = 0, first_lowest = NONE, first_highest = 0;
    for (u32 at = lane(); at < length; at += LANES) {
        const u32 count = samples[at];
        total += count;
        lowest = min(lowest, count);
        highest = max(highest, count);
        saturated += rules.is_saturated(count);
        if (at < window) {
            first_total += count;
            first_lowest = min(first_lowest, count);
            first_highest = max(first_highest, count);
        }
    }
    first_lowest = warp_least(first_lowest);
    const u32 swing = warp_greatest(first_highest) - first_lowest;
    Dark dark = {warp_sum(first_total), window};
    if (int(swing) * input.factor >> input.shift > rules.max_dark_swing || rules.is_saturated(first_lowest)) {
        const Dark found = dark_samples(rules, samples, length, window);
        if (found.samples > 0) dark = found;
    }
    const int zero = int((u64(dark.total) * input.factor + dark.samples / 2) / dark.samples);
    const int height = input.normalise(zero, warp_least(lowest)), depth = -input.normalise(zero, warp_greatest(highest));
    const bool is_inverted = depth / 2 > height && depth > rules.max_dark_swing;
    return {input.area(zero, length, warp_sum(total)), zero, height, warp_sum(saturated), u16(swing), is_inverted};
}

// Calls `take(times, samples, input, zero)` with what counts for a trace from `from` until `end`. If the trace is
// saturated, low gain stands in wherever there is any.
template <class Take>
DEVICE void for_each_piece(const Memory& memory, const Island& island, u32 own, u32 from, u32 end, Take take) {
    const Trace trace = memory.traces[own];
    const u32 partner = memory.inputs[trace.input].partner, last_low = island.low_traces[1];
    from = max(from, trace.start);
    end = min(end, trace.end);
    u32 low = last_low;
    if (memory.stats[own].saturated_samples > 0 && partner != NONE) {
        low = partition_point(island.low_traces[0], last_low, [&](u32 place) {
            const Trace& other = memory.traces[place];
            return other.input < partner || (other.input == partner && other.end <= from);
        });
    }
    while (from < end) {
        u32 source = own, until = end;
        if (low < last_low && memory.traces[low].input == partner) {
            const Trace next = memory.traces[low];
            until = min(end, next.start <= from ? next.end : next.start);
            if (next.start <= from) source = low++;
        }
        const Trace piece = memory.traces[source];
        take(Range{from, until}, memory.samples_at(piece.offset) + (from - piece.start), memory.inputs[piece.input],
             memory.stats[source].zero);
        from = until;
    }
}

// The first of an island's traces that may reach as far as this time.
DEVICE u32 first_reaching(const Memory& memory, const Island& island, u32 time) {
    return partition_point(island.traces[0], island.traces[1], [&](u32 place) {
        return memory.traces[place].start + island.longest <= time;
    });
}

// Writes those of an island's ticks that are among these. Each lane keeps its samples' sums in registers.
DEVICE void add_ticks(const Memory& memory, const Island& island, u32 first_tick, u32 end_tick) {
    constexpr u32 ROUNDS = TICKS_PER_WARP * TICK / LANES;
    first_tick = max(first_tick, island.first_tick);
    const u32 from = island.start + (first_tick - island.first_tick) * TICK;
    const u32 ticks = min(end_tick - first_tick, (island.end - from + TICK - 1) / TICK), end = from + ticks * TICK;
    int sums[ROUNDS] = {};
    u32 cover = 0;
    for (u32 first = first_reaching(memory, island, from); first < island.traces[1]; first += LANES) {
        if (memory.traces[first].start >= end) break;
        const Trace candidate = memory.traces[min(first + lane(), island.traces[1] - 1)];
        u32 waiting = lanes_where(first + lane() < island.traces[1] && candidate.start < end && candidate.end > from);
        for (; waiting != 0; waiting &= waiting - 1) {
            const u32 own = first + __ffs(waiting) - 1, tick_start = from + lane() * TICK;
            cover += memory.traces[own].start < tick_start + TICK && memory.traces[own].end > tick_start;
            for_each_piece(memory, island, own, from, end, [&](Range times, const u16* samples, Input input, int zero) {
#pragma unroll
                for (u32 round = 0; round < ROUNDS; ++round) {
                    const u32 at = from + round * LANES + lane() - times.start;
                    if (at < times.end - times.start) sums[round] += input.normalise(zero, samples[at]);
                }
            });
        }
    }
    SummedTick* own = memory.ticks + first_tick;
    if (lane() < ticks) own[lane()].cover = cover;
#pragma unroll
    for (u32 round = 0; round < ROUNDS; ++round) {
        const u32 at = round * LANES + lane();
        if (at < ticks * TICK) own[at / TICK].sum[at % TICK] = sums[round];
    }
}

// Shares out among the lanes the traces that reach into a pulse, and calls `take(trace, area, is_clipped)` for each.
template <class Take>
DEVICE void for_each_share(const Memory& memory, const Rules& rules, const Island& island, Range pulse, Take take) {
    const u32 from = island.start + pulse.start, end = island.start + pulse.end;
    const u32 first = first_reaching(memory, island, from);
    for (u32 own = first + lane(); own < island.traces[1] && memory.traces[own].start < end; own += LANES) {
        if (memory.traces[own].end <= from) continue;
        i64 area = 0;
        bool is_clipped = false;
        for_each_piece(memory, island, own, from, end, [&](Range times, const u16* samples, Input input, int zero) {
            u64 total = 0;
            u32 lowest = NONE;
            for (u32 at = 0; at < times.end - times.start; ++at) total += samples[at], lowest = min(lowest, u32(samples[at]));
            is_clipped |= rules.is_saturated(lowest);
            area += input.area(zero, times.end - times.start, total);
        });
        take(own, area, is_clipped);
    }
}
