// The selection on a GPU. src/reference.rs states the same algorithm in plain loops.
//
//   chunk:  | frame | frame | frame | ...        each warp takes the next frame from a counter
//                      |
//   warp:   hits -> pairs -> triplets -> quadruplets -> tracks -> triples -> best candidate
//           |------------ find_seeds -------------|-- fit_tracks --|---- find_vertices ----|
//
// A frame has some tens of rows in each list: too few for a block, and about right for a warp. Their cost
// varies a thousandfold, hence the counter. Warps share only the block's histograms, so they never wait
// for each other until the end.
#include "find_seeds.cuh"
#include "fit_tracks.cuh"
#include "formulas/pointing.cuh"
#include "formulas/screen.cuh"
#include "formulas/thesis.cuh"
#include "results.cuh"

DEVICE Reason screen(const Frame& frame, const Settings& settings) {
    bool stray = false, too_many = false;
#pragma unroll
    for (int layer = 0; layer < LAYERS; ++layer) {
        const Shell shell = Shell::of(layer, settings.detector);
        for (u32 hit = lane(); hit < frame.count(layer); hit += LANES) stray |= !shell.holds(frame.hit(layer, hit));
        too_many |= frame.count(layer) > settings.limits.hits_per_layer;
    }
    if (lanes_where(stray)) return Reason::Damaged;
    return too_many && settings.selection.method != Method::None ? Reason::TooManyHits : Reason::None;
}

// Returns the work limit that the frame is past, if any. A frame with a vertex is kept from within.
template <class F>
DEVICE Reason search(const Frame& frame, u32 index, const Settings& settings, Workspace workspace, Tally tally,
                     Results& results) {
    const LimitsSettings& limits = settings.limits;
    List<Two> pairs = workspace.take<Two>(limits.combinations);
    find_pairs<F>(frame, settings, pairs);
    if (pairs.count > limits.combinations) return Reason::TooManyTriplets;

    List<Two> triplets = workspace.take<Two>(limits.combinations);
    find_triplets<F>(frame, settings, pairs, triplets);
    if (triplets.count > limits.combinations) return Reason::TooManyTriplets;

    List<Quadruplet> quadruplets = workspace.take<Quadruplet>(limits.triplets);
    const u32 seeds = find_outer_hits<F>(frame, settings, pairs, triplets, quadruplets);
    tally.fill_count<Seeds>(seeds);
    if (seeds > limits.triplets) return Reason::TooManyTriplets;

    List<Track> tracks = workspace.take<Track>(limits.triplets);
    fit_tracks<F>(frame, settings, pairs, quadruplets, tracks);
    if (F::COMPARES_TRACKS) drop_rivals(settings, workspace.take<u32>(2 * limits.combinations).rows, tracks);
    tally.fill_count<Tracks>(tracks.count);
    for (u32 row = lane(); row < tracks.count; row += LANES) tally.fill_track(tracks.rows[row].helix, settings.detector);
    if (tracks.count > limits.tracks) return Reason::TooManyTracks;
    if (tracks.count < 3) return Reason::None;
    if (F::COMPARES_TRACKS) penalise_tracks(settings, workspace.take<OrbitRow>(limits.tracks).rows, tracks);

    const List<CoupleRow> couples = workspace.take<CoupleRow>(limits.tracks);
    List<Triple> triples = workspace.take<Triple>(limits.candidates);
    find_triples<F>(settings, tracks, couples, triples);
    if (triples.count > limits.candidates) return Reason::TooManyCandidates;

    const Best best = fit_vertices<F>(frame, settings, tracks, triples);
    if (best.exists) report(best, best.score < F::threshold(settings), index, tracks, settings.detector, tally, results);
    return Reason::None;
}

// `starts` is a chunk's checked table, forwards. Each warp has `workspace_words` of `workspaces`.
template <class F>
DEVICE void select_frames(const Point* hits, const u32* starts, u32 frames, const Settings& settings, u32* workspaces,
                          u32 workspace_words, Results& results) {
    __shared__ u32 slots[SLOTS];
    for (u32 slot = threadIdx.x; slot < SLOTS; slot += blockDim.x) slots[slot] = 0;
    // No warp may fill a slot that is yet to be zeroed.
    __syncthreads();

    const Tally tally = {slots};
    const u64 warp = (u64(blockIdx.x) * blockDim.x + threadIdx.x) / LANES;
    const Workspace workspace = {workspaces + warp * workspace_words};
    while (true) {
        // The last frame's lists must have been read before this one's take their place.
        __syncwarp();
        const u32 index = __shfl_sync(ALL_LANES, lane() == 0 ? atomicAdd(&results.next_frame, 1u) : 0u, 0);
        if (index >= frames) break;

        const u32* own = starts + LAYERS * index;
        const Frame frame = {hits, {own[0], own[1], own[2], own[3], own[4]}};
        tally.fill_count<HitsLayer0>(frame.count(0));
        tally.fill_count<HitsLayer1>(frame.count(1));
        tally.fill_count<HitsLayer2>(frame.count(2));
        tally.fill_count<HitsLayer3>(frame.count(3));
        Reason reason = screen(frame, settings);
        if (reason == Reason::None && settings.selection.method != Method::None) {
            reason = search<F>(frame, index, settings, workspace, tally, results);
        }
        if (reason != Reason::None && lane() == 0) results.keep(index, reason);
    }

    // Every warp must have made its last entry.
    __syncthreads();
    for (u32 slot = threadIdx.x; slot < SLOTS; slot += blockDim.x) {
        if (slots[slot] != 0) atomicAdd(&results.slots[slot], slots[slot]);
    }
}

// A kernel for each method, so that neither pays for the other's registers. Either serves method "none".
extern "C" __global__ void __launch_bounds__(256, 2)
    select_pointing(const Point* __restrict__ hits, const u32* __restrict__ starts, u32 frames, const Settings settings,
                    u32* workspaces, u32 workspace_words, Results* results) {
    select_frames<Pointing>(hits, starts, frames, settings, workspaces, workspace_words, *results);
}

extern "C" __global__ void __launch_bounds__(256, 2)
    select_thesis(const Point* __restrict__ hits, const u32* __restrict__ starts, u32 frames, const Settings settings,
                  u32* workspaces, u32 workspace_words, Results* results) {
    select_frames<Thesis>(hits, starts, frames, settings, workspaces, workspace_words, *results);
}
