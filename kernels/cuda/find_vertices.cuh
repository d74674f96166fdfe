// From a frame's tracks to its best candidate.
#pragma once

#include "formulas/vertex_fit.cuh"
#include "workspace.cuh"

// Takes one electron after another. Lanes hold the tracks, and then the couples that they make with it.
template <class F>
DEVICE void find_triples(const Settings& settings, const List<Track>& tracks, List<CoupleRow> couples,
                         List<Triple>& triples) {
    const DetectorSettings& detector = settings.detector;
    for (u32 row = 0; row < tracks.count; ++row) {
        if (!tracks.rows[row].helix.is_electron(detector)) continue;
        const Helix electron = tracks.rows[row].helix;
        if (F::COMPARES_TRACKS && !(electron.penalty < settings.score.track_budget)) continue;

        // The last electron's couples must have been read before these take their place.
        __syncwarp();
        couples.count = 0;
        for (u32 first = 0; first < tracks.count; first += LANES) {
            const Helix other = tracks.at(first).helix;
            const bool passed = tracks.has(first) & !other.is_electron(detector) & F::couple(other, electron, settings);
            couples.push(passed, {Couple::of(other, electron, detector), first + lane()});
        }
        __syncwarp();

        for (u32 next = 1; next < couples.count; ++next) {
            const CoupleRow one = couples.rows[next - 1];
            for (u32 first = next; first < couples.count; first += LANES) {
                const CoupleRow other = couples.at(first);
                const bool passed = couples.has(first) & F::triple(one.couple, other.couple, settings);
                const bool swap = passed && tracks.rows[other.positron].hits() < tracks.rows[one.positron].hits();
                const Two positrons = swap ? Two::of(other.positron, one.positron) : Two::of(one.positron, other.positron);
                triples.push(passed, {positrons, row});
                if (triples.count > settings.limits.candidates) return;
            }
        }
    }
    __syncwarp();
}

struct Best {
    bool exists;
    float score;
    Triple triple;
    Point point;
    float chi2;
};

DEVICE const Track& track_of(const List<Track>& tracks, Triple triple, int place) {
    return tracks.rows[place == 0 ? triple.positrons.first() : place == 1 ? triple.positrons.second() : triple.electron];
}

// Ties go by hit index, so it does not matter which lane found which.
DEVICE bool beats(const Best& one, const Best& other, const List<Track>& tracks) {
    if (!one.exists || !other.exists) return one.exists;
    if (one.score != other.score) return one.score < other.score;
#pragma unroll
    for (int place = 0; place < 3; ++place) {
        const u64 hits = track_of(tracks, one.triple, place).hits();
        const u64 other_hits = track_of(tracks, other.triple, place).hits();
        if (hits != other_hits) return hits < other_hits;
    }
    return false;
}

DEVICE u32 shared_hits(const Track& one, const Track& other) {
    return (one.inner.first() == other.inner.first()) + (one.inner.second() == other.inner.second()) +
           (one.outer.first() == other.outer.first()) + (one.outer.second() == other.outer.second());
}

DEVICE Contender contender_of(const Frame& frame, const List<Track>& tracks, Triple triple) {
    Contender contender;
    u32 most_shared = 0;
#pragma unroll
    for (int place = 0; place < 3; ++place) {
        const Track& track = track_of(tracks, triple, place);
        contender.helices[place] = track.helix;
        contender.chords[place] = frame.hit(1, track.inner.second()) - frame.hit(0, track.inner.first());
        most_shared = max(most_shared, shared_hits(track, track_of(tracks, triple, (place + 1) % 3)));
    }
    contender.shared_hits = float(most_shared);
    return contender;
}

// Lanes hold triples. The best of all exists in one lane only, if in any.
template <class F>
DEVICE Best fit_vertices(const Frame& frame, const Settings& settings, const List<Track>& tracks,
                         const List<Triple>& triples) {
    Best best = {};
    for (u32 row = lane(); row < triples.count; row += LANES) {
        const Triple triple = triples.rows[row];
        Vertex vertex;
        float score;
        if (!F::vertex(contender_of(frame, tracks, triple), settings, vertex, score)) continue;
        const Best found = {true, score, triple, vertex.point, vertex.chi2};
        if (beats(found, best, tracks)) best = found;
    }

    // Each lane that has one shows it to the others, and those that it beats give theirs up.
    for (u32 lanes = lanes_where(best.exists); lanes != 0; lanes &= lanes - 1) {
        const int shown = __ffs(lanes) - 1;
        Best rival = {true, __shfl_sync(ALL_LANES, best.score, shown), {}, {}, 0.0f};
        rival.triple.positrons.word = __shfl_sync(ALL_LANES, best.triple.positrons.word, shown);
        rival.triple.electron = __shfl_sync(ALL_LANES, best.triple.electron, shown);
        if (beats(rival, best, tracks)) best.exists = false;
    }
    return best;
}
