// A POD's own figures, and its part in the sums. src/xenon/analyse.rs has the same steps.
#pragma once

#include "reduce.cuh"

DEVICE PodStats describe(const Memory& memory, const Rules& rules, const Trace& trace) {
    const Input input = memory.inputs[trace.input];
    const u32 length = trace.end - trace.start, quiet = min(length, rules.baseline_samples);
    u64 total = 0;
    u32 lowest = NONE, saturated = 0, quiet_total = 0, quiet_lowest = NONE, quiet_highest = 0;
    for (u32 at = lane(); at < length; at += LANES) {
        const u32 count = memory.samples[trace.offset + at];
        total += count;
        lowest = min(lowest, count);
        saturated += count <= rules.saturation_counts;
        if (at < quiet) {
            quiet_total += count;
            quiet_lowest = min(quiet_lowest, count);
            quiet_highest = max(quiet_highest, count);
        }
    }
    const int zero = int((u64(warp_sum(quiet_total)) * input.factor + quiet / 2) / quiet);
    const u32 highest = warp_greatest(quiet_highest), swing = highest - warp_least(quiet_lowest);
    return {input.area(zero, length, warp_sum(total)), zero, input.normalise(zero, warp_least(lowest)), warp_sum(saturated), swing};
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
        take(Range{from, until}, memory.samples + piece.offset + (from - piece.start), memory.inputs[piece.input],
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

// Shares out among the lanes the traces that reach into a pulse, and calls `take(trace, area)` for each.
template <class Take>
DEVICE void for_each_share(const Memory& memory, const Island& island, Range pulse, Take take) {
    const u32 from = island.start + pulse.start, end = island.start + pulse.end;
    const u32 first = first_reaching(memory, island, from);
    for (u32 own = first + lane(); own < island.traces[1] && memory.traces[own].start < end; own += LANES) {
        if (memory.traces[own].end <= from) continue;
        i64 area = 0;
        for_each_piece(memory, island, own, from, end, [&](Range times, const u16* samples, Input input, int zero) {
            u64 total = 0;
            for (u32 at = 0; at < times.end - times.start; ++at) total += samples[at];
            area += input.area(zero, times.end - times.start, total);
        });
        take(own, area);
    }
}
