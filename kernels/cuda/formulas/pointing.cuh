// The default method: at every step, a combination must still be able to come from the target.
#pragma once

#include "combine.cuh"
#include "score.cuh"
#include "seed.cuh"

constexpr float ENDPOINT_MEV = MUON_MASS_MEV / 2.0f;

struct Range {
    float least, greatest;
};

struct Path {
    float length, drift2;
};

struct Chord {
    Point a, b;
    Xy heading;
    float tan_dip, offset, product;

    DEVICE static Chord between(Point a, Point b) {
        const Point step = b - a;
        const float per_length = inverse(sqrtf(step.xy.norm2()));
        const Xy heading = step.xy * per_length;
        return {a, b, heading, step.z * per_length, heading.cross(a.xy), a.xy.dot(b.xy)};
    }

    DEVICE float greatest_perigee(const Settings& settings) const {
        const DetectorSettings& detector = settings.detector;
        const float widest = detector.target_radius_mm + settings.seed.target_margin_mm;
        const float shortest_lead = sqrtf(squared(detector.layer_radius_mm[0]) - squared(detector.target_radius_mm));
        const float lead = at_least(heading.dot(a.xy), shortest_lead);
        const float z = fmaf(fabsf(tan_dip), -settings.seed.path_margin_mm, fabsf(fmaf(tan_dip, -lead, a.z)));
        const float widening = squared(tan_dip * target_slope(detector)) + 1.0f;
        return at_most(fmaf(z, -target_slope(detector), widest) * widening, widest);
    }

    DEVICE Range half_curvatures(const Settings& settings) const {
        const float perigee = greatest_perigee(settings);
        const float apex = settings.detector.layer_radius_mm[3] - settings.seed.reach_margin_mm;
        const float inner = at_least(fmaf(perigee, -perigee, product), 1.0f);
        const float outer = -product + squared(apex);
        const float per_both = inverse(inner * outer);
        const float per_inner = per_both * outer, per_outer = per_both * inner;
        return {at_least((-perigee - offset) * per_inner, (offset - apex) * per_outer),
                at_most((perigee - offset) * per_inner, (offset + apex) * per_outer)};
    }

    DEVICE Xy cross_layer_2(float half_curvature, const Settings& settings) const {
        const float layer2 = squared(settings.detector.layer_radius_mm[2]);
        const Xy normal = (a.xy + b.xy).fma(half_curvature, heading.left());
        const float distance = fmaf(half_curvature, product + layer2, offset);
        const float normal2 = normal.norm2();
        const float half_chord = sqrtf(at_least(fmaf(normal2, layer2, -squared(distance)), 0.0f));
        return normal.left().fma(-half_chord, normal * distance) * inverse(normal2);
    }

    DEVICE Path path_to(Xy point, float gap) const {
        const Xy step = point - b.xy;
        const float drift2 = squared(heading.cross(step));
        return {fmaf(drift2, 2.0f / (3.0f * gap), heading.dot(step)), drift2};
    }
};

struct Pointing {
    static constexpr bool COMPARES_TRACKS = true;

    DEVICE static bool pair(Point a, Point b, const Settings& settings) {
        const Point step = b - a;
        const float chord2 = step.xy.norm2();
        const float axis_z = fmaf(a.z, chord2, -(step.z * a.xy.dot(step.xy)));
        return (chord2 < squared(settings.seed.max_chord_mm)) & (fabsf(axis_z) < chord2 * settings.seed.max_axis_z_mm);
    }

    DEVICE static bool window(Point a, Point b, const Settings& settings, Window& window) {
        const float layer_2 = settings.detector.layer_radius_mm[2];
        const float gap = layer_2 - settings.detector.layer_radius_mm[1];
        const Chord chord = Chord::between(a, b);
        const Range range = chord.half_curvatures(settings);

        const float margin = settings.detector.scattering_mev[1] / (ENDPOINT_MEV * gap);
        const Xy right = chord.cross_layer_2(range.least - margin, settings);
        const Xy left = chord.cross_layer_2(range.greatest + margin, settings);
        const float inverse_span = inverse(sqrtf((left - right).norm2()));
        const Xy facing = (right - left).left() * inverse_span;
        const float beyond = facing.dot(right);

        const Path to_right = chord.path_to(right, gap), to_left = chord.path_to(left, gap);
        const float middle_path = chord.path_to(facing * layer_2, gap).length;
        const float sideways = (to_left.length - to_right.length) * inverse_span;
        const float forwards = fmaf(to_left.length + to_right.length, -0.5f, middle_path) / (-beyond + layer_2);
        const float softness = fmaf(to_left.drift2 + to_right.drift2, 0.5f / squared(gap), 1.0f);
        const float middle = fmaf(fmaf(forwards, -layer_2, middle_path), chord.tan_dip, b.z);
        const float half_width = fmaf(chord.tan_dip, chord.tan_dip, 1.0f) * softness * settings.seed.window_mm;
        window = {facing, beyond, facing.left().fma(sideways, facing * forwards) * -chord.tan_dip,
                  middle - half_width, middle + half_width};
        return fabsf(chord.tan_dip) < settings.seed.max_tan_dip && range.least < range.greatest;
    }

    DEVICE static bool seed(Point a, Point b, Point c, const Settings& settings, Prediction& prediction) {
        const DetectorSettings& detector = settings.detector;
        const Seed seed = Seed::through(a, b, c);
        const float secant2 = fmaf(seed.tan_dip, seed.tan_dip, 1.0f);
        const float momentum2 = seed.radius2 * secant2 * squared(mev_per_mm(detector));

        const float chord2 = (b.xy - a.xy).norm2();
        const float kink = fmaf(seed.tan_dip, -sqrtf(chord2), b.z - a.z);
        const float scale = chord2 * squared(secant2) * fmaf(secant2, 0.5f, 0.5f);
        const float kink2 = squared(kink) * at_most(momentum2, squared(ENDPOINT_MEV));

        const Crossing crossing = seed.cross_layer_3(c, detector);
        const float gap = detector.layer_radius_mm[3] - detector.layer_radius_mm[2];
        const float lever2 = squared(crossing.chord2) * secant2 * squared(settings.track.max_miss_mev / gap);
        const float inverse_pt2 = seed.inverse_diameter2 * (4.0f / squared(mev_per_mm(detector)));
        prediction = Prediction::around(crossing.point, lever2 * at_least(inverse_pt2, inverse(squared(ENDPOINT_MEV))));
        return momentum2 < squared(settings.track.max_momentum_mev) &&
               kink2 < scale * squared(settings.seed.max_kink_mev);
    }

    DEVICE static bool track(const Point (&hits)[LAYERS], const Settings& settings, Helix& helix) {
        const DetectorSettings& detector = settings.detector;
        Perigee perigee;
        const bool fits = fit_helix(hits, settings, helix, perigee);
        const float inverse_momentum = inverse(helix.momentum);
        const float widest = fmaf(inverse_momentum, settings.track.max_target_miss_mm_mev, detector.target_radius_mm);
        const float steepness2 = squared(helix.tan_dip * target_slope(detector)) * perigee.stretch;
        const float room = fmaf(fabsf(helix.perigee_z), -target_slope(detector), widest);

        const float half_path = sqrtf(fmaf(widest, widest, -perigee.distance2) * perigee.stretch);
        const float padding = helix.secant2() * inverse_momentum * settings.vertex.z_padding_mm_mev;
        helix.z_spread = fmaf(fabsf(helix.tan_dip), half_path, padding);
        return fits && perigee.distance2 < squared(widest) &&
               perigee.distance2 * at_least(-steepness2 + 1.0f, 0.0f) < room * fabsf(room);
    }

    DEVICE static bool couple(const Helix& positron, const Helix& electron, const Settings& settings) {
        const DetectorSettings& detector = settings.detector;
        const VertexSettings& limits = settings.vertex;
        const float spent = (positron.penalty + electron.penalty) * inverse(settings.score.track_budget);
        const float z_gap = fabsf(positron.perigee_z - electron.perigee_z);
        const float centres2 = (positron.centre - electron.centre).norm2();
        const float pz = positron.pz(detector) + electron.pz(detector);
        const float recoil = sqrtf(fmaf(centres2, squared(mev_per_mm(detector)), squared(pz)));
        const float error =
            (recoil + positron.momentum + (electron.momentum - MUON_MASS_MEV)) * inverse(limits.max_recoil_error_mev);
        return spent < 1.0f && z_gap < positron.z_spread + electron.z_spread &&
               squared(limits.min_centre_distance_mm) < centres2 && fmaf(error, error, spent) < 1.0f;
    }

    DEVICE static bool triple(const Couple& one, const Couple& other, const Settings& settings) {
        const VertexSettings& limits = settings.vertex;
        const float energy = (one.energy + other.energy) * inverse(limits.max_energy_error_mev);
        const float pz = (one.pz + other.pz) * inverse(limits.max_pz_mev);
        const Xy balance = (one.balance + other.balance) * inverse(limits.max_balance_radius_mm);
        const float spent = (one.penalty + other.penalty) * inverse(settings.score.track_budget);
        return fabsf(one.perigee_z - other.perigee_z) < one.z_spread + other.z_spread &&
               balance.dot_plus(balance, fmaf(energy, energy, fmaf(pz, pz, spent))) < 1.0f;
    }

    DEVICE static bool vertex(const Contender& contender, const Settings& settings, Vertex& vertex, float& score) {
        if (!(contender.shared_hits < 2.0f)) return false;
        vertex = fit_vertex(contender.helices, settings.detector);
        if (!vertex.cut(contender.helices, settings)) return false;
        score = VertexTerms::of(contender, vertex, settings.detector).score(contender.helices, settings.score);
        return true;
    }

    DEVICE static float threshold(const Settings& settings) { return settings.score.threshold; }
};
