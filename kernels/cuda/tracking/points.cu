// The search among points on a GPU. src/tracking/reference.rs states the same algorithm in plain loops.
//
//   block:  sort the hits -> for each station: extend tracks | list unused hits | seed tracks -> choose tracks
//   thread:   a hit                             a track                           a middle hit     a track
//
// Each `|` is a barrier: extending marks the hits that seeding must leave out, and seeding makes the tracks that the
// next station extends. A track has the place of its seed's middle hit, which puts tracks in the reference's order
// however the threads run. After Campora Perez, Neufeld and Riscos Nunez (2019).
#include "sort_points.cuh"

struct Track {
    // 0 if there is none in this place.
    u32 hits;
    u32 partner, third, previous, last;
    // Of the hits after the seed's.
    u32 first_link, last_link;
    unsigned short first_step, misses;
    float cost, leeway;
};

struct Link {
    u32 hit, next;
};

// Some consecutive places of a list whose end is joined to its start.
struct Window {
    u32 first, list, start, size;

    // The list is from `first` to before `end`.
    DEVICE static Window around(u32 centre, u32 size, u32 first, u32 end) {
        Window window = {first, end - first, 0, min(size, end - first)};
        if (window.size < window.list) window.start = window.wrap(centre - first + window.list - window.size / 2);
        return window;
    }

    DEVICE u32 wrap(u32 place) const { return place < list ? place : place - list; }
    DEVICE u32 place(u32 candidate) const { return first + wrap(start + candidate); }
};

struct Counts {
    u32 repeats, links, seeds;
    // The tracks that each step is to extend.
    u32 growing[MAX_STATIONS + 1];
};

struct Search {
    const Rules& rules;
    Counts& counts;
    u32 hit_count;
    Hits sorted;
    // For each hit, the highest rank among its tracks.
    u64* owners;
    Track* tracks;
    Link* links;
    // Two lists of tracks, which take turns.
    u32* growing;
    // The unused hits of four stations, and for each of their hits how many lie before it.
    u32 *unused, *unused_before;

    DEVICE Hit hit(u32 place) const { return sorted.hits[place]; }

    DEVICE void grow_in(u32 step, u32 track) const { growing[step % 2 * hit_count + atomicAdd(&counts.growing[step], 1u)] = track; }

    DEVICE void extend(u32 step, u32 number) const {
        const Station station = sorted.stations[step];
        Track& track = tracks[number];
        const u32 limit = tagged(rules.max_hit_cost, 0);
        u32 least = limit, chosen = 0;
        if (station.first < station.end) {
            const Hit last = hit(track.last);
            const Ray ray = ray_of_track(rules.k, hit(track.previous).point, last.point, station.z, track.leeway);
            float crossing[3];
            carry_to(rules.k, last.point, ray.slopes, station.z, crossing);
            const Window window = Window::around(sorted.centre(rules, station, crossing), rules.candidates, station.first, station.end);
#pragma unroll 1
            for (u32 candidate = 0; candidate < window.size; ++candidate) {
                least = min(least, tagged(hit_cost(rules.k, ray, last.point, hit(window.place(candidate)).point), candidate));
            }
            chosen = window.place(least & TAG_BITS);
        }
        if (least < limit) {
            // An event that runs out of links is given up in the end.
            const u32 link = min(atomicAdd(&counts.links, 1u), LINKS_PER_HIT * hit_count - 1);
            links[link].hit = chosen;
            (track.hits == 3 ? track.first_link : links[track.last_link].next) = link;
            track.previous = track.last, track.last = chosen, track.last_link = link;
            track.hits += 1, track.misses = 0, track.cost += cost_in(least);
            track.leeway = next_leeway(rules.k, track.leeway, cost_in(least));
            sorted.used[track.partner] = sorted.used[number] = sorted.used[track.third] = sorted.used[chosen] = 1;
        } else {
            track.misses += 1;
        }
        if (track.misses <= rules.max_misses) grow_in(step + 1, number);
    }

    DEVICE void list_unused(u32 step) const {
        const u32 end = sorted.stations[step].end;
        const auto is_unused = [&](u32 place) { return u32(place < end && !sorted.used[place]); };
        running_sums(sorted.stations[max(step, 3u) - 3].first, end + 1, is_unused, [&](u32 place, u32 counts, u32 before) {
            unused_before[place] = before;
            if (counts) unused[before] = place;
        });
    }

    DEVICE Window unused_around(u32 step, const Hit& middle, u32 size) const {
        const Station station = sorted.stations[step];
        if (station.first == station.end) return {};
        const u32 centre = sorted.centre(rules, station, middle.point);
        return Window::around(unused_before[centre], size, unused_before[station.first], unused_before[station.end]);
    }

    DEVICE void seed(u32 step, u32 place) const {
        const Hit middle = hit(place);
        const Window thirds = unused_around(step, middle, rules.thirds);
        const u32 limit = tagged(rules.max_seed_cost, 0);
        u32 least = limit, best_partner = 0;
#pragma unroll 1
        for (u32 gaps = 0; gaps < min(step - 1, 2u); ++gaps) {
            const Window partners = unused_around(step - 2 - gaps, middle, rules.partners);
#pragma unroll 1
            for (u32 turn = 0; turn < partners.size; ++turn) {
                const u32 partner = unused[partners.place(turn)], tag = (gaps * FIRST_GAP_PARTNER + turn) << PARTNER_SHIFT, before = least;
                if (gaps && !may_bridge_gap(rules.k, hit(partner).point, middle.point)) continue;
                const Ray ray = ray_of_pair(rules.k, hit(partner).point, middle.point, sorted.stations[step].z, gaps ? rules.gap_factor : 1.0f);
#pragma unroll 1
                for (u32 third = 0; third < thirds.size; ++third) {
                    least = min(least, tagged(hit_cost(rules.k, ray, middle.point, hit(unused[thirds.place(third)]).point), tag | third));
                }
                if (least < before) best_partner = partner;
            }
        }
        if (least == limit) return;
        const u32 third = unused[thirds.place(least % (1 << PARTNER_SHIFT))], gaps = ((least & TAG_BITS) >> PARTNER_SHIFT) / FIRST_GAP_PARTNER;
        tracks[place] = {3, best_partner, third, place, third, 0, 0, (unsigned short)(step - 2 - gaps), 0, cost_in(least), 1.0f};
        atomicAdd(&counts.seeds, 1u);
        grow_in(step + 1, place);
    }

    // From its first hit to its last.
    template <class Visit>
    DEVICE void for_each_hit(u32 number, Visit visit) const {
        const Track& track = tracks[number];
        visit(track.partner), visit(number), visit(track.third);
#pragma unroll 1
        for (u32 left = track.hits - 3, link = track.first_link; left > 0; --left, link = links[link].next) visit(links[link].hit);
    }

    DEVICE u64 rank_of(u32 number) const {
        const Track& track = tracks[number];
        const bool is_sound = track.hits > 0 && rules.clones.is_cheap_enough(track.hits, track.cost);
        return is_sound ? rank_of_any(track.hits, track.cost, number) : 0;
    }

    DEVICE void claim_hits(u32 number) const {
        Track& track = tracks[number];
        if (track.hits == 0) return;
        const float z_behind = track.first_step > 0 ? sorted.stations[track.first_step - 1].z : not_a_number();
        track.cost = final_cost(rules.k, track.cost, hit(track.partner).point, hit(track.last).point, z_behind);
        const u64 rank = rank_of(number);
        for_each_hit(number, [&](u32 place) { atomicMax(&owners[place], rank); });
    }

    DEVICE void drop_if_clone(u32 number) const {
        const u64 rank = rank_of(number);
        u32 own = 0;
        if (rank > 0) for_each_hit(number, [&](u32 place) { own += owners[place] == rank; });
        if (!rules.clones.stands_alone(tracks[number].hits, own)) tracks[number].hits = 0;
    }

    DEVICE void write(u32 number, u32* out) const {
        const Track& track = tracks[number];
        Fit fit = fit_around(rules.k, hit(track.partner).point);
        u32* id = out + TRACK_HEAD_WORDS + track.hits;
        for_each_hit(number, [&](u32 place) { fit = fit_with(rules.k, fit, hit(place).point), *--id = hit(place).id; });
        const Line line = fitted_line(rules.k, fit, float(track.hits));
        write_head(out, rules.is_in_beam ? stated_at(rules.k, line, hit(track.last).point[2]) : nearest_to_beam(rules.k, line), track.cost, track.hits);
    }
};

static_assert(POINT_WORDS_PER_HIT * sizeof(u32) == sizeof(Hit) + sizeof(u64) + sizeof(Track) + LINKS_PER_HIT * sizeof(Link) + 6 * sizeof(u32));

extern "C" __global__ void __launch_bounds__(THREADS, 4)
    search_points(const float* __restrict__ items, const u32* __restrict__ table, const Rules rules, u32* workspaces, Results* results, u32* out) {
    __shared__ Station stations[MAX_STATIONS];
    __shared__ Counts counts;
    Event event = Event::of(table, rules.layers, workspaces);
    const u32 hits = event.hits();
    Search search = {rules, counts, hits};
    search.sorted.hits = event.take<Hit>(hits), search.owners = event.take<u64>(hits);
    search.tracks = event.take<Track>(hits), search.links = event.take<Link>(LINKS_PER_HIT * hits);
    search.sorted.starts = event.take<u32>(hits + 1), search.sorted.used = event.take<u32>(hits), search.sorted.stations = stations;
    search.growing = event.take<u32>(2 * hits), search.unused = event.take<u32>(hits), search.unused_before = event.take<u32>(hits + 1);

    for_each(0, sizeof(Counts) / sizeof(u32), [&](u32 word) { reinterpret_cast<u32*>(&counts)[word] = 0; });
    for_each(0, hits, [&](u32 place) { search.tracks[place].hits = 0, search.owners[place] = 0; });
    if (!sort_points(items, event, rules, search.sorted, search.unused, search.unused_before)) return results->give_up(Reason::Damaged);
    mark_repeats(rules, search.sorted, counts.repeats);

#pragma unroll 1
    for (u32 step = 2; step < rules.stations(); ++step) {
        for_each(0, counts.growing[step], [&](u32 row) { search.extend(step, search.growing[step % 2 * hits + row]); });
        search.list_unused(step);
        const u32 first = search.unused_before[stations[step - 1].first], end = search.unused_before[stations[step - 1].end];
        for_each(first, end, [&](u32 row) { search.seed(step, search.unused[row]); });
        __syncthreads();
    }
    if (3 * counts.seeds + counts.links > LINKS_PER_HIT * hits) return results->give_up(Reason::TooManyTracks);

    for_each(0, hits, [&](u32 number) { search.claim_hits(number); });
    __syncthreads();
    for_each(0, hits, [&](u32 number) { search.drop_if_clone(number); });
    u32* offsets = search.unused;
    const auto words_of = [&](u32 number) { return search.tracks[number].hits ? TRACK_HEAD_WORDS + search.tracks[number].hits : 0; };
    const u32 length = running_sums(0, hits, words_of, [&](u32 number, u32, u32 before) { offsets[number] = before; });
    out += results->reserve(length, counts.repeats);
    for_each(0, hits, [&](u32 number) {
        if (search.tracks[number].hits) search.write(number, out + offsets[number]);
    });
}
