// The published method: F. V. Henkys, "Online Event Selection using GPUs for the Mu3e Experiment" (Mainz, 2022).
#pragma once

#include "combine.cuh"
#include "seed.cuh"
#include "vertex_fit.cuh"

struct CircleCrossing {
    Xy xy;
    float weight;
    bool usable;
};

DEVICE CircleCrossing circle_crossing(const Helix& one, const Helix& other, float side, const Settings& settings) {
    const Xy between = other.centre - one.centre;
    const float per_distance2 = inverse(between.norm2());
    const float along = fmaf((squared(one.radius) - squared(other.radius)) * per_distance2, 0.5f, 0.5f);
    const float across = sqrtf(fmaf(squared(one.radius), per_distance2, -squared(along))) * side;
    const Xy xy = between.left().fma(across, between.fma(along, one.centre));
    const float variance =
        one.approach(xy, settings.detector).variance + other.approach(xy, settings.detector).variance;
    return {xy, inverse(variance), xy.norm2() < squared(settings.thesis.max_crossing_radius_mm)};
}

DEVICE Vertex vertex_at(Xy xy, const Helix (&tracks)[3], const DetectorSettings& detector) {
    const Approach approaches[] = {tracks[0].approach(xy, detector), tracks[1].approach(xy, detector),
                                   tracks[2].approach(xy, detector)};
    float weight = 0.0f, weighted_z = 0.0f, chi2 = 0.0f;
#pragma unroll
    for (const Approach& approach : approaches) {
        weight = weight + inverse(approach.variance);
        weighted_z = weighted_z + approach.point.z / approach.variance;
    }
    const Point point = {xy, weighted_z / weight};
#pragma unroll
    for (const Approach& approach : approaches) chi2 = chi2 + (approach.point - point).norm2() / approach.variance;
    return {point, chi2, inverse(weight) * 3.0f};
}

struct Thesis {
    static constexpr bool COMPARES_TRACKS = false;

    DEVICE static bool pair(Point a, Point b, const Settings& settings) {
        const auto& radius = settings.detector.layer_radius_mm;
        return settings.thesis.min_cos_phi_01 * radius[0] * radius[1] < a.xy.dot(b.xy);
    }

    DEVICE static bool window(Point a, Point b, const Settings& settings, Window& window) {
        const auto& radius = settings.detector.layer_radius_mm;
        const float middle = fmaf(b.z - a.z, (radius[2] - radius[1]) / (radius[1] - radius[0]), b.z);
        window = {b.xy, settings.thesis.min_cos_phi_12 * radius[1] * radius[2], {0.0f, 0.0f},
                  middle - settings.thesis.max_z_residual_mm, middle + settings.thesis.max_z_residual_mm};
        return true;
    }

    DEVICE static bool seed(Point a, Point b, Point c, const Settings& settings, Prediction& prediction) {
        const Seed seed = Seed::through(a, b, c);
        const Crossing crossing = seed.cross_layer_3(c, settings.detector);
        prediction = Prediction::around(crossing.point, times_sign_of(GREATEST_FLOAT, crossing.reach));
        return squared(settings.thesis.min_radius_mm) < seed.radius2 &&
               seed.radius2 < squared(settings.thesis.max_radius_mm);
    }

    DEVICE static bool track(const Point (&hits)[LAYERS], const Settings& settings, Helix& helix) {
        Perigee perigee;
        return fit_helix(hits, settings, helix, perigee);
    }

    DEVICE static bool couple(const Helix&, const Helix&, const Settings&) { return true; }

    DEVICE static bool triple(const Couple& one, const Couple& other, const Settings& settings) {
        return fabsf(one.energy + other.energy) < settings.vertex.max_energy_error_mev;
    }

    DEVICE static bool vertex(const Contender& contender, const Settings& settings, Vertex& best, float& score) {
        const auto& tracks = contender.helices;
        best = {{{GREATEST_FLOAT, GREATEST_FLOAT}, GREATEST_FLOAT}, GREATEST_FLOAT, GREATEST_FLOAT};
        // Crossings are worked out again rather than kept: most are unusable, and registers are scarce.
#pragma unroll 1
        for (int sides = 0; sides < 8; ++sides) {
            const CircleCrossing u = circle_crossing(tracks[0], tracks[1], sides & 4 ? -1.0f : 1.0f, settings);
            if (!u.usable) continue;
            const CircleCrossing v = circle_crossing(tracks[1], tracks[2], sides & 2 ? -1.0f : 1.0f, settings);
            if (!v.usable) continue;
            const CircleCrossing w = circle_crossing(tracks[2], tracks[0], sides & 1 ? -1.0f : 1.0f, settings);
            if (!w.usable) continue;
            const Xy sum = u.xy * u.weight + v.xy * v.weight + w.xy * w.weight;
            const Vertex vertex = vertex_at(sum * inverse(u.weight + v.weight + w.weight), tracks, settings.detector);
            if (vertex.chi2 < best.chi2) best = vertex;
        }
        score = best.chi2;
        return best.chi2 < GREATEST_FLOAT && best.cut(tracks, settings);
    }

    DEVICE static float threshold(const Settings&) { return GREATEST_FLOAT; }
};
