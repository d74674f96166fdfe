// What a launch hands back. src/cuda/stream.rs reads it.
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

// The host zeroes all but the records, of which there is room for one a frame.
struct Results {
    u32 next_frame;
    u32 kept;
    u32 slots[SLOTS];

    DEVICE Record& keep(u32 frame, Reason reason) {
        Record& record = reinterpret_cast<Record*>(this + 1)[atomicAdd(&kept, 1u)];
        record.frame = frame;
        record.reason = reason;
        return record;
    }
};

// Fills the vertex histograms, and keeps the frame if the score is good enough. For one lane.
DEVICE void report(const Best& best, bool is_kept, u32 frame, const List<Track>& tracks,
                   const DetectorSettings& detector, Tally tally, Results& results) {
    const Helix helices[] = {track_of(tracks, best.triple, 0).helix, track_of(tracks, best.triple, 1).helix,
                             track_of(tracks, best.triple, 2).helix};
    const float distance = target_distance(detector, best.point);
    const float energy = helices[0].momentum + helices[1].momentum + helices[2].momentum;
    const Point momentum = momentum_sum(helices, best.point.xy, detector);
    tally.fill<VertexChi2>(best.chi2);
    tally.fill<VertexTargetDistance>(distance);
    tally.fill<VertexEnergy>(energy);
    tally.fill<VertexMomentum>(sqrtf(momentum.norm2()));
    if (!is_kept) return;

    Candidate& candidate = results.keep(frame, Reason::Vertex).candidate;
    candidate = {best.point, best.chi2, distance, energy, momentum, best.score, {}};
#pragma unroll 1
    for (int place = 0; place < 3; ++place) {
        const Track& track = track_of(tracks, best.triple, place);
        const Helix& helix = track.helix;
        candidate.tracks[place] = {{track.inner.first(), track.inner.second(), track.outer.first(), track.outer.second()},
                                   helix.is_electron(detector) ? -1 : 1,
                                   helix.momentum_along(helix.approach(best.point.xy, detector).heading, detector),
                                   helix.chi2};
    }
}
