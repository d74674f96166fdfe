// Generated from the Rust in src/mu3e. See docs/contributing.md, and do not edit.
#pragma once

#include "formulas.cuh"

namespace pixels {

// Each is worked out on the host, from the settings that it is named after.
struct Constants {
    float hit_sigmas_and_resolution_ns;
    float hit_sigmas_and_resolution_ns_2;
    float hit_sigmas_and_resolution_ns_3;
    float hit_sigmas_and_resolution_ns_4;
    float centre_mm0;
    float centre_mm1;
    float resolution_ns_and_step_ns;
    float resolution_ns_and_step_ns_and_track_sigmas;
    float track_weight;
    float resolution_ns_and_step_ns_2;
    float vertex_weight;
    float field_tesla;
    float hit_error_mm;
    float scattering_mev0;
    float field_tesla_2;
    float field_tesla_3;
    float target_half_length_mm_and_target_radius_mm;
    float target_radius_mm;
    float vertex_chi2;
    float energy_sum;
    float momentum_sum;
    float shared_hit;
    float target_distance;
    float target_half_length_mm_and_target_radius_mm_2;
    float centre_mm2;
};

struct Placement {
    float origin[4];
    float row[4];
    float column[4];
};

struct Span {
    float earliest;
    float latest;
};

struct TrackTime {
    float mean;
    float chi2;
};

struct TrackWindow {
    float momentum[2];
    float tan_dip[2];
    float max_chi2;
    float turn;
};

struct VertexWindow {
    float missing_energy[2];
    float max_score;
};

struct PartialDecay {
    float missing_energy;
    float score;
};

DEVICE static bool place(const Constants& k, const Placement& placement, const float& row, const float& column, const float& stamp, float (&hit)[4]) {
    bool result = true;
    const float v1 = (placement.origin[0] + (placement.row[0] * row)) + (placement.column[0] * column);
    const float v2 = (placement.origin[1] + (placement.row[1] * row)) + (placement.column[1] * column);
    const float v3 = (placement.origin[2] + (placement.row[2] * row)) + (placement.column[2] * column);
    const float v4 = (placement.origin[3] + (placement.row[3] * row)) + (placement.column[3] * column);
    hit[0] = v1 + 0.0f;
    hit[1] = v2 + 0.0f;
    hit[2] = v3 + 0.0f;
    hit[3] = v4 + stamp;
    return result;
}

DEVICE static Span span_after(const Constants& k, const float (&times)[1]) {
    Span result;
    result.earliest = times[0] - k.hit_sigmas_and_resolution_ns;
    result.latest = times[0] + k.hit_sigmas_and_resolution_ns;
    return result;
}

DEVICE static Span span_after(const Constants& k, const float (&times)[2]) {
    Span result;
    const float v1 = (times[1] - times[0]) * 0.5f;
    const float v2 = greater((v1 - k.hit_sigmas_and_resolution_ns_2), k.hit_sigmas_and_resolution_ns_3);
    const float v3 = lesser((v1 + k.hit_sigmas_and_resolution_ns_2), k.hit_sigmas_and_resolution_ns);
    result.earliest = times[0] + v2;
    result.latest = times[0] + v3;
    return result;
}

DEVICE static Span span_after(const Constants& k, const float (&times)[3]) {
    Span result;
    const float v1 = fmaf(((times[1] - times[0]) + (times[2] - times[0])), 0.33333334f, 0.5f);
    const float v2 = floorf(v1);
    const float v3 = greater((v2 - k.hit_sigmas_and_resolution_ns_4), k.hit_sigmas_and_resolution_ns_3);
    const float v4 = lesser((v2 + k.hit_sigmas_and_resolution_ns_4), k.hit_sigmas_and_resolution_ns);
    result.earliest = times[0] + v3;
    result.latest = times[0] + v4;
    return result;
}

DEVICE static bool holds(const Constants& k, const Span& span, const float& time) {
    bool result;
    result = (span.earliest < time) & (time < span.latest);
    return result;
}

DEVICE static Point around_target(const Constants& k, const Point& hit) {
    Point result;
    result.xy.x = hit.xy.x - k.centre_mm0;
    result.xy.y = hit.xy.y - k.centre_mm1;
    result.z = hit.z;
    return result;
}

DEVICE static TrackTime track_time(const Constants& k, const float (&times)[4]) {
    TrackTime result;
    const float v1 = times[1] - times[0];
    const float v2 = times[2] - times[0];
    const float v3 = times[3] - times[0];
    const float v4 = ((v1 + v2) + v3) * 0.25f;
    const float v5 = fmaf((v4 * v4), (-4.0f), fmaf(v1, v1, fmaf(v2, v2, (v3 * v3))));
    result.mean = times[0] + v4;
    result.chi2 = v5 * k.resolution_ns_and_step_ns;
    return result;
}

DEVICE static bool track_slots(const Constants& k, const float& chi2, const float& time_chi2, float (&slots)[2]) {
    bool result = true;
    const float v1 = lesser(greater(fmaf(time_chi2, 2.0f, (-0.0f)), (-1.0f)), 64.0f);
    const float v2 = float(__float_as_int(greater(lesser((chi2 + 1.0f), 1e30f), 1.0f)));
    const float v3 = fmaf(v2, 1.1920929e-7f, (-127.0f));
    const float v4 = v3 - floorf(v3);
    const float v5 = fmaf(fmaf(v4, (-v4), v4), 0.346607f, v3) * 0.6931472f;
    const float v6 = lesser(greater(fmaf(v5, 8.0f, (-0.0f)), (-1.0f)), 64.0f);
    slots[0] = floorf(v1) + 1057.0f;
    slots[1] = floorf(v6) + 1123.0f;
    return result;
}

DEVICE static bool coincide(const Constants& k, const float& one, const float& other) {
    bool result;
    const bool v1 = fabsf((one - other)) < k.resolution_ns_and_step_ns_and_track_sigmas;
    result = v1;
    return result;
}

DEVICE static float penalise_track(const Constants& k, const float& penalty, const float& chi2) {
    float result;
    const float v1 = greater(lesser(fmaf(chi2, 0.05f, 1.0f), 1e30f), 1.0f);
    const float v2 = fmaf(float(__float_as_int(v1)), 1.1920929e-7f, (-127.0f));
    const float v3 = v2 - floorf(v2);
    const float v4 = fmaf(fmaf(v3, (-v3), v3), 0.346607f, v2) * 0.6931472f;
    result = fmaf(v4, k.track_weight, penalty);
    return result;
}

DEVICE static bool holds(const Constants& k, const TrackWindow& window, const Helix& helix) {
    bool result;
    const bool v1 = (window.momentum[0] < helix.momentum) & (helix.momentum < window.momentum[1]);
    const float v2 = fabsf(helix.tan_dip);
    const bool v3 = (window.tan_dip[0] < v2) & (v2 < window.tan_dip[1]);
    const bool v4 = ((v1 & v3) & (helix.chi2 < window.max_chi2)) & (!((helix.radius * window.turn) < 0.0f));
    result = v4;
    return result;
}

DEVICE static float penalise_vertex(const Constants& k, const float& score, const float (&times)[3]) {
    float result;
    const float v1 = times[0] - times[2];
    const float v2 = times[1] - times[2];
    const float v3 = fmaf(v1, (v1 - v2), (v2 * v2)) * k.resolution_ns_and_step_ns_2;
    const float v4 = greater(lesser(fmaf(v3, 0.05f, 1.0f), 1e30f), 1.0f);
    const float v5 = fmaf(float(__float_as_int(v4)), 1.1920929e-7f, (-127.0f));
    const float v6 = v5 - floorf(v5);
    const float v7 = fmaf(fmaf(v6, (-v6), v6), 0.346607f, v5) * 0.6931472f;
    result = fmaf(v7, k.vertex_weight, score);
    return result;
}

DEVICE static PartialDecay partial_decay(const Constants& k, const VertexInput& input, const Vertex& vertex, const float (&times)[3]) {
    PartialDecay result;
    const float v1 = lesser(fmaf(vertex.chi2, 0.16666667f, 1.0f), 1e30f);
    const float v2 = fmaf(float(__float_as_int(greater(v1, 1.0f))), 1.1920929e-7f, (-127.0f));
    const float v3 = v2 - floorf(v2);
    const float v4 = fmaf(fmaf(v3, (-v3), v3), 0.346607f, v2) * 0.6931472f;
    const float v5 = fmaf(vertex.point.xy.x, vertex.point.xy.x, (vertex.point.xy.y * vertex.point.xy.y));
    const float v6 = fmaf(fabsf(vertex.point.z), k.target_half_length_mm_and_target_radius_mm, sqrtf(v5));
    const float v7 = v6 - k.target_radius_mm;
    const float v8 = fmaf(((v7 * v7) / (vertex.variance + 0.05f)), 0.5f, 1.0f);
    const float v9 = float(__float_as_int(greater(lesser(v8, 1e30f), 1.0f)));
    const float v10 = fmaf(v9, 1.1920929e-7f, (-127.0f));
    const float v11 = v10 - floorf(v10);
    const float v12 = fmaf(fmaf(v11, (-v11), v11), 0.346607f, v10) * 0.6931472f;
    const float v13 = input.helices[0].momentum + input.helices[1].momentum;
    const float v14 = (-(v13 + input.helices[2].momentum)) + 105.658f;
    const float v15 = input.helices[0].penalty + input.helices[1].penalty;
    const float v16 = fmaf(v4, k.vertex_chi2, (v15 + input.helices[2].penalty));
    const float v17 = fmaf(0.0f, k.momentum_sum, fmaf(0.0f, k.energy_sum, v16));
    const float v18 = fmaf(v12, k.target_distance, fmaf(input.shared_hits, k.shared_hit, v17));
    const float v19 = times[0] - times[2];
    const float v20 = times[1] - times[2];
    const float v21 = fmaf(v19, (v19 - v20), (v20 * v20)) * k.resolution_ns_and_step_ns_2;
    const float v22 = greater(lesser(fmaf(v21, 0.05f, 1.0f), 1e30f), 1.0f);
    const float v23 = fmaf(float(__float_as_int(v22)), 1.1920929e-7f, (-127.0f));
    const float v24 = v23 - floorf(v23);
    const float v25 = fmaf(fmaf(v24, (-v24), v24), 0.346607f, v23) * 0.6931472f;
    result.missing_energy = v14;
    result.score = fmaf(v25, k.vertex_weight, v18);
    return result;
}

DEVICE static bool holds(const Constants& k, const VertexWindow& window, const PartialDecay& decay) {
    bool result;
    const bool v1 = window.missing_energy[0] < decay.missing_energy;
    const bool v2 = decay.missing_energy < window.missing_energy[1];
    result = (v1 & v2) & (decay.score < window.max_score);
    return result;
}

DEVICE static bool vertex_slots(const Constants& k, const Point& vertex, const float (&chi2_score_energy)[3], const float (&times)[3], float (&slots)[8]) {
    bool result = true;
    const float v1 = fmaf(vertex.xy.x, vertex.xy.x, (vertex.xy.y * vertex.xy.y));
    const float v2 = fmaf(fabsf(vertex.z), k.target_half_length_mm_and_target_radius_mm, sqrtf(v1));
    const float v3 = (v2 - k.target_radius_mm) * k.target_half_length_mm_and_target_radius_mm_2;
    const float v4 = times[0] - times[2];
    const float v5 = times[1] - times[2];
    const float v6 = fmaf(v4, (v4 - v5), (v5 * v5)) * k.resolution_ns_and_step_ns_2;
    const float v7 = lesser(greater(fmaf(v6, 2.0f, (-0.0f)), (-1.0f)), 64.0f);
    const float v8 = greater(lesser((chi2_score_energy[0] + 1.0f), 1e30f), 1.0f);
    const float v9 = fmaf(float(__float_as_int(v8)), 1.1920929e-7f, (-127.0f));
    const float v10 = v9 - floorf(v9);
    const float v11 = fmaf(fmaf(v10, (-v10), v10), 0.346607f, v9) * 0.6931472f;
    const float v12 = lesser(greater(fmaf(v11, 8.0f, (-0.0f)), (-1.0f)), 64.0f);
    const float v13 = greater(fmaf(chi2_score_energy[1], 1.0f, (-0.0f)), (-1.0f));
    const float v14 = fmaf(((-chi2_score_energy[2]) + 105.658f), 0.5f, 32.0f);
    const float v15 = floorf(lesser(greater(v14, (-1.0f)), 64.0f)) + 1387.0f;
    const float v16 = greater(fmaf((vertex.xy.x + k.centre_mm0), 1.0f, 32.0f), (-1.0f));
    const float v17 = greater(fmaf((vertex.xy.y + k.centre_mm1), 1.0f, 32.0f), (-1.0f));
    const float v18 = greater(fmaf((vertex.z + k.centre_mm2), 0.5f, 32.0f), (-1.0f));
    const float v19 = ((vertex.z < 0.0f) ? (-v3) : v3) + k.centre_mm2;
    const float v20 = lesser(greater(fmaf(v19, 2.0f, 32.0f), (-1.0f)), 64.0f);
    slots[0] = floorf(v7) + 1189.0f;
    slots[1] = floorf(v12) + 1255.0f;
    slots[2] = floorf(lesser(v13, 64.0f)) + 1321.0f;
    slots[3] = v15;
    slots[4] = floorf(lesser(v16, 64.0f)) + 1453.0f;
    slots[5] = floorf(lesser(v17, 64.0f)) + 1519.0f;
    slots[6] = floorf(lesser(v18, 64.0f)) + 1585.0f;
    slots[7] = floorf(v20) + 1651.0f;
    return result;
}

}
