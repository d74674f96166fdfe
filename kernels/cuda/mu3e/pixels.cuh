// The kernels on raw hits. A frame's verdict depends on its neighbours' hits and tracks, so three run in turn:
//
//   place_hits            raw hits -> positions and times, each layer's together and in the order of their stamps
//   find_timed_tracks     a frame's hits in layer 0, and those near in time -> its tracks, in a pool
//   find_timed_vertices   the tracks of five frames -> the middle one's best candidate, lines and Michel tracks
//
// A launch has some frames at either end that another launch judges. src/mu3e/cuda/pixels.rs is the host's side.
#pragma once

#include "missing_hit.cuh"
#include "results.cuh"

struct RawHit {
    u32 pixel_id, word;

    // As `SortKey` in src/mu3e/raw/hit.rs.
    DEVICE u32 key() const { return word << 26 | (pixel_id & 0x03ffffff); }
};

// Each vector is x, y, z and time.
struct Placement {
    float origin[4], row[4], column[4];
};

struct PooledTrack {
    Track track;
    pixels::TrackTime time;
};

struct FrameState {
    Reason reason;
    // In the pool.
    Rows tracks;
    // Its budget.
    int granted, left;
};

// The host zeroes it, and the summary of each judged frame, which follow it.
struct Progress {
    u32 next_frame;
    // If they are more than the pool holds, the host launches again with a larger one.
    u32 tracks;

    DEVICE u32& note(u32 judged) { return reinterpret_cast<u32*>(this + 1)[judged]; }
};

struct Sizes {
    u32 frames, first_judged, judged, pool;
};

static_assert(sizeof(PlacedHit) == WORDS_PER_PLACED_HIT * sizeof(u32), "the hits");
static_assert(sizeof(PooledTrack) == WORDS_PER_POOLED_TRACK * sizeof(u32), "the pool");
static_assert(sizeof(FrameState) == WORDS_PER_FRAME_STATE * sizeof(u32), "the states");
static_assert(sizeof(Track) + sizeof(TimeRow) + sizeof(OrbitRow) + sizeof(TrackPairRow) == WORDS_PER_NEAR_TRACK * sizeof(u32), "a track_set");

struct Launch {
    const RawHit* raw;
    const Placement* placements;
    // The chunk's table, and then for each frame and the end, where its layers start in `placed`.
    const u32* tables;
    PlacedHit* placed;
    FrameState* states;
    PooledTrack* pool;
    Progress& progress;
    Sizes sizes;
    const PixelRules& rules;

    DEVICE const u32* placed_starts(u32 frame) const { return tables + GROUPS * sizes.frames + LAYERS * frame; }
    DEVICE bool judges(u32 frame) const { return frame - sizes.first_judged < sizes.judged; }
    DEVICE Rows around(u32 frame, u32 reach) const { return {frame - min(frame, reach), min(frame + reach + 1, sizes.frames)}; }

    DEVICE TimedFrame hits_around(u32 frame, u32 reach) const {
        const u32 *first = placed_starts(around(frame, reach).first), *end = placed_starts(around(frame, reach).end);
        return {placed, rules.k, {first[0], first[1], first[2], first[3]}, {end[0], end[1], end[2], end[3]}, placed_starts(frame)};
    }

    DEVICE const Placement& placement(u32 layer, RawHit hit) const { return placements[layer << 10 | (hit.pixel_id >> 16 & 0x3ff)]; }

    DEVICE PlacedHit placed_hit(u32 layer, RawHit hit, u32 frame, bool damaged) const {
        const Placement& sensor = placement(layer, hit);
        float at[4];
#pragma unroll
        for (int axis = 0; axis < 4; ++axis) {
            const u32 rows = axis < 3 ? hit.pixel_id & 0xff : hit.word & 0xff, columns = axis < 3 ? hit.pixel_id >> 8 & 0xff : frame;
            at[axis] = pixels::after(rules.k, {sensor.origin[axis], sensor.row[axis], sensor.column[axis]}, float(rows), float(columns));
        }
        const Point point = {{at[0], at[1]}, at[2]};
        int grids[LAYERS][3];
        pixels::on_grids(rules.k, point, grids);
        const auto own = [&](int axis) { return short(layer < 2 ? grids[0][axis] : layer == 2 ? grids[2][axis] : grids[3][axis]); };
        return {point, damaged ? __uint_as_float(0x7fc00000) : at[3], {own(0), own(1), own(2), 0}};
    }

    // Lanes hold hits. A hit's place is the number of those that go before it.
    DEVICE Reason place_hits(u32 frame) const {
        const u32* starts = tables + GROUPS * frame;
        bool too_many = false, stray = false;
        for (u32 layer = 0; layer < LAYERS; ++layer) too_many |= starts[layer + 1] - starts[layer] > rules.space.limits.hits_per_layer;
        if (too_many) return Reason::TooManyHits;
        for (u32 layer = 0; layer < LAYERS; ++layer) {
            for (u32 own = starts[layer] + lane(); own < starts[layer + 1]; own += LANES) {
                const RawHit hit = raw[own];
                const float x = placement(layer, hit).origin[0];
                stray |= hit.pixel_id >> 26 != layer || (hit.word & 0xff) >= FRAME_NS || x != x;
            }
        }
        const bool damaged = lanes_where(stray) != 0;
        for (u32 layer = 0; layer < LAYERS; ++layer) {
            for (u32 own = starts[layer] + lane(); own < starts[layer + 1]; own += LANES) {
                const RawHit hit = raw[own];
                u32 place = placed_starts(frame)[layer];
                for (u32 other = starts[layer]; other < starts[layer + 1]; ++other) {
                    place += raw[other].key() < hit.key() || (raw[other].key() == hit.key() && other < own);
                }
                placed[place] = placed_hit(layer, hit, frame, damaged);
            }
        }
        return damaged ? Reason::Damaged : Reason::None;
    }

    DEVICE void pool_tracks(u32 index, Tally tally, Workspace& workspace) const {
        if (states[index].reason != Reason::None) return;
        TimedFrame frame = hits_around(index, rules.reach);
        u32 own = 0, near = 0;
#pragma unroll
        for (u32 layer = 0; layer < LAYERS; ++layer) {
            own += frame.own[LAYERS + layer] - frame.own[layer];
            near += frame.count(layer);
        }
        frame.first[0] = frame.own[0];
        frame.end[0] = frame.own[LAYERS];

        Budget budget = Budget::of_raw_frame(own, near, rules.reach, rules.space.limits);
        const int granted = budget.left;
        List<Track> tracks = {};
        const Reason reason = find_tracks<Pointing>(frame, rules.space, budget, workspace, tally, tracks);
        u32 count = reason == Reason::None ? tracks.count : 0;
        const u32 first = __shfl_sync(ALL_LANES, lane() == 0 ? atomicAdd(&progress.tracks, count) : 0u, 0);
        if (first + count > sizes.pool) count = 0;
        for (u32 row = lane(); row < tracks.count; row += LANES) {
            const Track track = tracks.rows[row];
            const pixels::TrackTime time = frame.time_of(track);
            float slots[2];
            pixels::track_slots(rules.k, track.helix.chi2, time.chi2, slots);
            tally.fill(slots);
            if (row < count) pool[first + row] = {frame.recounted(track, 1), time};
        }
        if (lane() == 0) states[index] = {reason, {first, first + count}, granted, budget.left};
    }

    // Returns the reason to keep the frame unjudged, if any. A frame with a vertex is kept from within.
    DEVICE Reason judge(u32 judged, Tally tally, Workspace& workspace, Results& results) const {
        const u32 index = sizes.first_judged + judged;
        if (states[index].reason != Reason::None) return states[index].reason;
        const TimedFrame near_hits = hits_around(index, rules.reach + 2);
        u32 near_tracks = 0;
        for (u32 other = around(index, 2).first; other < around(index, 2).end; ++other) {
            near_tracks += states[other].tracks.end - states[other].tracks.first;
        }
        const List<Track> tracks = workspace.take<Track>(near_tracks + MAX_SHORT_TRACKS);
        TimedTrackSet track_set = {tracks, workspace.take<TimeRow>(near_tracks + MAX_SHORT_TRACKS).rows, {}, {}, rules, progress.note(judged)};
        for (u32 other = around(index, 2).first; other < around(index, 2).end; ++other) {
            const Rows rows = states[other].tracks;
            u32& count = track_set.tracks.count;
            for (u32 row = lane(); row < rows.end - rows.first; row += LANES) {
                const PooledTrack pooled = pool[rows.first + row];
                track_set.tracks.rows[count + row] = near_hits.recounted(pooled.track, -1);
                track_set.times[count + row] = {pooled.time, other};
            }
            count += rows.end - rows.first;
            if (other + 1 < index) track_set.partner_rows.first = count;
            if (other < index) track_set.own_rows.first = count;
            if (other <= index) track_set.own_rows.end = count;
            if (other <= index + 1) track_set.partner_rows.end = count;
        }
        __syncwarp();
        track_set.summarise_tracks();
        // No lane may write a penalty while another still reads that track.
        __syncwarp();

        Budget budget = {states[index].left, RAW_HIT_SURCHARGE};
        List<TrackTriple> triples = {};
        const RoadSearch roads = {placed, placed_starts(0), around(index, rules.reach + 2).first, around(index, rules.reach), rules, track_set};
        const Reason reason = find_triples<Pointing>(rules.space, track_set, roads, budget, workspace, triples);
        if (reason != Reason::None) return reason;
        // Looked up again, so that it takes no registers meanwhile.
        const TimedFrame frame = hits_around(index, rules.reach + 2);
        const Best best = fit_vertices<Pointing>(frame, rules.space, track_set, triples);
        if (best.exists) {
            const bool is_kept = best.score < Pointing::threshold(rules.space.k);
            const VertexSums sums = report(best, is_kept, frame, judged, track_set.tracks, rules.space.k, tally, results);
            const float values[] = {best.chi2, best.score, sums.energy};
            float means[3], slots[8];
            track_set.means_of(best.triple, means);
            pixels::vertex_slots(rules.k, best.point, values, means, slots);
            tally.fill(slots);
        }
        const u32 spent = states[index].granted - max(budget.left, 0);
        if (lane() == 0) atomicAdd(&track_set.summary, (spent + UNITS_A_STEP - 1) / UNITS_A_STEP * ONE_STEP_OF_WORK);
        return reason;
    }
};

// All three take the same parameters.
#define PIXEL_KERNEL(name, work)                                                                                          \
    extern "C" __global__ void __launch_bounds__(256, 2)                                                                  \
        name(const RawHit* raw, const Placement* placements, const u32* tables, PlacedHit* placed,                \
             FrameState* states, PooledTrack* pool, Progress* progress, const Sizes sizes, const PixelRules rules,        \
             Workspaces* usual, Workspaces* large, Results* results) {                                                    \
        work(Launch{raw, placements, tables, placed, states, pool, *progress, sizes, rules}, {usual, large}, *results);   \
    }

// Frames cost about the same here, so each warp takes a fixed share of them.
DEVICE void place_all(const Launch& launch, WorkspacePools, Results&) {
    const u32 warps = gridDim.x * (blockDim.x / LANES);
    for (u32 frame = (blockIdx.x * blockDim.x + threadIdx.x) / LANES; frame < launch.sizes.frames; frame += warps) {
        const Reason reason = launch.place_hits(frame);
        if (lane() == 0) launch.states[frame] = {reason, {}, 0, 0};
    }
}

DEVICE void pool_all(const Launch& launch, WorkspacePools pools, Results& results) {
    const auto pool = [&](u32 frame, Tally tally, Workspace& workspace) {
        tally.is_open = launch.judges(frame);
        tally.fill_hits(launch.tables + GROUPS * frame);
        launch.pool_tracks(frame, tally, workspace);
    };
    for_each_frame<ALL_SLOTS>(launch.progress.next_frame, launch.sizes.frames, pools, results, pool);
}

DEVICE void judge_all(const Launch& launch, WorkspacePools pools, Results& results) {
    const auto judge = [&](u32 judged, Tally tally, Workspace& workspace) {
        const Reason reason = launch.judge(judged, tally, workspace, results);
        if (reason != Reason::None && lane() == 0) results.keep(judged, reason);
    };
    for_each_frame<ALL_SLOTS>(results.next_frame, launch.sizes.judged, pools, results, judge);
}

PIXEL_KERNEL(place_hits, place_all)
PIXEL_KERNEL(find_timed_tracks, pool_all)
PIXEL_KERNEL(find_timed_vertices, judge_all)
