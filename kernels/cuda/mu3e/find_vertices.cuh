// From a frame's tracks to its best candidate.
#pragma once

#include "fit_tracks.cuh"

// Takes one electron after another. Lanes hold the tracks, and then the pairs that they make with it.
template <class F, class TrackSet>
DEVICE void find_track_triples(const Rules& rules, const TrackSet& track_set, List<TrackPairRow> pairs, Budget& budget,
                               List<TrackTriple>& triples) {
    const Constants& k = rules.k;
    const List<Track> tracks = {track_set.tracks.rows, track_set.partners().end};
    for (u32 row = track_set.own().first; row < track_set.own().end; ++row) {
        if (!is_electron(k, tracks.rows[row].helix)) continue;
        const Helix electron = tracks.rows[row].helix;
        if (F::COMPARES_TRACKS && !is_worth_pairing(k, electron)) continue;

        // The last electron's pairs must have been read before these take their place.
        __syncwarp();
        pairs.count = 0;
        for (u32 first = track_set.partners().first; first < tracks.count; first += LANES) {
            const Helix other = tracks.at(first).helix;
            const bool in_time = tracks.has(first) && track_set.coincide(first + lane(), row);
            const bool passed = in_time & !is_electron(k, other) & F::track_pair(k, other, electron);
            pairs.push(passed, {pair_with(k, other, electron), first + lane()});
        }
        __syncwarp();
        if (!budget.affords_track_pairs(pairs.count)) return;

        for (u32 next = 1; next < pairs.count; ++next) {
            const TrackPairRow one = pairs.rows[next - 1];
            for (u32 first = next; first < pairs.count; first += LANES) {
                const TrackPairRow other = pairs.at(first);
                const bool in_time = track_set.coincide(one.positron, other.positron);
                const bool passed = pairs.has(first) & in_time & F::track_triple(k, one.sums, other.sums);
                const bool swap = passed && tracks.rows[other.positron].hits() < tracks.rows[one.positron].hits();
                const IndexPair positrons = swap ? IndexPair::of(other.positron, one.positron) : IndexPair::of(one.positron, other.positron);
                const u32 added = triples.push(passed, {positrons, row});
                if (triples.count > rules.limits.candidates) return;
                if (!budget.affords_vertex_fits(added, rules.method)) return;
            }
        }
    }
    __syncwarp();
}

struct Best {
    bool exists;
    float score;
    TrackTriple triple;
    Point point;
    float chi2;
};

DEVICE const Track& track_of(const List<Track>& tracks, TrackTriple triple, int place) {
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

template <class Frame>
DEVICE VertexInput vertex_input_of(const Constants& k, const Frame& frame, const List<Track>& tracks, TrackTriple triple) {
    VertexInput input;
    u32 most_shared = 0;
#pragma unroll
    for (int place = 0; place < 3; ++place) {
        const Track& track = track_of(tracks, triple, place);
        input.helices[place] = track.helix;
        const u32 a = track.inner.first(), b = track.inner.second(), none = IndexPair::NONE;
        input.chords[place] = chord_between(k, a == none ? frame.hit(1, b) : frame.hit(0, a),
                                            a == none || b == none ? frame.hit(2, track.outer.first()) : frame.hit(1, b));
        most_shared = max(most_shared, shared_hits(track, track_of(tracks, triple, (place + 1) % 3)));
    }
    input.shared_hits = float(most_shared);
    return input;
}

// Lanes hold triples. The best of all exists in one lane only, if in any.
template <class F, class Frame, class TrackSet>
DEVICE Best fit_vertices(const Frame& frame, const Rules& rules, const TrackSet& track_set, const List<TrackTriple>& triples) {
    const List<Track>& tracks = track_set.tracks;
    Best best = {};
    for (u32 row = lane(); row < triples.count; row += LANES) {
        const TrackTriple triple = triples.rows[row];
        Vertex vertex;
        float score;
        const VertexInput input = vertex_input_of(rules.k, frame, tracks, triple);
        if (!F::vertex(rules.k, input, vertex, score)) continue;
        const Best found = {true, track_set.finish_vertex(score, triple, input, vertex), triple, vertex.point, vertex.chi2};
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

// From tracks to triples. Returns the work limit that the frame is past, if any.
// `find_incomplete` may list the first triples, and returns whether the frame may go on.
template <class F, class TrackSet, class FindIncomplete>
DEVICE Reason find_triples(const Rules& rules, const TrackSet& track_set, const FindIncomplete& find_incomplete, Budget& budget,
                           Workspace& workspace, List<TrackTriple>& triples) {
    const u32 tracks = track_set.tracks.count;
    if (tracks < TrackSet::MIN_TRACKS) return Reason::None;
    OrbitRow* orbits = workspace.take<OrbitRow>(tracks).rows;
    if (F::COMPARES_TRACKS) penalise_tracks(rules, orbits, track_set);
    // Tracks make fewer triples than an eighth of their cube, and 256 of them more than any limit.
    const u32 few = min(tracks, 256u);
    triples = workspace.take<TrackTriple>(min(rules.limits.candidates, few * few * few / 8 + MAX_SHORT_TRACKS));
    if (!find_incomplete(orbits, budget, workspace, triples)) return Reason::TooManyCandidates;
    find_track_triples<F>(rules, track_set, workspace.take<TrackPairRow>(tracks), budget, triples);
    if (triples.count > rules.limits.candidates || budget.is_spent()) return Reason::TooManyCandidates;
    return Reason::None;
}
