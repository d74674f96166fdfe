// Contracting grids, with two nodes to a lane. Each node sums its channels in the order of src/xenon/reference.rs.
#pragma once

#include "reduce.cuh"

// The sensors within reach.
struct Nearby {
    const Sensor* sensors;
    const Light* light;
    u32 count;

    DEVICE Sums sums_at(float x, float y, bool for_chi2) const {
        Sums sums = {0, 0};
        for (u32 place = 0; place < count; ++place) {
            const Seen seen = light[place].seen;
            const float log = log_light({}, sensors[seen.sensor], x, y), signal = seen.signal;
            sums = for_chi2 ? with_chi2({}, sums, log, signal) : with_poisson({}, sums, log, signal);
        }
        return sums;
    }
};

// Every lane gets the answer. `light` has a signal for each sensor, of which none is negative, and is used up.
DEVICE Position locate(const Sensor* sensors, u32 sensor_count, const Search& search, Light* light) {
    float strongest = 0, moments[3] = {0, 0, 0};
    for (u32 sensor = lane(); sensor < sensor_count; sensor += LANES) strongest = greater(light[sensor].seen.signal, strongest);
    strongest = warp_greatest(strongest);
    for (u32 sensor = 0; sensor < sensor_count; ++sensor) {
        if (!is_bright({}, light[sensor].seen.signal, strongest)) continue;
        const float before[3] = {moments[0], moments[1], moments[2]};
        weigh_in({}, before, sensors[sensor].x, sensors[sensor].y, light[sensor].seen.signal, moments);
    }
    float x = moments[0] / moments[2], y = moments[1] / moments[2], total = 0;

    // Those within reach move to the front.
    List<Light> near = {light, 0};
    for (u32 first = 0; first < sensor_count; first += LANES) {
        const u32 sensor = first + lane();
        const Light own = light[min(sensor, sensor_count - 1)];
        __syncwarp();
        near.push(sensor < sensor_count && distance_squared({}, sensors[sensor], x, y) < search.reach_squared, own);
    }
    // Every lane reads the whole list.
    __syncwarp();
    for (u32 place = 0; place < near.count; ++place) total += light[place].seen.signal;
    if (total == 0) return Position::none();

    const Nearby nearby = {sensors, light, near.count};
    float spacing = search.spacing_mm;
    for (u32 round = 0; round < search.rounds; ++round) {
        float least = NO_COST;
        u32 best = NONE;
        for (u32 place = lane(); place < NODES; place += LANES) {
            const float at_x = node({}, x, spacing, float(place % SIDE)), at_y = node({}, y, spacing, float(place / SIDE));
            const Sums sums = nearby.sums_at(at_x, at_y, search.method == CHI2);
            const float unbounded = search.method == CHI2 ? chi2({}, sums, total) : poisson({}, sums, total);
            const float cost = cost_within({}, search.bounds, at_x, at_y, unbounded);
            if (cost < least) {
                least = cost;
                best = place;
            }
        }
        const float least_of_all = warp_least(least);
        best = warp_least(least == least_of_all ? best : NONE);
        if (best != NONE) {
            x = node({}, x, spacing, float(best % SIDE));
            y = node({}, y, spacing, float(best / SIDE));
        }
        spacing /= search.shrink;
    }
    float stats[2];
    quality({}, nearby.sums_at(x, y, true), total, float(near.count), search.brightest, stats);
    return {x, y, stats[0], stats[1]};
}
