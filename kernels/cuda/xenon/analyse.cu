// The xenon monitor on a GPU. src/xenon/analyse.rs states the same steps in plain loops.
//
//   samples -> describe_pods -> add_up -> find_pulses -> measure_pulses -> locate_pulses -> pulses
//   a warp for each:  POD         POD        island          pulse              S2
//
// Samples and sums never leave the GPU. The sums are of integers, so atomics add them up to the same bits every time.
#include "finder.cuh"
#include "locate.cuh"
#include "measure.cuh"

#define KERNEL(warps) extern "C" __global__ void __launch_bounds__(warps * LANES, 4)

KERNEL(WARPS_A_BLOCK) describe_pods(const Memory memory, const Rules rules, const Search) {
    for (u32 own = first_item(); own < memory.trace_count; own += item_step()) {
        const Figures figures = describe(memory, rules, memory.traces[own]);
        if (lane() == 0) memory.figures[own] = figures;
    }
}

KERNEL(WARPS_A_BLOCK) add_up(const Memory memory, const Rules, const Search) {
    for (u32 own = first_item(); own < memory.trace_count; own += item_step()) {
        const u32 island =
            partition_point(0, memory.island_count, [&](u32 place) { return memory.islands[place].traces[1] <= own; });
        // Low-gain traces belong to none.
        if (island < memory.island_count && memory.islands[island].traces[0] <= own) {
            add_trace(memory, memory.islands[island], own);
        }
    }
}

KERNEL(WARPS_A_BLOCK) find_pulses(const Memory memory, const Rules rules, const Search) {
    for (u32 island = first_item(); island < memory.island_count; island += item_step()) {
        find_in_island(memory, rules.finder, island);
    }
}

KERNEL(WARPS_A_BLOCK) measure_pulses(const Memory memory, const Rules rules, const Search) {
    __shared__ Counted counted[WARPS_A_BLOCK];
    for (u32 pulse = first_item(); pulse < memory.pulse_count; pulse += item_step()) {
        measure_pulse(memory, rules, memory.spans[pulse], counted[threadIdx.x / LANES], memory.pulses[pulse]);
    }
}

// Each barrier parts the lanes' writing of a list from their reading of it, or that from the next writing.
KERNEL(1) locate_pulses(const Memory memory, const Rules rules, const Search search) {
    __shared__ u64 areas[MAX_TOP_CHANNELS];
    __shared__ Light light;
    for (u32 place = first_item(); place < memory.pulse_count; place += item_step()) {
        Pulse& pulse = memory.pulses[place];
        if (pulse.kind != S2 || pulse.area_phe < rules.min_position_phe) continue;
        for (u32 sensor = lane(); sensor < memory.sensor_count; sensor += LANES) areas[sensor] = 0;
        __syncwarp();
        const Span span = memory.spans[place];
        for_each_share(memory, memory.islands[span.island], span.range, [&](u32 own, i64 area) {
            const u32 sensor = memory.inputs[memory.traces[own].input].sensor;
            if (sensor != NONE) atomicAdd(&areas[sensor], u64(area));
        });
        __syncwarp();
        for (u32 sensor = lane(); sensor < memory.sensor_count; sensor += LANES) {
            light.signals[sensor] = greater(rules.phe(i64(areas[sensor])), 0);
        }
        __syncwarp();
        const Position position = locate(memory.sensors, memory.sensor_count, search, light);
        if (lane() == 0) pulse.position = position;
    }
}

KERNEL(1)
locate_patterns(const float* __restrict__ patterns, u32 count, const Sensor* __restrict__ sensors, u32 sensor_count,
                const Search search, Position* positions) {
    __shared__ Light light;
    for (u32 place = first_item(); place < count; place += item_step()) {
        for (u32 sensor = lane(); sensor < sensor_count; sensor += LANES) {
            light.signals[sensor] = greater(patterns[u64(place) * sensor_count + sensor], 0);
        }
        __syncwarp();
        const Position position = locate(sensors, sensor_count, search, light);
        if (lane() == 0) positions[place] = position;
        __syncwarp();
    }
}
