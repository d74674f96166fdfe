// The search among R and phi strips on a GPU. The files of src/tracking/strips state the same steps.
//
//   block:  sort the hits -> for each station: try radial tracks | store them -> add phi hits -> choose tracks
//   thread:   a zone                            a starting hit                    a track          a track
//
// A trial is followed without noting its hits, and the best once more to note them, so no thread needs an array of its
// own. The barrier `|` keeps the marks of a station's tracks from the other trials of that station.
#include "sort_strips.cuh"

struct Track {
    // 0 if it is out.
    u64 rank;
    // From the outermost on. There is a phi hit, or NO_HIT, for each R hit.
    unsigned short radial[STATIONS], phi[STATIONS];
    u32 radial_hits, phi_hits;
    float radial_cost, cost;
    // Stated at the mean of its hits.
    Line line;
    // It has had no phi hits yet, or has lost them to others.
    u32 is_to_try;
    // Its rank stands, and it is not the lesser piece of another.
    u32 is_chosen;
    // In the product.
    u32 offset;

    DEVICE u32 count() const { return radial_hits + phi_hits; }

    template <class Visit>
    DEVICE void for_each_hit(Visit visit) const {
#pragma unroll 1
        for (u32 place = 0; place < radial_hits; ++place) {
            visit(radial[place]);
            if (phi[place] != NO_HIT) visit(phi[place]);
        }
    }
};

struct Trial {
    u32 count;
    float cost;
};

struct RadialSearch {
    const Rules& rules;
    const Geometry& geometry;
    Hits sorted;
    // From a module to the next on its side. Past either end, the sum is no module.
    u32 inwards;

    // `noted` takes the hits after the first two, unless it is null.
    DEVICE Trial follow(const Hit& start, const Hit& second, unsigned short* noted) const {
        Trial trial = {2, float(second.module() != start.module() + inwards) * rules.radial_miss_cost};
        Hit previous = start, last = second;
#pragma unroll 1
        for (u32 module = second.module() + inwards, misses = 0; module < MODULES && misses <= rules.radial_max_misses; module += inwards) {
            const RadialAim aim = radial_aim(rules.k, previous.value, last.value, geometry.z[module]);
            if (!meets_sensor(rules.k, aim)) break;
            const auto cost_of = [&](const float (&ring)[2]) { return radial_cost(rules.k, aim, ring[0]); };
            u32 hit;
            float cost;
            if (sorted.cheapest(2 * module, start.zone, rules.radial_max_cost, cost_of, hit, cost)) {
                if (noted) noted[trial.count] = hit;
                trial.count += 1, trial.cost += cost;
                previous = last, last = sorted.hits[hit], misses = 0;
            } else {
                trial.cost += rules.radial_miss_cost, misses += 1;
            }
        }
        return trial;
    }

    // The second hit of the best track from this one, or NO_HIT.
    DEVICE u32 best_second(const Hit& start) const {
        Trial best = {0, 0.0f};
        u32 chosen = NO_HIT;
#pragma unroll 1
        for (u32 turn = 0, module = start.module() + inwards; turn < 2 && module < MODULES && best.count < TRUSTED_HITS; ++turn, module += inwards) {
#pragma unroll 1
            for (u32 place = sorted.first(2 * module, start.zone); place < sorted.end(2 * module, start.zone); ++place) {
                const Hit second = sorted.hits[place];
                if (second.is_used || !may_start(rules.k, start.value, second.value)) continue;
                const Trial trial = follow(start, second, nullptr);
                if (trial.count > best.count || (trial.count == best.count && trial.cost < best.cost)) best = trial, chosen = place;
            }
        }
        return best.count >= MIN_HITS ? chosen : NO_HIT;
    }

    DEVICE void store(u32 start, u32 second, Track& track) const {
        track.radial[0] = start, track.radial[1] = second;
        const Trial trial = follow(sorted.hits[start], sorted.hits[second], track.radial);
        track.radial_hits = trial.count, track.radial_cost = trial.cost, track.is_to_try = true;
        if (trial.count < TRUSTED_HITS) return;
#pragma unroll 1
        for (u32 place = 0; place < trial.count; ++place) sorted.hits[track.radial[place]].is_used = 1;
    }
};

struct Crossing {
    Circle circle;
    u32 sensor, zone;
};

struct Point {
    float at[3];
};

struct PhiSearch {
    const Rules& rules;
    const Geometry& geometry;
    Hits sorted;
    Track& track;
    float slope;

    DEVICE Crossing crossing(u32 place) const {
        const Hit hit = sorted.hits[track.radial[place]];
        float ring[2];
        beside(rules.k, hit.value, slope, ring);
        const u32 zone = !meets_inner_strips(rules.k, ring);
        return {circle_of(rules.k, ring, geometry.stereo[flip(hit.module())][zone]), hit.sensor() + 1, zone};
    }

    DEVICE Point point(const Crossing& crossing, u32 hit) const {
        Point point;
        point_on(rules.k, crossing.circle, sorted.hits[hit].value, point.at);
        return point;
    }

    DEVICE Trial follow(Point previous, Point last, u32 inner, bool notes_hits) const {
        Trial trial = {2, impact_cost(rules.k, previous.at, last.at)};
#pragma unroll 1
        for (u32 place = inner + 1, misses = 0; place < track.radial_hits && misses <= rules.phi_max_misses; ++place) {
            const Crossing next = crossing(place);
            const PhiAim aim = phi_aim(rules.k, previous.at, last.at, next.circle);
            const auto cost_of = [&](const float (&strip)[2]) { return phi_cost(rules.k, aim, strip); };
            u32 hit;
            float cost;
            if (sorted.cheapest(next.sensor, next.zone, rules.phi_max_cost, cost_of, hit, cost)) {
                if (notes_hits) track.phi[place] = hit;
                trial.count += 1, trial.cost += cost;
                previous = last, last = point(next, hit), misses = 0;
            } else {
                misses += 1;
            }
        }
        trial.cost += float(track.radial_hits - trial.count) * rules.phi_miss_cost;
        return trial;
    }

    // Seed 0 is the track's modules 0 and 1, seed 1 is 0 and 2, and seed 2 is 1 and 2.
    DEVICE static u32 outer_of(u32 seed) { return seed / 2; }
    DEVICE static u32 inner_of(u32 seed) { return seed ? 2 : 1; }

    DEVICE void add_hits() const {
        const Hit start = sorted.hits[track.radial[0]];
        const float (&axis)[2] = geometry.zone_axes[start.module() % 2][start.zone];
        Trial best = {0, NEVER};
        u32 best_seed = 0, best_first = 0, best_second = 0;
#pragma unroll 1
        for (u32 seed = 0; seed < 3 && inner_of(seed) + 1 < track.radial_hits && !(best.cost < rules.phi_miss_cost); ++seed) {
            const Crossing outer = crossing(outer_of(seed)), inner = crossing(inner_of(seed));
#pragma unroll 1
            for (u32 first = sorted.first(outer.sensor, outer.zone); first < sorted.end(outer.sensor, outer.zone); ++first) {
                const Point from = point(outer, first);
                if (!is_in_zone(rules.k, outer.circle, from.at, axis)) continue;
                const auto cost_of = [&](const float (&strip)[2]) { return turn_cost(rules.k, inner.circle, from.at, strip, axis); };
                u32 second;
                float turn;
                if (!sorted.cheapest(inner.sensor, inner.zone, rules.max_squared_turn, cost_of, second, turn)) continue;
                const Trial trial = follow(from, point(inner, second), inner_of(seed), false);
                if (trial.count >= MIN_HITS && trial.cost < best.cost) best = trial, best_seed = seed, best_first = first, best_second = second;
            }
        }
#pragma unroll 1
        for (u32 place = 0; place < track.radial_hits; ++place) track.phi[place] = NO_HIT;
        track.phi_hits = best.count, track.cost = track.radial_cost + best.cost;
        if (best.count == 0) return;
        const u32 outer = outer_of(best_seed), inner = inner_of(best_seed);
        track.phi[outer] = best_first, track.phi[inner] = best_second;
        follow(point(crossing(outer), best_first), point(crossing(inner), best_second), inner, true);
    }

    template <class Visit>
    DEVICE void for_each_point(Visit visit) const {
#pragma unroll 1
        for (u32 place = 0; place < track.radial_hits; ++place) {
            if (track.phi[place] == NO_HIT) continue;
            const Crossing own = crossing(place);
            visit(place, point(own, track.phi[place]), own.circle.radius);
        }
    }

    // Drops the worst phi hit and fits again, until none is too far from the line.
    DEVICE void fit() const {
#pragma unroll 1
        for (; track.phi_hits >= MIN_HITS; track.phi_hits -= 1, track.cost += rules.phi_miss_cost) {
            Fit sums = {};
            u32 count = 0, worst = NO_HIT;
            for_each_point([&](u32, const Point& point, float) {
                if (count++ == 0) sums = fit_around(rules.k, point.at);
                sums = fit_with(rules.k, sums, point.at);
            });
            const Line line = track.line = fitted_line(rules.k, sums, float(count));
            float most = rules.max_residual_cost;
            for_each_point([&](u32 place, const Point& point, float radius) {
                const float cost = residual_cost(rules.k, line, point.at, radius);
                if (most < cost) worst = place, most = cost;
            });
            if (worst == NO_HIT) return;
            track.phi[worst] = NO_HIT;
        }
    }
};

DEVICE void claim_hits(Track& track, u32 number, const Hits& sorted, u64* owners, const Geometry& geometry, const Rules& rules) {
    if (track.is_to_try) {
        const float slope = radial_slope(rules.k, sorted.hits[track.radial[0]].value, sorted.hits[track.radial[track.radial_hits - 1]].value);
        const PhiSearch search = {rules, geometry, sorted, track, slope};
        search.add_hits();
        search.fit();
    }
    const bool is_sound = track.phi_hits >= MIN_HITS && rules.clones.is_cheap_enough(track.phi_hits, track.cost);
    track.rank = is_sound ? rank_of_any(track.count(), track.cost, number) : 0;
    if (is_sound) track.for_each_hit([&](u32 hit) { atomicMax(&owners[hit], track.rank); });
}

// A track that is left with too few of its hits is out. No track takes the phi hits of the others, from here on.
DEVICE void settle(Track& track, const Hits& sorted, const u64* owners, const Rules& rules) {
    u32 own = 0;
    if (track.rank > 0) track.for_each_hit([&](u32 hit) { own += owners[hit] == track.rank; });
    const bool stands_alone = rules.clones.stands_alone(track.count(), own);
    track.is_to_try = track.rank > 0 && !stands_alone;
    if (!stands_alone) track.rank = 0;
#pragma unroll 1
    for (u32 place = 0; stands_alone && place < track.radial_hits; ++place) {
        if (track.phi[place] != NO_HIT) sorted.hits[track.phi[place]].value[0] = not_a_number();
    }
}

DEVICE u64 modules_of(const Track& track, const Hits& sorted) {
    u64 modules = 0;
#pragma unroll 1
    for (u32 place = 0; place < track.radial_hits; ++place) modules |= u64(1) << sorted.hits[track.radial[place]].module();
    return modules;
}

DEVICE bool is_lesser_piece(const Track* tracks, u32 count, u32 number, const Hits& sorted, const Rules& rules) {
    const Track& track = tracks[number];
    const u32 limit = tagged(rules.max_squared_piece_angle, 0);
    u32 least = limit;
#pragma unroll 1
    for (u32 other = 0; other < count; ++other) {
        if (other == number || tracks[other].rank == 0) continue;
        least = min(least, tagged(slope_difference(rules.k, track.line.slopes, tracks[other].line.slopes), other));
    }
    if (least == limit) return false;
    const Track& other = tracks[least & TAG_BITS];
    const u64 common = modules_of(track, sorted) & modules_of(other, sorted);
    return other.rank > track.rank && (common & (common - 1)) == 0 && lines_meet(rules.k, track.line, other.line);
}

// Its hits go by rising layer.
DEVICE void write(const Track& track, const Hits& sorted, const Rules& rules, u32* out) {
    write_head(out, nearest_to_beam(rules.k, track.line), track.cost, track.count());
    out += TRACK_HEAD_WORDS;
#pragma unroll 1
    for (u32 turn = 0; turn < track.radial_hits; ++turn) {
        const u32 place = track.radial[0] < track.radial[1] ? turn : track.radial_hits - 1 - turn;
        *out++ = sorted.hits[track.radial[place]].id;
        if (track.phi[place] != NO_HIT) *out++ = sorted.hits[track.phi[place]].id;
    }
}

static_assert(STRIP_WORDS_PER_HIT * sizeof(u32) == sizeof(Hit) + sizeof(u64) + sizeof(u32));
static_assert(STRIP_WORDS_PER_TRACK * sizeof(u32) == sizeof(Track));

extern "C" __global__ void __launch_bounds__(THREADS, 4)
    search_strips(const u32* __restrict__ items, const u32* __restrict__ table, const Rules rules, u32* workspaces, Results* results, u32* out,
                  const Geometry* __restrict__ geometry) {
    __shared__ u32 starts[ZONES * SENSORS + 1], repeats;
    Event event = Event::of(table, SENSORS, workspaces);
    // A hit starts one track each way at most.
    const u32 hits = event.hits(), room = min(rules.tracks, 2 * hits);
    const Hits sorted = {event.take<Hit>(hits), starts};
    u64* owners = event.take<u64>(hits);
    Track* tracks = event.take<Track>(room);
    u32* seconds = event.take<u32>(hits);

    const Reason reason = sort_strips(items, event, *geometry, rules, sorted, repeats);
    if (reason != Reason::None) return results->give_up(reason);

    u32 count = 0;
#pragma unroll 1
    for (u32 turn = 0; turn < 2 * (STATIONS - 2); ++turn) {
        const bool is_forward = turn < STATIONS - 2;
        const u32 left = 4 * (is_forward ? STATIONS - 1 - turn : turn - (STATIONS - 2));
        const RadialSearch search = {rules, *geometry, sorted, is_forward ? 0u - 2 : 2};
        // The left phi sensor lies between the two R sensors.
        const u32 first = sorted.first(left, 0), end = sorted.first(left + 3, 0);
        for_each(first, end, [&](u32 place) {
            const Hit start = sorted.hits[place];
            seconds[place] = start.is_used || start.sensor() % 2 ? NO_HIT : search.best_second(start);
        });
        count += running_sums(first, end, [&](u32 place) { return u32(seconds[place] != NO_HIT); }, [&](u32 place, u32 starts_one, u32 before) {
            if (starts_one && count + before < room) search.store(place, seconds[place], tracks[count + before]);
        });
        if (count > rules.tracks) return results->give_up(Reason::TooManyTracks);
    }

    // A round's claims must all be in before any is settled, and all be settled before the next round reads the hits.
#pragma unroll 1
    for (u32 round = 0; round < ROUNDS; ++round) {
        for_each(0, hits, [&](u32 place) { owners[place] = 0; });
        __syncthreads();
        for_each(0, count, [&](u32 number) { claim_hits(tracks[number], number, sorted, owners, *geometry, rules); });
        __syncthreads();
        for_each(0, count, [&](u32 number) { settle(tracks[number], sorted, owners, rules); });
        __syncthreads();
    }
    for_each(0, count, [&](u32 number) { tracks[number].is_chosen = tracks[number].rank > 0 && !is_lesser_piece(tracks, count, number, sorted, rules); });
    const auto words_of = [&](u32 number) { return tracks[number].is_chosen ? TRACK_HEAD_WORDS + tracks[number].count() : 0; };
    const u32 length = running_sums(0, count, words_of, [&](u32 number, u32, u32 before) { tracks[number].offset = before; });
    out += results->reserve(length, repeats);
    for_each(0, count, [&](u32 number) {
        if (tracks[number].is_chosen) write(tracks[number], sorted, rules, out + tracks[number].offset);
    });
}
