// The xenon monitor on a GPU. src/xenon/analyse.rs states the same steps in plain loops.
//
//   samples -> describe_pods -> add_up -> find_pulses -> measure_pulses -> locate_pulses -> pulses
//   a warp for each:  POD       8 ticks      island          pulse              S2
//
// Samples and sums never leave the GPU. The sums are of integers, so their order does not matter.
#include "finder.cuh"
#include "locate.cuh"
#include "measure.cuh"

#define KERNEL(name)                                                      \
    extern "C" __global__ void __launch_bounds__(WARPS_PER_BLOCK * LANES, 4) \
        name(const Memory memory, const Counts counts, const Rules rules, const Search search)

KERNEL(describe_pods) {
    for (u32 own = first_item(); own < counts.traces; own += item_step()) {
        const PodStats stats = describe(memory, rules, memory.traces[own]);
        if (lane() == 0) memory.stats[own] = stats;
    }
}

KERNEL(add_up) {
    for (u32 first = first_item() * TICKS_PER_WARP; first < counts.ticks; first += item_step() * TICKS_PER_WARP) {
        const u32 end = min(first + TICKS_PER_WARP, counts.ticks);
        u32 island = partition_point(1, counts.islands, [&](u32 place) { return memory.islands[place].first_tick <= first; }) - 1;
        for (; island < counts.islands && memory.islands[island].first_tick < end; ++island) {
            add_ticks(memory, memory.islands[island], first, end);
        }
    }
}

KERNEL(find_pulses) {
    for (u32 island = first_item(); island < counts.islands; island += item_step()) {
        find_in_island(memory, rules, island);
    }
}

KERNEL(measure_pulses) {
    __shared__ Counted counted[WARPS_PER_BLOCK];
    for (u32 pulse = first_item(); pulse < counts.pulses; pulse += item_step()) {
        measure_pulse(memory, rules, memory.spans[pulse], counted[threadIdx.x / LANES], memory.pulses[pulse]);
    }
}

// A warp's light pattern is in global memory, and so in the cache: shared memory for the largest array would leave
// room for few warps. Each barrier parts the lanes' writing of it from their reading, or that from the next writing.
KERNEL(locate_pulses) {
    Light* light = memory.lights + first_item() * counts.sensors;
    for (u32 place = first_item(); place < counts.pulses; place += item_step()) {
        Pulse& pulse = memory.pulses[place];
        if ((pulse.kind != S2 && pulse.kind != SINGLE_ELECTRON) || pulse.area_phe < rules.min_position_phe) continue;
        for (u32 sensor = lane(); sensor < counts.sensors; sensor += LANES) light[sensor].area = 0;
        __syncwarp();
        const Span span = memory.spans[place];
        for_each_share(memory, rules, memory.islands[span.island], span.range, [&](u32 own, i64 area, bool is_clipped) {
            const u32 sensor = memory.inputs[memory.traces[own].input].sensor;
            if (sensor == NONE) return;
            atomicAdd(&light[sensor].area, 2 * u64(area));
            if (is_clipped) atomicOr(&light[sensor].area, 1ull);
        });
        __syncwarp();
        for (u32 sensor = lane(); sensor < counts.sensors; sensor += LANES) {
            const float signal = rules.phe(max(i64(light[sensor].area) >> 1, 0ll));
            light[sensor].seen = {__uint_as_float(__float_as_uint(signal) | u32(light[sensor].area) << 31), sensor};
        }
        __syncwarp();
        const Position position = locate(memory.sensors, counts.sensors, search, light);
        if (lane() == 0) pulse.position = position;
        __syncwarp();
    }
}

KERNEL(locate_patterns) {
    Light* light = memory.lights + first_item() * counts.sensors;
    for (u32 place = first_item(); place < counts.pulses; place += item_step()) {
        for (u32 sensor = lane(); sensor < counts.sensors; sensor += LANES) {
            light[sensor].seen = {memory.patterns[u64(place) * counts.sensors + sensor], sensor};
        }
        __syncwarp();
        const Position position = locate(memory.sensors, counts.sensors, search, light);
        if (lane() == 0) memory.positions[place] = position;
        __syncwarp();
    }
}
