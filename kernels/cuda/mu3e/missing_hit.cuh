// Finds the triples of which one track lacks a hit. src/mu3e/formulas/missing_hit.rs says how.
#pragma once

#include "fit_tracks.cuh"
#include "timed.cuh"

// `pair` is rows of the tracks: a positron and an electron, or two positrons in the order of their hits.
struct RoadRow {
    pixels::Road road;
    IndexPair pair;
};

// How many hits a road has in each layer, in a byte each.
struct RoadCounts {
    u32 bytes;

    DEVICE u32 of(u32 layer) const { return bytes >> 8 * layer & 0xff; }
    // The layer of a track's first, second or third hit, if it has none in `gap`.
    DEVICE static u32 layer(u32 number, u32 gap) { return number + (number >= gap); }
    DEVICE u32 choices(u32 gap) const { return of(layer(0, gap)) * of(layer(1, gap)) * of(layer(2, gap)); }
};

// A list may be one push past what it is filled to.
constexpr u32 LAYER_ROOM = MAX_ROAD_HITS + LANES;
struct RoadLists {
    IndexPair pairs[2 * LANES];
    RoadRow roads[2 * LANES];
    u32 found[LAYERS * LAYER_ROOM];
};

struct RoadSearch {
    const PlacedHit* hits;
    // For each frame, where its layers start.
    const u32* starts;
    // The frame that the tracks count their hits from, and those whose hits a road may take.
    u32 first_frame;
    Rows frames;
    const PixelRules& rules;
    const TimedTrackSet& track_set;

    DEVICE u32 origin(u32 layer) const { return starts[LAYERS * first_frame + layer]; }
    DEVICE u32 first(u32 layer) const { return starts[LAYERS * frames.first + layer]; }
    DEVICE u32 end(u32 layer) const { return starts[LAYERS * frames.end + layer]; }
    DEVICE const Track& track(u32 row) const { return track_set.tracks.rows[row]; }
    DEVICE float time(u32 row) const { return track_set.times[row].time.mean; }

    // The short tracks go after the others. Returns false if the frame is past a limit or its budget.
    DEVICE bool operator()(const OrbitRow* orbits, Budget& budget, Workspace& workspace, List<TrackTriple>& triples) const {
        RoadLists& lists = *reinterpret_cast<RoadLists*>(workspace.take<u32>(sizeof(RoadLists) / sizeof(u32)).rows);
        List<IndexPair> pairs = {lists.pairs, 0};
        List<RoadRow> roads = {lists.roads, 0};
        u32* found = lists.found;
        for (u32 tried = 0; find_pairs(tried, pairs);) {
            if (!budget.affords_roads(pairs.count)) return false;
            open_roads(pairs, roads);
            for (u32 road = 0; road < roads.count; ++road) {
                u32 near = 0;
                for (u32 layer = 0; layer < LAYERS; ++layer) near += end(layer) - first(layer);
                if (!budget.affords_road_hits(near)) return false;
                if (!fit_choices(roads.rows[road], found, find_hits(roads.rows[road], found), orbits, budget, triples)) return false;
            }
        }
        return true;
    }

    // Lanes run over the frame's tracks and their partners, from `tried` on, until they have a round of pairs.
    DEVICE bool find_pairs(u32& tried, List<IndexPair>& pairs) const {
        const Rows own = track_set.own(), partners = track_set.partners();
        const u32 width = partners.end - partners.first, all = (own.end - own.first) * width;
        // The last round's pairs and roads must have been read before these take their place.
        __syncwarp();
        for (pairs.count = 0; tried < all && pairs.count < LANES; tried += LANES) {
            const u32 place = min(tried + lane(), all - 1), row = own.first + place / width, other = partners.first + place % width;
            const Helix one = track(row).helix, positron = track(other).helix;
            const bool is_first = !is_electron(rules.space.k, one);
            const bool passed = (tried + lane() < all) & !is_electron(rules.space.k, positron) & track_set.coincide(row, other) &
                                (!is_first | (track(row).hits() < track(other).hits())) &
                                pixels::is_clean(rules.k, one) & pixels::is_clean(rules.k, positron) &
                                pixels::recoil_pair(rules.k, one, is_first ? 1.0f : -1.0f, positron);
            pairs.push(passed, is_first ? IndexPair::of(row, other) : IndexPair::of(other, row));
        }
        __syncwarp();
        return pairs.count > 0;
    }

    DEVICE void open_roads(const List<IndexPair>& pairs, List<RoadRow>& roads) const {
        roads.count = 0;
        for (u32 start = 0; start < pairs.count; start += LANES) {
            RoadRow row = {{}, pairs.at(start)};
            const Helix helices[] = {track(row.pair.first()).helix, track(row.pair.second()).helix};
            const bool passed = pairs.has(start) & pixels::road_of(rules.k, helices, row.road);
            roads.push(passed, row);
        }
    }

    // Lanes hold hits. A road with too many in a layer gets none.
    DEVICE RoadCounts find_hits(const RoadRow& row, u32* found) const {
        __syncwarp();
        const float times[] = {time(row.pair.first()), time(row.pair.second())};
        const pixels::Span span = pixels::span_around(rules.k, times);
        RoadCounts counts = {0};
#pragma unroll 1
        for (u32 layer = 0; layer < LAYERS; ++layer) {
            List<u32> list = {found + layer * LAYER_ROOM, 0};
            const u32 taken[] = {track(row.pair.first()).hit(layer), track(row.pair.second()).hit(layer)};
            for (u32 start = first(layer); start < end(layer); start += LANES) {
                const PlacedHit hit = hits[min(start + lane(), end(layer) - 1)];
                const u32 place = start + lane() - origin(layer);
                list.push((start + lane() < end(layer)) & (place != taken[0]) & (place != taken[1]) & pixels::holds(rules.k, span, hit.time) &
                              pixels::holds(rules.k, row.road, pixels::around_target(rules.k, hit.point)),
                          place);
                if (list.count > MAX_ROAD_HITS) return {0};
            }
            counts.bytes |= list.count << 8 * layer;
        }
        __syncwarp();
        return counts;
    }

    // Lanes hold the ways to choose three hits.
    DEVICE bool fit_choices(const RoadRow& row, const u32* found, RoadCounts counts, const OrbitRow* orbits, Budget& budget,
                            List<TrackTriple>& triples) const {
        const u32 choices = counts.choices(0) + counts.choices(1) + counts.choices(2) + counts.choices(3);
        if (choices > rules.max_choices) return true;
        if (!budget.affords_short_track_fits(choices)) return false;
        for (u32 start = 0; start < choices; start += LANES) {
            u32 choice = min(start + lane(), choices - 1), gap = 0;
            for (; choice >= counts.choices(gap); ++gap) choice -= counts.choices(gap);
            Point points[3];
            float times[3];
            u64 places = ~0ull;
#pragma unroll
            for (u32 number = 0; number < 3; ++number) {
                const u32 layer = counts.layer(number, gap), place = found[layer * LAYER_ROOM + choice % counts.of(layer)];
                choice /= counts.of(layer);
                points[number] = pixels::around_target(rules.k, hits[origin(layer) + place].point);
                times[number] = hits[origin(layer) + place].time;
                places ^= u64(place ^ IndexPair::NONE) << 16 * (3 - layer);
            }
            Track third = {{u32(places >> 32)}, {u32(places)}, 0, {}};
            const bool passed = (start + lane() < choices) & pixels::short_track(rules.k, row.road, points, third.helix);
            // So far, each triple is one short track's.
            List<Track> fitted = {track_set.tracks.rows + track_set.tracks.count + triples.count, 0};
            List<TimeRow> own_times = {track_set.times + track_set.tracks.count + triples.count, 0};
            own_times.push(passed, {pixels::short_track_time(rules.k, times), 0});
            const Rows near = track_set.partners();
            if (!budget.affords_short_tracks(fitted.push(passed, third), near.end - near.first)) return false;
            __syncwarp();
            if (!take(row.pair, fitted.count, orbits, budget, triples)) return false;
        }
        return true;
    }

    // Lanes hold so many new short tracks. It gives them their penalties, and keeps those that are worth a vertex fit.
    DEVICE bool take(IndexPair pair, u32 count, const OrbitRow* orbits, Budget& budget, List<TrackTriple>& triples) const {
        const u32 start = track_set.tracks.count + triples.count, own = start + lane();
        bool passed = lane() < count;
        Track third = {};
        TimeRow own_time = {};
        if (passed) {
            const auto meets = [&](u32 other) { return track_set.coincide(own, other); };
            const float penalty = penalty_among(rules.space.k, track(own).helix, orbits, track_set.partners(), track_set, meets);
            third = track(own);
            own_time = track_set.times[own];
            third.helix.penalty = pixels::penalise_short_track(rules.k, penalty, own_time.time.chi2);
            const float penalties[] = {track(pair.first()).helix.penalty, track(pair.second()).helix.penalty};
            passed = pixels::is_worth_adding(rules.k, third.helix, penalties);
        }
        // They are compacted in place, so every lane must have read its row before any writes.
        __syncwarp();
        const u32 row = start + __popc(lanes_where(passed) & ((1u << lane()) - 1));
        if (passed) {
            track_set.tracks.rows[row] = third;
            track_set.times[row] = own_time;
        }
        const bool is_first = third.hits() < track(pair.first()).hits(), is_positron = is_electron(rules.space.k, track(pair.second()).helix);
        const IndexPair positrons = is_first ? IndexPair::of(row, pair.first()) : IndexPair::of(pair.first(), row);
        const u32 added = triples.push(passed, is_positron ? TrackTriple{positrons, pair.second()} : TrackTriple{pair, row});
        __syncwarp();
        return budget.affords_vertex_fits(added, Method::Pointing) && triples.count <= min(MAX_SHORT_TRACKS, rules.space.limits.candidates);
    }
};

static_assert(sizeof(RoadLists) + LANES * sizeof(u32) + MAX_SHORT_TRACKS * (sizeof(Track) + sizeof(TimeRow)) == WORDS_FOR_ROADS * sizeof(u32),
              "the host allows for these");
