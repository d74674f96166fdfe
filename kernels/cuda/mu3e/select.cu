// The selection on a GPU. src/mu3e/reference states the same algorithm in plain loops.
//
//   chunk:  | frame | frame | frame | ...        each warp takes the next frame from a counter
//                      |
//   warp:   hits -> pairs -> triplets -> quadruplets -> tracks -> triples -> best candidate
//           |------------ find_seeds -------------|-- fit_tracks --|---- find_vertices ----|
//
// A frame has some tens of rows in each list: too few for a block, and about right for a warp. Their cost
// varies a thousandfold, hence the counter. Warps share only the block's histograms, so they never wait
// for each other until the end.
//
// This file has the kernels on points. Those on raw hits take the same stages.
#include "pixels.cuh"
#include "results.cuh"

DEVICE Reason screen(const Frame& frame, const Rules& rules) {
    Shell shells[LAYERS];
    shells_of_layers(rules.k, shells);
    bool stray = false, too_many = false;
#pragma unroll
    for (u32 layer = 0; layer < LAYERS; ++layer) {
        for (u32 hit = lane(); hit < frame.count(layer); hit += LANES) {
            stray |= !holds(rules.k, shells[layer], frame.hit(layer, hit));
        }
        too_many |= frame.count(layer) > rules.limits.hits_per_layer;
    }
    if (lanes_where(stray)) return Reason::Damaged;
    return too_many && rules.method != Method::None ? Reason::TooManyHits : Reason::None;
}

// Returns the work limit that the frame is past, if any. A frame with a vertex is kept from within.
template <class F>
DEVICE Reason search(const Frame& frame, u32 index, const Rules& rules, Workspace& workspace, Tally tally,
                     Results& results) {
    Budget budget = Budget::of(frame.starts[LAYERS] - frame.starts[0], rules.limits);
    TrackSet track_set = {};
    List<TrackTriple> triples = {};
    Reason reason = find_tracks<F>(frame, rules, budget, workspace, tally, track_set.tracks);
    const auto none_incomplete = [](const OrbitRow*, Budget&, Workspace&, List<TrackTriple>&) { return true; };
    if (reason == Reason::None) reason = find_triples<F>(rules, track_set, none_incomplete, budget, workspace, triples);
    if (reason != Reason::None) return reason;
    const Best best = fit_vertices<F>(frame, rules, track_set, triples);
    if (best.exists) report(best, best.score < F::threshold(rules.k), frame, index, track_set.tracks, rules.k, tally, results);
    return reason;
}

// `starts` is a chunk's checked table, forwards.
template <class F>
DEVICE void select_frames(const Point* hits, const u32* starts, u32 frames, const Rules& rules, WorkspacePools pools,
                          Results& results) {
    const auto select = [&](u32 index, Tally tally, Workspace& workspace) {
        const u32* own = starts + LAYERS * index;
        const Frame frame = {hits, {own[0], own[1], own[2], own[3], own[4]}};
        tally.fill_hits(frame.starts);
        Reason reason = screen(frame, rules);
        if (reason == Reason::None && rules.method != Method::None) {
            reason = search<F>(frame, index, rules, workspace, tally, results);
        }
        if (reason != Reason::None && lane() == 0) results.keep(index, reason);
    };
    for_each_frame<SLOTS>(results.next_frame, frames, pools, results, select);
}

// A kernel for each method, so that neither pays for the other's registers. Either serves method "none".
extern "C" __global__ void __launch_bounds__(256, 2)
    select_pointing(const Point* __restrict__ hits, const u32* __restrict__ starts, u32 frames, const Rules rules,
                    Workspaces* usual, Workspaces* large, Results* results) {
    select_frames<Pointing>(hits, starts, frames, rules, {usual, large}, *results);
}

extern "C" __global__ void __launch_bounds__(256, 2)
    select_thesis(const Point* __restrict__ hits, const u32* __restrict__ starts, u32 frames, const Rules rules,
                  Workspaces* usual, Workspaces* large, Results* results) {
    select_frames<Thesis>(hits, starts, frames, rules, {usual, large}, *results);
}
