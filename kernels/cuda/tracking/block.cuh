// What both searches share. A block searches one event, in a workspace that is the event's own.
// src/tracking/rules.rs states the same rules.
#pragma once

#include "declarations.cuh"

// The items of all frames of a launch, with a table as in a chunk, and where each frame's workspace starts.
struct Event {
    // Where each of its layers starts among the items, and where the last ends.
    const u32* starts;
    u32 layers;
    u32* workspace;

    DEVICE static Event of(const u32* table, u32 layers, u32* workspaces) {
        return {table + layers * blockIdx.x, layers, workspaces + table[layers * gridDim.x + 1 + blockIdx.x]};
    }

    DEVICE u32 hits() const { return starts[layers] - starts[0]; }

    // Takes room for so many from the workspace. It starts on 16 bytes, so the most aligned types come first.
    template <class T>
    DEVICE T* take(u32 count) {
        T* taken = reinterpret_cast<T*>(workspace);
        workspace += count * (sizeof(T) / sizeof(u32));
        return taken;
    }
};

struct Record {
    u32 is_done;
    Reason reason;
    u32 repeats;
    // Of its tracks, in words.
    u32 start, length;
};

// A record for each frame follows it.
struct Results {
    u32 words;

    DEVICE Record& record() { return reinterpret_cast<Record*>(this + 1)[blockIdx.x]; }

    DEVICE void give_up(Reason reason) {
        if (threadIdx.x == 0) record() = {1, reason, 0, 0, 0};
    }

    // Returns where the event's tracks go. All threads must call it.
    DEVICE u32 reserve(u32 length, u32 repeats) {
        __shared__ u32 start;
        if (threadIdx.x == 0) {
            start = atomicAdd(&words, length);
            record() = {1, Reason::None, repeats, start, length};
        }
        __syncthreads();
        return start;
    }
};

// Calls `visit` for each number from `first` to before `end`, each on one of the threads.
template <class Visit>
DEVICE void for_each(u32 first, u32 end, Visit visit) {
#pragma unroll 1
    for (u32 place = first + threadIdx.x; place < end; place += THREADS) visit(place);
}

// Calls `take(place, value, sum)` with the sum of the values before that place, and returns the sum of all.
// All threads must call it. It begins and ends with a barrier.
template <class ValueOf, class Take>
DEVICE u32 running_sums(u32 first, u32 end, ValueOf value_of, Take take) {
    __shared__ u32 of_warps[THREADS / LANES];
    __syncthreads();
    const u32 each = (end - first + THREADS - 1) / THREADS;
    const u32 from = min(first + each * threadIdx.x, end), to = min(from + each, end);
    u32 own = 0;
#pragma unroll 1
    for (u32 place = from; place < to; ++place) own += value_of(place);
    u32 sum = own;
#pragma unroll
    for (u32 step = 1; step < LANES; step *= 2) {
        const u32 before = __shfl_up_sync(ALL_LANES, sum, step);
        if (lane() >= step) sum += before;
    }
    if (lane() == LANES - 1) of_warps[threadIdx.x / LANES] = sum;
    __syncthreads();
    u32 total = 0;
    sum -= own;
#pragma unroll
    for (u32 warp = 0; warp < THREADS / LANES; ++warp) {
        if (warp < threadIdx.x / LANES) sum += of_warps[warp];
        total += of_warps[warp];
    }
#pragma unroll 1
    for (u32 place = from; place < to; ++place) {
        const u32 value = value_of(place);
        take(place, value, sum);
        sum += value;
    }
    __syncthreads();
    return total;
}

DEVICE float not_a_number() { return __uint_as_float(0x7fc00000); }

DEVICE u32 tagged(float cost, u32 tag) { return (__float_as_uint(cost) & ~TAG_BITS) | tag; }
DEVICE float cost_in(u32 word) { return __uint_as_float(word & ~TAG_BITS); }
DEVICE u32 hit_id(u32 layer, u32 place) { return layer << 16 | place; }

struct CloneRules {
    float most_of_three, most_of_four, max_shared;

    DEVICE bool is_cheap_enough(u32 hits, float cost) const {
        return cost < (hits == 3 ? most_of_three : hits == 4 ? most_of_four : __uint_as_float(0x7f800000));
    }

    DEVICE bool stands_alone(u32 hits, u32 own) const { return own >= MIN_HITS && float(hits - own) <= max_shared * float(hits); }
};

DEVICE u64 rank_of_any(u32 hits, float cost, u32 number) {
    return u64(hits) << 48 | u64(~__float_as_uint(cost)) << 16 | (~number & 0xffff);
}

template <class Line>
DEVICE void write_head(u32* out, const Line& line, float cost, u32 hits) {
    static_assert(TRACK_HEAD_WORDS == 7);
#pragma unroll
    for (u32 axis = 0; axis < 3; ++axis) out[axis] = __float_as_uint(line.point[axis]);
    out[3] = __float_as_uint(line.slopes[0]), out[4] = __float_as_uint(line.slopes[1]);
    out[5] = __float_as_uint(cost), out[6] = hits;
}
