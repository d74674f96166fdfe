// Checks an event's strips, puts them into their zones, and looks up where they lie.
#pragma once

#include "block.cuh"
#include "strip_formulas.cuh"

// As `Rules` in src/tracking/cuda/strips.rs.
struct Rules {
    u32 hits_per_zone, tracks, radial_max_misses, phi_max_misses;
    float radial_max_cost, radial_miss_cost, max_squared_turn, phi_max_cost, phi_miss_cost, max_residual_cost, max_squared_piece_angle;
    CloneRules clones;
    Constants k;
};

// As in src/tracking/strips/geometry.rs.
struct Geometry {
    float z[MODULES], radii[ZONE_STRIPS], zone_axes[2][ZONES][2], stereo[2][2], directions[2][STRIPS][2];
};
static_assert(sizeof(Geometry) == GEOMETRY_BYTES);

struct alignas(16) Hit {
    // An R hit's radius and z, or a phi hit's direction. Those of a repeat are NaN.
    float value[2];
    u32 id;
    unsigned short zone, is_used;

    DEVICE u32 sensor() const { return id >> 16; }
    DEVICE u32 module() const { return sensor() / 2; }
};

DEVICE u32 flip(u32 module) { return (module / 2 + module) % 2; }
DEVICE u32 zone_of(u32 sensor, u32 strip) { return sensor % 2 == 0 ? strip / ZONE_STRIPS : strip >= INNER_STRIPS; }

// By sensor, then by zone, then in the input's order.
struct Hits {
    Hit* hits;
    u32* starts;

    DEVICE u32 first(u32 sensor, u32 zone) const { return starts[ZONES * sensor + zone]; }
    DEVICE u32 end(u32 sensor, u32 zone) const { return starts[ZONES * sensor + zone + 1]; }

    // The cheapest hit of a zone and its cost, if that is under `most`.
    template <class CostOf>
    DEVICE bool cheapest(u32 sensor, u32 zone, float most, CostOf cost_of, u32& hit, float& cost) const {
        const u32 from = first(sensor, zone), to = end(sensor, zone), limit = tagged(most, 0);
        u32 least = limit;
#pragma unroll 1
        for (u32 row = from; row < to; ++row) least = min(least, tagged(cost_of(hits[row].value), row - from));
        hit = from + (least & TAG_BITS), cost = cost_in(least);
        return least < limit;
    }
};

// A thread takes a zone. It ends with a barrier.
DEVICE Reason sort_strips(const u32* items, const Event& event, const Geometry& geometry, const Rules& rules, const Hits& sorted, u32& repeats) {
    __shared__ u32 is_damaged, is_too_full;
    constexpr u32 CELLS = ZONES * SENSORS;
    if (threadIdx.x == 0) is_damaged = is_too_full = repeats = sorted.starts[CELLS] = 0;
    __syncthreads();
    for_each(0, CELLS, [&](u32 cell) {
        const u32 sensor = cell / ZONES;
        u32 count = 0;
#pragma unroll 1
        for (u32 item = event.starts[sensor]; item < event.starts[sensor + 1]; ++item) {
            if (items[item] >= STRIPS) is_damaged = 1;
            count += zone_of(sensor, items[item]) == cell % ZONES;
        }
        if (count > rules.hits_per_zone) is_too_full = 1;
        sorted.starts[cell] = count;
    });
    running_sums(0, CELLS + 1, [&](u32 cell) { return sorted.starts[cell]; }, [&](u32 cell, u32, u32 sum) { sorted.starts[cell] = sum; });
    if (is_damaged || is_too_full) return is_damaged ? Reason::Damaged : Reason::TooManyHits;

    for_each(0, CELLS, [&](u32 cell) {
        const u32 sensor = cell / ZONES, module = sensor / 2, first = event.starts[sensor];
#pragma unroll 1
        for (u32 item = first, place = sorted.starts[cell]; place < sorted.starts[cell + 1]; ++item) {
            const u32 strip = items[item];
            if (zone_of(sensor, strip) != cell % ZONES) continue;
            bool is_repeat = false;
#pragma unroll 1
            for (u32 other = first; other < item; ++other) is_repeat |= items[other] == strip;
            Hit hit = {{not_a_number(), not_a_number()}, hit_id(sensor, item - first), (unsigned short)(cell % ZONES), 0};
            if (is_repeat) {
                atomicAdd(&repeats, 1u);
            } else if (sensor % 2 == 0) {
                hit.value[0] = geometry.radii[strip % ZONE_STRIPS], hit.value[1] = geometry.z[module];
            } else {
                const float (&direction)[2] = geometry.directions[flip(module)][strip];
                hit.value[0] = module % 2 ? -direction[0] : direction[0], hit.value[1] = module % 2 ? -direction[1] : direction[1];
            }
            sorted.hits[place++] = hit;
        }
    });
    __syncthreads();
    return Reason::None;
}
