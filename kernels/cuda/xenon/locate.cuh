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

DEVICE Sums fit(const Nearby& nearby, const Search& search, float total, float& x, float& y) {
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
    return nearby.sums_at(x, y, true);
}

// Moves those of the first `count` that are wanted to the front, and returns how many they are.
template <class Test>
DEVICE u32 retain(Light* light, u32 count, Test is_wanted) {
    List<Light> kept = {light, 0};
    for (u32 first = 0; first < count; first += LANES) {
        const Light own = light[min(first + lane(), count - 1)];
        // All have read what they are about to overwrite, and in the end all read what the others have written.
        __syncwarp();
        kept.push(first + lane() < count && is_wanted(own.seen), own);
    }
    __syncwarp();
    return kept.count;
}

// Every lane gets the answer. `light` has a signal for each sensor, and is used up.
DEVICE Position locate(const Sensor* sensors, u32 sensor_count, const Search& search, Light* light) {
    float strongest = 0, moments[3] = {0, 0, 0};
    for (u32 sensor = lane(); sensor < sensor_count; sensor += LANES) strongest = greater(fabsf(light[sensor].seen.signal), strongest);
    strongest = warp_greatest(strongest);
    for (u32 sensor = 0; sensor < sensor_count; ++sensor) {
        const float signal = fabsf(light[sensor].seen.signal), before[3] = {moments[0], moments[1], moments[2]};
        if (is_bright({}, signal, strongest)) weigh_in({}, before, sensors[sensor].x, sensors[sensor].y, signal, moments);
    }
    const float start_x = moments[0] / moments[2], start_y = moments[1] / moments[2];
    const u32 within_reach = retain(light, sensor_count, [&](Seen seen) {
        return distance_squared({}, sensors[seen.sensor], start_x, start_y) < search.reach_squared;
    });
    u32 count = retain(light, within_reach, [](Seen seen) { return __float_as_int(seen.signal) >= 0; });

    // The second time, without the channels that the first has shown to be off.
    Position position = Position::none();
#pragma unroll 1
    for (bool is_first = true;; is_first = false) {
        float x = start_x, y = start_y, total = 0, figures[2];
        for (u32 place = 0; place < count; ++place) total += light[place].seen.signal;
        if (total == 0 || count < min(within_reach, MIN_CHANNELS_LEFT)) return position;
        const Sums sums = fit({sensors, light, count}, search, total, x, y);
        quality({}, sums, total, float(count), search.brightest, figures);
        const u32 kept = retain(light, count, [&](Seen seen) {
            return !is_off({}, sums, total, log_light({}, sensors[seen.sensor], x, y), seen.signal);
        });
        position = {x, y, figures[0], figures[1]};
        if (kept == count || (count - kept) * MAX_OFF_ONE_IN > count || !is_first) return position;
        count = kept;
    }
}
