// What a launch hands back. src/mu3e/cuda/stream.rs reads it.
#pragma once

#include "find_vertices.cuh"
#include "tally.cuh"

struct CandidateTrack {
    u32 hits[LAYERS];
    int charge;
    Point momentum_mev;
    float chi2;
};

struct Candidate {
    Point position_mm;
    float chi2, target_distance_mm, energy_mev;
    Point momentum_mev;
    float score;
    CandidateTrack tracks[3];
};

struct Record {
    u32 frame;
    Reason reason;
    Candidate candidate;
};
static_assert(sizeof(Record) == RECORD_BYTES, "the host reads records as they are");

// The host zeroes it, and the first records. There is room for one a frame.
struct Results {
    u32 next_frame;
    u32 kept;
    // How often a frame has needed a large workspace.
    u32 outgrown;
    u32 slots[ALL_SLOTS];

    DEVICE Record& keep(u32 frame, Reason reason) {
        Record& record = reinterpret_cast<Record*>(this + 1)[atomicAdd(&kept, 1u)];
        // All of it is copied back, with a candidate or without.
        record = {frame, reason, {}};
        return record;
    }
};

// Fills the vertex histograms, and keeps the frame if the score is good enough. For one lane.
template <class Frame>
DEVICE VertexSums report(const Best& best, bool is_kept, const Frame& frame, u32 index, const List<Track>& tracks,
                         const Constants& k, Tally tally, Results& results) {
    const Helix helices[] = {track_of(tracks, best.triple, 0).helix, track_of(tracks, best.triple, 1).helix,
                             track_of(tracks, best.triple, 2).helix};
    const VertexSums sums = sums_at(k, helices, best.point);
    float slots[4];
    vertex_slots(k, best.chi2, sums, slots);
    tally.fill(slots);
    if (!is_kept) return sums;

    Candidate& candidate = results.keep(index, Reason::Vertex).candidate;
    candidate = {best.point, best.chi2, sums.target_distance, sums.energy, sums.momentum, best.score, {}};
#pragma unroll 1
    for (int place = 0; place < 3; ++place) {
        const Track& track = track_of(tracks, best.triple, place);
        const Helix& helix = track.helix;
        candidate.tracks[place] = {{frame.place_in_frame(0, track.inner.first()), frame.place_in_frame(1, track.inner.second()),
                                    frame.place_in_frame(2, track.outer.first()), frame.place_in_frame(3, track.outer.second())},
                                   is_electron(k, helix) ? -1 : 1,
                                   momentum_near(k, helix, best.point.xy),
                                   helix.chi2};
    }
    return sums;
}

// Each warp takes frames from the counter until there are none, and calls `work` with the frame, a tally of the first
// `USED_SLOTS`, and a workspace that it borrows. All threads of the block must call it.
template <u32 USED_SLOTS, class Work>
DEVICE void for_each_frame(u32& next_frame, u32 frames, WorkspacePools pools, Results& results, Work work) {
    __shared__ u32 slots[USED_SLOTS];
    for (u32 slot = threadIdx.x; slot < USED_SLOTS; slot += blockDim.x) slots[slot] = 0;
    // No warp may fill a slot that is yet to be zeroed.
    __syncthreads();

    // First, so that no frame waits in the hands of a warp that cannot work on it.
    const u32 own = pools.usual->borrow();
    while (true) {
        // The last frame's lists must have been read before this one's take their place.
        __syncwarp();
        const u32 index = __shfl_sync(ALL_LANES, lane() == 0 ? atomicAdd(&next_frame, 1u) : 0u, 0);
        if (index >= frames) break;
        Workspace workspace = {pools.usual->start_of(own), pools.usual->words, pools.large, 0};
        work(index, Tally{slots, true}, workspace);
        if (workspace.borrowed != 0) {
            pools.large->give_back(workspace.borrowed);
            if (lane() == 0) atomicAdd(&results.outgrown, 1u);
        }
    }
    pools.usual->give_back(own);

    // Every warp must have made its last entry.
    __syncthreads();
    for (u32 slot = threadIdx.x; slot < USED_SLOTS; slot += blockDim.x) {
        if (slots[slot] != 0) atomicAdd(&results.slots[slot], slots[slot]);
    }
}
