// What stands for `Frame` and `TrackSet` when hits have times.
#pragma once

#include "pixel_formulas.cuh"
#include "workspace.cuh"

struct LineCuts {
    pixels::TrackWindow michel;
    u32 track_count;
    pixels::TrackWindow tracks[MAX_OF_A_KIND];
    u32 vertex_count;
    pixels::VertexWindow vertices[MAX_OF_A_KIND];
};

struct PixelRules {
    Rules space;
    pixels::Constants k;
    // A track's hits lie within so many frames of its hit in layer 0.
    u32 reach;
    u32 max_choices;
    LineCuts lines;
};

// Its time counts from the launch's first frame, and is NaN in a damaged frame.
struct PlacedHit {
    Point point;
    float time;
    short on_grid[4];
};

struct GridWindow {
    int parts[7];
};

struct GridPrediction {
    int point[3];
    float max_remoteness;
};

// The hits that a frame's tracks may have. In each layer they count from `first`.
struct TimedFrame {
    const PlacedHit* hits;
    const pixels::Constants& k;
    u32 first[LAYERS], end[LAYERS];
    // Where the frame's own hits start.
    const u32* own;

    DEVICE u32 count(int layer) const { return end[layer] - first[layer]; }
    DEVICE Point hit(int layer, u32 place) const { return hits[first[layer] + place].point; }
    DEVICE float time(int layer, u32 place) const { return hits[first[layer] + place].time; }
    DEVICE Point hit_to_fit(int layer, u32 place) const { return pixels::around_target(k, hit(layer, place)); }
    DEVICE u32 place_in_frame(int layer, u32 place) const { return place == IndexPair::NONE ? NO_HIT : first[layer] + place - own[layer]; }

    struct GridHit {
        int parts[3];
    };
    DEVICE GridHit on_grid(int layer, u32 place) const {
        const short* parts = hits[first[layer] + place].on_grid;
        return {{parts[0], parts[1], parts[2]}};
    }

    template <class F>
    DEVICE bool is_pair(const Constants&, u32 a, u32 b) const { return pixels::is_pair(k, on_grid(0, a).parts, on_grid(1, b).parts); }
    DEVICE GridWindow prepared(const Window& window) const {
        GridWindow result;
        pixels::window_on_grid(k, window, result.parts);
        return result;
    }
    DEVICE bool is_in(const Constants&, const GridWindow& window, u32 c) const { return pixels::admits(k, window.parts, on_grid(2, c).parts); }
    DEVICE GridPrediction prepared(const Prediction& prediction) const {
        int point[3], limit;
        pixels::prediction_on_grid(k, prediction, point, limit);
        return {{point[0], point[1], point[2]}, float(limit)};
    }
    DEVICE float remoteness_of(const Constants&, const GridPrediction& prediction, u32 d) const {
        return float(pixels::distance(k, prediction.point, on_grid(3, d).parts));
    }

    DEVICE pixels::Span span_after(u32 a) const {
        const float times[] = {time(0, a)};
        return pixels::span_after(k, times);
    }
    DEVICE pixels::Span span_after(u32 a, u32 b) const {
        const float times[] = {time(0, a), time(1, b)};
        return pixels::span_after(k, times);
    }
    DEVICE pixels::Span span_after(u32 a, u32 b, u32 c) const {
        const float times[] = {time(0, a), time(1, b), time(2, c)};
        return pixels::span_after(k, times);
    }
    DEVICE bool is_in_time(pixels::Span span, int layer, u32 place) const { return pixels::holds(k, span, time(layer, place)); }

    DEVICE pixels::TrackTime time_of(const Track& track) const {
        const float times[] = {time(0, track.inner.first()), time(1, track.inner.second()), time(2, track.outer.first()),
                               time(3, track.outer.second())};
        return pixels::track_time(k, times);
    }

    // Between kernels, a track names its hits by their place in the launch, modulo 2^16. `sign` is 1 to get there
    // from this frame's count, and -1 to get back.
    DEVICE Track recounted(Track track, int sign) const {
        const auto moved = [&](u32 place, int layer) { return (place + sign * first[layer]) & 0xffff; };
        track.inner = IndexPair::of(moved(track.inner.first(), 0), moved(track.inner.second(), 1));
        track.outer = IndexPair::of(moved(track.outer.first(), 2), moved(track.outer.second(), 3));
        return track;
    }
};

struct TimeRow {
    pixels::TrackTime time;
    u32 frame;
};

// The tracks of a frame and of two more on either side, in the order of their frames. Both lists have room for the short tracks.
struct TimedTrackSet {
    List<Track> tracks;
    TimeRow* times;
    // Those of the frame, and those of its neighbours too.
    Rows own_rows, partner_rows;
    const PixelRules& rules;
    u32& summary;

    static constexpr u32 MIN_TRACKS = 2;

    DEVICE Rows own() const { return own_rows; }
    DEVICE Rows partners() const { return partner_rows; }

    DEVICE bool are_neighbours(u32 one, u32 other) const { return times[one].frame - times[other].frame + 1 <= 2; }
    DEVICE bool coincide(u32 one, u32 other) const { return pixels::coincide(rules.k, times[one].time.mean, times[other].time.mean); }
    DEVICE u32 crowd(u32 met) const { return 1 + met; }
    DEVICE float with_time(float penalty, u32 row) const { return pixels::penalise_track(rules.k, penalty, times[row].time.chi2); }

    DEVICE void means_of(TrackTriple triple, float (&means)[3]) const {
        means[0] = times[triple.positrons.first()].time.mean;
        means[1] = times[triple.positrons.second()].time.mean;
        means[2] = times[triple.electron].time.mean;
    }

    // Fires the lines that take a vertex, and returns its score with the term for its times.
    DEVICE float finish_vertex(float score, TrackTriple triple, const VertexInput& input, const Vertex& vertex) const {
        float means[3];
        means_of(triple, means);
        const pixels::PartialDecay decay = pixels::partial_decay(rules.k, input, vertex, means);
#pragma unroll
        for (u32 line = 0; line < MAX_OF_A_KIND; ++line) {
            if (line < rules.lines.vertex_count && pixels::holds(rules.k, rules.lines.vertices[line], decay)) {
                atomicOr(&summary, 1u << (MAX_OF_A_KIND + line));
            }
        }
        return pixels::penalise_vertex(rules.k, score, means);
    }

    // Fires the lines that take one track, and counts the Michel tracks. Lanes hold the frame's tracks.
    DEVICE void summarise_tracks() const {
        for (u32 row = own_rows.first + lane(); row < own_rows.end; row += LANES) {
            const Track track = tracks.rows[row];
#pragma unroll
            for (u32 line = 0; line < MAX_OF_A_KIND; ++line) {
                if (line < rules.lines.track_count && pixels::holds(rules.k, rules.lines.tracks[line], track.helix)) {
                    atomicOr(&summary, 1u << line);
                }
            }
            bool counts = pixels::holds(rules.k, rules.lines.michel, track.helix);
            for (u32 other_row = partner_rows.first; counts && other_row < partner_rows.end; ++other_row) {
                const Track& other = tracks.rows[other_row];
                if (shared_hits(track, other) == 0 || !pixels::holds(rules.k, rules.lines.michel, other.helix)) continue;
                counts = other.helix.chi2 == track.helix.chi2 ? track.hits() <= other.hits() : track.helix.chi2 < other.helix.chi2;
            }
            if (counts) atomicAdd(&summary, ONE_MICHEL_TRACK);
        }
    }
};
