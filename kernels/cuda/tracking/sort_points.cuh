// Checks an event's points, and sorts those of each station into as many bins as it has hits.
#pragma once

#include "block.cuh"
#include "formulas.cuh"

// As `Rules` in src/tracking/cuda/points.rs.
struct Rules {
    u32 layers, layers_per_station, is_in_beam, partners, thirds, candidates, max_misses;
    float station_depth_mm, max_seed_cost, max_hit_cost, gap_factor;
    CloneRules clones;
    Constants k;

    DEVICE u32 stations() const { return (layers + layers_per_station - 1) / layers_per_station; }
};

struct alignas(16) Hit {
    float point[3];
    u32 id;
};

// Its hits are the places from `first` to before `end`. Stations lie in the order of the sweep.
struct Station {
    u32 first, end;
    float z;
    // The lowest and highest z, as integers that are in the same order.
    int low, high;
};

struct Hits {
    Hit* hits;
    // Where each bin starts. A station's first bin has the number of its first hit.
    u32* starts;
    // 1 if the hit is on a track of four or more, or is a repeat.
    u32* used;
    Station* stations;

    DEVICE static u32 bin_of(const Rules& rules, const Station& station, const float (&point)[3]) {
        const float key = rules.is_in_beam ? x_key(rules.k, point) : azimuth_key(rules.k, point);
        return station.first + u32(bin(rules.k, key, float(station.end - station.first)));
    }

    // The place in the middle of the bin that a point falls in. The station must have hits.
    DEVICE u32 centre(const Rules& rules, const Station& station, const float (&point)[3]) const {
        const u32 own = bin_of(rules, station, point);
        return (starts[own] + starts[own + 1]) / 2;
    }
};

// It is its own inverse.
DEVICE int ordered(int bits) { return bits < 0 ? bits ^ 0x7fffffff : bits; }

// Calls `visit(station, hit, number)` for each hit of the input, which counts from 0.
template <class Visit>
DEVICE void for_each_input(const float* items, const Event& event, const Rules& rules, Station* stations, Visit visit) {
#pragma unroll 1
    for (u32 first_layer = 0, step = rules.stations() - 1; first_layer < rules.layers; first_layer += rules.layers_per_station, --step) {
        const u32 first = event.starts[first_layer], second = event.starts[first_layer + 1];
        for_each(first, first + stations[step].end - stations[step].first, [&](u32 item) {
            const u32 id = item < second ? hit_id(first_layer, item - first) : hit_id(first_layer + 1, item - second);
            visit(stations[step], Hit{{items[3 * item], items[3 * item + 1], items[3 * item + 2]}, id}, item - event.starts[0]);
        });
    }
}

// Sets each station's z. Returns false if one is too deep, or out of order.
DEVICE bool find_depths(const Rules& rules, Station* stations) {
    float behind = __uint_as_float(0x7f800000);
    bool is_sound = true;
#pragma unroll 1
    for (u32 step = 0; step < rules.stations(); ++step) {
        Station& station = stations[step];
        if (station.first == station.end) continue;
        const float low = __int_as_float(ordered(station.low)), high = __int_as_float(ordered(station.high));
        is_sound &= rules.layers_per_station == 1 || (high + MIN_GAP_MM < behind && high - low < rules.station_depth_mm);
        station.z = 0.5f * (low + high);
        behind = low;
    }
    return is_sound;
}

// `arrivals` and `order` are room for a word a hit. Returns false if the event is damaged. It ends with a barrier.
DEVICE bool sort_points(const float* items, const Event& event, const Rules& rules, const Hits& sorted, u32* arrivals, u32* order) {
    __shared__ u32 is_damaged;
    const u32 count = event.hits();
    if (threadIdx.x == 0) is_damaged = 0;
    for_each(0, count + 1, [&](u32 own) { sorted.starts[own] = 0; });
    for_each(0, rules.stations(), [&](u32 step) {
        const u32 first_layer = (rules.stations() - 1 - step) * rules.layers_per_station, all = event.starts[rules.layers];
        const u32 end_layer = min(first_layer + rules.layers_per_station, rules.layers);
        sorted.stations[step] = {all - event.starts[end_layer], all - event.starts[first_layer], not_a_number(), 0x7fffffff, -0x7fffffff};
    });
    __syncthreads();
    for_each_input(items, event, rules, sorted.stations, [&](Station& station, const Hit& hit, u32 number) {
        if (!is_plausible(rules.k, hit.point)) is_damaged = 1;
        atomicMin(&station.low, ordered(__float_as_int(hit.point[2])));
        atomicMax(&station.high, ordered(__float_as_int(hit.point[2])));
        arrivals[number] = atomicAdd(&sorted.starts[Hits::bin_of(rules, station, hit.point)], 1u);
    });
    __syncthreads();
    if (threadIdx.x == 0 && !find_depths(rules, sorted.stations)) is_damaged = 1;
    running_sums(0, count + 1, [&](u32 own) { return sorted.starts[own]; }, [&](u32 own, u32, u32 sum) { sorted.starts[own] = sum; });
    if (is_damaged) return false;

    // Hits arrive in their bins in any order, so each then counts those that go before it.
    for_each_input(items, event, rules, sorted.stations, [&](Station& station, const Hit& hit, u32 number) {
        order[sorted.starts[Hits::bin_of(rules, station, hit.point)] + arrivals[number]] = number;
    });
    __syncthreads();
    for_each_input(items, event, rules, sorted.stations, [&](Station& station, const Hit& hit, u32 number) {
        const u32 own = Hits::bin_of(rules, station, hit.point), first = sorted.starts[own], end = sorted.starts[own + 1];
        u32 place = first;
#pragma unroll 1
        for (u32 other = first; other < end; ++other) place += order[other] < number;
        sorted.hits[place] = hit;
    });
    __syncthreads();
    return true;
}

DEVICE void mark_repeats(const Rules& rules, const Hits& sorted, u32& repeats) {
#pragma unroll 1
    for (u32 step = 0; step < rules.stations(); ++step) {
        const u32 first = sorted.stations[step].first;
        for_each(first, sorted.stations[step].end, [&](u32 place) {
            const Hit hit = sorted.hits[place];
            bool is_repeat = false;
#pragma unroll 1
            for (u32 other = place - min(REPEAT_REACH, place - first); other < place; ++other) {
                is_repeat |= coincide(rules.k, sorted.hits[other].point, hit.point);
            }
            sorted.used[place] = is_repeat;
            if (is_repeat) atomicAdd(&repeats, 1u);
        });
    }
}
