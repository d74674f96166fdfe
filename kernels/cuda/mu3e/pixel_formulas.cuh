// Generated from the Rust in src/mu3e. See docs/contributing.md, and do not edit.
#pragma once

#include "../compute/fixed.cuh"
#include "formulas.cuh"

namespace pixels {

// Each is worked out on the host, from the settings that it is named after.
struct Constants {
    float hit_sigmas_and_resolution_ns_and_step_ns;
    float hit_sigmas_and_resolution_ns;
    float hit_sigmas_and_resolution_ns_and_step_ns_2;
    float hit_sigmas_and_resolution_ns_2;
    float centre_mm0;
    float centre_mm1;
    float hit_tolerance_mm_and_layer_radius_mm1;
    float layer_half_length_mm0_and_layer_half_length_mm1_and_layer_radius_mm1;
    float hit_tolerance_mm_and_layer_radius_mm2;
    float hit_tolerance_mm_and_layer_radius_mm2_2;
    float layer_half_length_mm3_and_layer_radius_mm3;
    float hit_tolerance_mm_and_layer_radius_mm2_3;
    float layer_half_length_mm3_and_layer_radius_mm3_2;
    float hit_tolerance_mm_and_layer_radius_mm1_and_max_chord_mm;
    float layer_half_length_mm0_and_layer_half_length_mm1_and_layer_radius_mm1_and_max_axis_z_mm;
    float resolution_ns_and_step_ns;
    float resolution_ns_and_step_ns_and_track_sigmas;
    float track_weight;
    float max_track_penalty0;
    float max_track_penalty1;
    float field_tesla;
    float max_chi2;
    float field_tesla_2;
    float max_momentum_error;
    float layer_radius_mm0;
    float scattering_mev0;
    float hit_error_mm;
    float vertex_chi2;
    float target_half_length_mm_and_target_radius_mm;
    float target_radius_mm;
    float target_distance;
    float momentum_sum;
    float max_pair_score;
    float field_tesla_and_layer_radius_mm2;
    float field_tesla_3;
    float road_mm;
    float road_mev;
    float scattering_mev2;
    float misalignment_mm;
    float field_tesla_4;
    float max_momentum_mev;
    float field_tesla_5;
    float max_vertex_chi2;
    float penalty;
    float track_budget;
    float resolution_ns_and_step_ns_2;
    float vertex_weight;
    float field_tesla_6;
    float hit_error_mm_2;
    float scattering_mev0_2;
    float field_tesla_7;
    float energy_sum;
    float shared_hit;
    float target_half_length_mm_and_target_radius_mm_2;
    float centre_mm2;
};

struct Placement {
    float origin;
    float row;
    float column;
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

struct Road {
    Point vertex;
    Xy heading;
    float half_curvature;
    float tan_dip;
    float width2;
    float opening2;
    float variance;
};

struct PartialDecay {
    float missing_energy;
    float score;
};

DEVICE static float after(const Constants& k, const Placement& placement, const float& rows, const float& columns) {
    float result;
    const float v1 = (placement.origin + (placement.row * rows)) + (placement.column * columns);
    result = v1;
    return result;
}

DEVICE static Span span_after(const Constants& k, const float (&times)[1]) {
    Span result;
    const float v1 = times[0] - k.hit_sigmas_and_resolution_ns_and_step_ns;
    const float v2 = times[0] + k.hit_sigmas_and_resolution_ns_and_step_ns;
    result.earliest = v1;
    result.latest = v2;
    return result;
}

DEVICE static Span span_after(const Constants& k, const float (&times)[2]) {
    Span result;
    const float v1 = (times[1] - times[0]) * 0.5f;
    const float v2 = greater((v1 - k.hit_sigmas_and_resolution_ns), k.hit_sigmas_and_resolution_ns_and_step_ns_2);
    const float v3 = lesser((v1 + k.hit_sigmas_and_resolution_ns), k.hit_sigmas_and_resolution_ns_and_step_ns);
    result.earliest = times[0] + v2;
    result.latest = times[0] + v3;
    return result;
}

DEVICE static Span span_after(const Constants& k, const float (&times)[3]) {
    Span result;
    const float v1 = fmaf(((times[1] - times[0]) + (times[2] - times[0])), 0.33333334f, 0.5f);
    const float v2 = floorf(v1);
    const float v3 = greater((v2 - k.hit_sigmas_and_resolution_ns_2), k.hit_sigmas_and_resolution_ns_and_step_ns_2);
    const float v4 = lesser((v2 + k.hit_sigmas_and_resolution_ns_2), k.hit_sigmas_and_resolution_ns_and_step_ns);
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

DEVICE static bool on_grids(const Constants& k, const Point& hit, int (&grids)[4][3]) {
    bool result = true;
    const float v1 = hit.xy.x * k.hit_tolerance_mm_and_layer_radius_mm1;
    const float v2 = hit.xy.y * k.hit_tolerance_mm_and_layer_radius_mm1;
    const float v3 = hit.z * k.layer_half_length_mm0_and_layer_half_length_mm1_and_layer_radius_mm1;
    const int v4 = int(greater(lesser(v1, 16383.0f), (-16383.0f)));
    const int v5 = int(greater(lesser(v2, 16383.0f), (-16383.0f)));
    const int v6 = int(greater(lesser(v3, 16383.0f), (-16383.0f)));
    const float v7 = hit.xy.x * k.hit_tolerance_mm_and_layer_radius_mm2;
    const float v8 = hit.xy.y * k.hit_tolerance_mm_and_layer_radius_mm2;
    const float v9 = hit.z * k.hit_tolerance_mm_and_layer_radius_mm2_2;
    const float v10 = hit.xy.x * k.layer_half_length_mm3_and_layer_radius_mm3;
    const float v11 = hit.xy.y * k.layer_half_length_mm3_and_layer_radius_mm3;
    const float v12 = hit.z * k.layer_half_length_mm3_and_layer_radius_mm3;
    grids[0][0] = v4;
    grids[0][1] = v5;
    grids[0][2] = v6;
    grids[1][0] = v4;
    grids[1][1] = v5;
    grids[1][2] = v6;
    grids[2][0] = int(greater(lesser(v7, 16383.0f), (-16383.0f)));
    grids[2][1] = int(greater(lesser(v8, 16383.0f), (-16383.0f)));
    grids[2][2] = int(greater(lesser(v9, 16383.0f), (-16383.0f)));
    grids[3][0] = int(greater(lesser(v10, 16383.0f), (-16383.0f)));
    grids[3][1] = int(greater(lesser(v11, 16383.0f), (-16383.0f)));
    grids[3][2] = int(greater(lesser(v12, 16383.0f), (-16383.0f)));
    return result;
}

DEVICE static bool window_on_grid(const Constants& k, const Window& window, int (&parts)[7]) {
    bool result = true;
    const float v1 = fmaf(window.beyond, k.hit_tolerance_mm_and_layer_radius_mm2_3, (-1.0f));
    const float v2 = window.lowest * k.hit_tolerance_mm_and_layer_radius_mm2_2;
    const float v3 = window.highest * k.hit_tolerance_mm_and_layer_radius_mm2_2;
    const float v4 = greater(lesser((window.facing.x * 16384.0f), 16383.0f), (-16383.0f));
    const float v5 = greater(lesser((window.facing.y * 16384.0f), 16383.0f), (-16383.0f));
    const float v6 = greater(lesser((window.tilt.x * 2048.0f), 16383.0f), (-16383.0f));
    const float v7 = greater(lesser((window.tilt.y * 2048.0f), 16383.0f), (-16383.0f));
    parts[0] = int(v4);
    parts[1] = int(v5);
    parts[2] = int(greater(lesser(v1, 16383.0f), (-16383.0f)));
    parts[3] = int(v6);
    parts[4] = int(v7);
    parts[5] = int(greater(lesser(v2, 16383.0f), (-16383.0f)));
    parts[6] = int(greater(lesser(v3, 16383.0f), (-16383.0f)));
    return result;
}

DEVICE static bool prediction_on_grid(const Constants& k, const Prediction& prediction, int (&point)[3], int& limit) {
    bool result = true;
    const float v1 = prediction.pull.xy.x * (-0.5f);
    const float v2 = prediction.pull.xy.y * (-0.5f);
    const float v3 = prediction.pull.z * (-0.5f);
    const float v4 = prediction.max_remoteness + fmaf(v1, v1, fmaf(v2, v2, (v3 * v3)));
    const float v5 = v1 * k.layer_half_length_mm3_and_layer_radius_mm3;
    const float v6 = v2 * k.layer_half_length_mm3_and_layer_radius_mm3;
    const float v7 = v3 * k.layer_half_length_mm3_and_layer_radius_mm3;
    const float v8 = sqrtf(greater(v4, 0.0f)) * k.layer_half_length_mm3_and_layer_radius_mm3_2;
    point[0] = int(greater(lesser(v5, 16383.0f), (-16383.0f)));
    point[1] = int(greater(lesser(v6, 16383.0f), (-16383.0f)));
    point[2] = int(greater(lesser(v7, 16383.0f), (-16383.0f)));
    limit = int(greater(lesser(v8, 16383.0f), (-16383.0f)));
    return result;
}

DEVICE static bool is_pair(const Constants& k, const int (&a)[3], const int (&b)[3]) {
    bool result;
    const int v1 = wrapped(b[0] - a[0]);
    const int v2 = wrapped(b[1] - a[1]);
    const int v3 = wrapped(times(v1, v1) + times(v2, v2));
    const int v4 = times(wrapped(b[2] - a[2]), wrapped(times(a[0], v1) + times(a[1], v2)));
    const float v5 = lesser(k.hit_tolerance_mm_and_layer_radius_mm1_and_max_chord_mm, 16383.0f);
    const bool v6 = wrapped(v3 - int(greater(v5, (-16383.0f)))) < 0;
    const float v7 = lesser(k.layer_half_length_mm0_and_layer_half_length_mm1_and_layer_radius_mm1_and_max_axis_z_mm, 16383.0f);
    const bool v8 = wrapped(size(wrapped(times(a[2], v3) - v4)) - times(v3, int(greater(v7, (-16383.0f))))) < 0;
    result = v6 & v8;
    return result;
}

DEVICE static bool admits(const Constants& k, const int (&window)[7], const int (&c)[3]) {
    bool result;
    const int v1 = wrapped(times(window[3], c[0]) + times(window[4], c[1]));
    const int v2 = wrapped(v1 + c[2]);
    const int v3 = wrapped(times(window[0], c[0]) + times(window[1], c[1]));
    const bool v4 = (wrapped(window[5] - v2) < 0) & (wrapped(v2 - window[6]) < 0);
    result = (wrapped(window[2] - v3) < 0) & v4;
    return result;
}

DEVICE static int distance(const Constants& k, const int (&point)[3], const int (&d)[3]) {
    int result;
    const int v1 = saturated(size(wrapped(d[0] - point[0])) + size(wrapped(d[1] - point[1])));
    result = saturated(v1 + size(wrapped(d[2] - point[2])));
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

DEVICE static bool is_clean(const Constants& k, const Helix& helix) {
    bool result;
    const float v1 = ((helix.radius * k.field_tesla) < 0.0f) ? k.max_track_penalty1 : k.max_track_penalty0;
    const bool v2 = (helix.chi2 < k.max_chi2) & (helix.penalty < v1);
    result = v2;
    return result;
}

DEVICE static bool recoil_pair(const Constants& k, const Helix& one, const float& charge, const Helix& positron) {
    bool result = true;
    const float v1 = one.centre.x * k.field_tesla_2;
    const float v2 = one.centre.y * k.field_tesla_2;
    const float v3 = fabsf(one.radius) * k.field_tesla_2;
    const float v4 = (-one.momentum) + 105.658f;
    const float v5 = fmaf(v1, v1, fmaf(v2, v2, (-(v3 * v3)))) * 0.5f;
    const float v6 = (fabsf((one.momentum - 52.829f)) + 6.0f) * k.max_momentum_error;
    const float v7 = positron.centre.x * k.field_tesla_2;
    const float v8 = positron.centre.y * k.field_tesla_2;
    const float v9 = fabsf(positron.radius) * k.field_tesla_2;
    const float v10 = (-positron.momentum) + 105.658f;
    const float v11 = fmaf(v7, v7, fmaf(v8, v8, (-(v9 * v9)))) * 0.5f;
    const float v12 = (fabsf((positron.momentum - 52.829f)) + 6.0f) * k.max_momentum_error;
    const float v13 = (one.z_spread * 0.8f) + (positron.z_spread * 0.8f);
    const bool v14 = fabsf((one.perigee_z - positron.perigee_z)) < v13;
    result &= v14;  // vertex.z_padding_mm_mev
    const float v16 = fmaf((v3 * one.tan_dip), (-(v9 * positron.tan_dip)), fmaf(v4, v10, (-5581.806f)));
    const float v17 = fmaf(fmaf(v1, v7, fmaf(v2, v8, (-(v5 + v11)))), (-charge), v16);
    result &= fabsf(v17) < (v6 + v12);  // missing_hit.max_momentum_error
    const bool v19 = (-16720.918f) < fmaf((v4 + v10), (-105.658f), v17);
    result &= v19;  // the two tracks run side by side
    return result;
}

DEVICE static bool road_of(const Constants& k, const Helix (&pair)[2], Road& road) {
    bool result = true;
    const float v1 = pair[1].centre.x - pair[0].centre.x;
    const float v2 = pair[1].centre.y - pair[0].centre.y;
    const float v3 = 1.0f / fmaf(v1, v1, (v2 * v2));
    const float v4 = pair[0].radius * pair[0].radius;
    const float v5 = fmaf(((v4 - (pair[1].radius * pair[1].radius)) * v3), 0.5f, 0.5f);
    const float v6 = sqrtf(greater(fmaf(v4, v3, (-(v5 * v5))), 0.0f));
    const float v7 = fmaf(pair[0].centre.x, v2, (-(pair[0].centre.y * v1)));
    const float v8 = (v7 < 0.0f) ? (-v6) : v6;
    const float v9 = fmaf((-v2), v8, fmaf(v1, v5, pair[0].centre.x));
    const float v10 = fmaf(v1, v8, fmaf(v2, v5, pair[0].centre.y));
    const float v11 = (fmaf(v9, v9, (v10 * v10)) < k.layer_radius_mm0) ? 1.0f : 0.0f;
    const float v12 = v9 * v11;
    const float v13 = v10 * v11;
    const float v14 = (pair[0].perigee_z + pair[1].perigee_z) * 0.5f;
    const float v15 = v12 - pair[0].centre.x;
    const float v16 = v13 - pair[0].centre.y;
    const float v17 = 1.0f / sqrtf(fmaf(v15, v15, (v16 * v16)));
    const float v18 = v15 * v17;
    const float v19 = v16 * v17;
    const float v20 = fmaf(pair[0].centre.x, pair[0].centre.x, (pair[0].centre.y * pair[0].centre.y));
    const float v21 = -(1.0f / sqrtf(v20));
    const float v22 = pair[0].centre.x * v21;
    const float v23 = pair[0].centre.y * v21;
    const float v24 = v18 - v22;
    const float v25 = v19 - v23;
    const float v26 = fmaf(v24, v24, (v25 * v25));
    const float v27 = lesser((v26 * 0.25f), 1.0f);
    const float v28 = fmaf(fmaf(v27, 0.3251079f, (-0.26770985f)), v27, 0.1826408f);
    const float v29 = sqrtf(v26) * fmaf(fmaf(v28, v27, 0.15590277f), v27, 1.0f);
    const float v30 = (fmaf(v22, v19, (-(v23 * v18))) < 0.0f) ? (-v29) : v29;
    const float v31 = v30 * pair[0].radius;
    const float v32 = ((pair[0].lead - v31) * k.scattering_mev0) / pair[0].momentum;
    const float v33 = fabsf(pair[0].radius);
    const bool v34 = pair[0].radius < 0.0f;
    const float v35 = -1.0f;
    const float v36 = v34 ? v35 : 1.0f;
    const float v37 = (-v19) * v36;
    const float v38 = v18 * v36;
    const float v39 = fmaf(pair[0].tan_dip, pair[0].tan_dip, 1.0f);
    const float v40 = 1.0f / fmaf((v32 * v32), v39, k.hit_error_mm);
    const float v41 = 1.0f / v39;
    const float v42 = fmaf(v18, v33, pair[0].centre.x) - v12;
    const float v43 = fmaf(v19, v33, pair[0].centre.y) - v13;
    const float v44 = fmaf(pair[0].tan_dip, v31, pair[0].perigee_z) - v14;
    const float v45 = fmaf(v37, v42, fmaf(v38, v43, (pair[0].tan_dip * v44)));
    const float v46 = v45 * v41;
    const float v47 = v42 - (v37 * v46);
    const float v48 = v43 - (v38 * v46);
    const float v49 = v44 - (pair[0].tan_dip * v46);
    const float v50 = -(v40 * v41);
    const float v51 = v37 * v50;
    const float v52 = v38 * v50;
    const float v53 = fmaf((pair[0].tan_dip * v50), pair[0].tan_dip, v40);
    const float v54 = fmaf(fmaf(v47, v47, fmaf(v48, v48, (v49 * v49))), v40, 0.0f);
    const float v55 = v12 - pair[1].centre.x;
    const float v56 = v13 - pair[1].centre.y;
    const float v57 = 1.0f / sqrtf(fmaf(v55, v55, (v56 * v56)));
    const float v58 = v55 * v57;
    const float v59 = v56 * v57;
    const float v60 = fmaf(pair[1].centre.x, pair[1].centre.x, (pair[1].centre.y * pair[1].centre.y));
    const float v61 = -(1.0f / sqrtf(v60));
    const float v62 = pair[1].centre.x * v61;
    const float v63 = pair[1].centre.y * v61;
    const float v64 = v58 - v62;
    const float v65 = v59 - v63;
    const float v66 = fmaf(v64, v64, (v65 * v65));
    const float v67 = lesser((v66 * 0.25f), 1.0f);
    const float v68 = fmaf(fmaf(v67, 0.3251079f, (-0.26770985f)), v67, 0.1826408f);
    const float v69 = sqrtf(v66) * fmaf(fmaf(v68, v67, 0.15590277f), v67, 1.0f);
    const float v70 = (fmaf(v62, v59, (-(v63 * v58))) < 0.0f) ? (-v69) : v69;
    const float v71 = v70 * pair[1].radius;
    const float v72 = ((pair[1].lead - v71) * k.scattering_mev0) / pair[1].momentum;
    const float v73 = fabsf(pair[1].radius);
    const bool v74 = pair[1].radius < 0.0f;
    const float v75 = v74 ? v35 : 1.0f;
    const float v76 = (-v59) * v75;
    const float v77 = v58 * v75;
    const float v78 = fmaf(pair[1].tan_dip, pair[1].tan_dip, 1.0f);
    const float v79 = 1.0f / fmaf((v72 * v72), v78, k.hit_error_mm);
    const float v80 = 1.0f / v78;
    const float v81 = fmaf(v58, v73, pair[1].centre.x) - v12;
    const float v82 = fmaf(v59, v73, pair[1].centre.y) - v13;
    const float v83 = fmaf(pair[1].tan_dip, v71, pair[1].perigee_z) - v14;
    const float v84 = fmaf(v76, v81, fmaf(v77, v82, (pair[1].tan_dip * v83)));
    const float v85 = v84 * v80;
    const float v86 = v81 - (v76 * v85);
    const float v87 = v82 - (v77 * v85);
    const float v88 = v83 - (pair[1].tan_dip * v85);
    const float v89 = -(v79 * v80);
    const float v90 = v76 * v89;
    const float v91 = v77 * v89;
    const float v92 = fmaf((pair[1].tan_dip * v89), pair[1].tan_dip, v79);
    const float v93 = (0.04f + fmaf(v51, v37, v40)) + fmaf(v90, v76, v79);
    const float v94 = (0.04f + fmaf(v52, v38, v40)) + fmaf(v91, v77, v79);
    const float v95 = (0.04f + v53) + v92;
    const float v96 = (0.0f + (v52 * pair[0].tan_dip)) + (v91 * pair[1].tan_dip);
    const float v97 = (0.0f + (v51 * pair[0].tan_dip)) + (v90 * pair[1].tan_dip);
    const float v98 = (0.0f + (v51 * v38)) + (v90 * v77);
    const float v99 = (0.0f + (v47 * v40)) + (v86 * v79);
    const float v100 = (0.0f + (v48 * v40)) + (v87 * v79);
    const float v101 = (0.0f + (v49 * v40)) + (v88 * v79);
    const float v102 = fmaf(fmaf(v86, v86, fmaf(v87, v87, (v88 * v88))), v79, v54);
    const float v103 = (v94 * v95) - (v96 * v96);
    const float v104 = (v98 * v96) - (v94 * v97);
    const float v105 = (v97 * v96) - (v95 * v98);
    const float v106 = 1.0f / (((v93 * v103) + (v98 * v105)) + (v97 * v104));
    const float v107 = v103 * v106;
    const float v108 = ((v93 * v95) - (v97 * v97)) * v106;
    const float v109 = ((v93 * v94) - (v98 * v98)) * v106;
    const float v110 = ((v98 * v97) - (v93 * v96)) * v106;
    const float v111 = v104 * v106;
    const float v112 = v105 * v106;
    const float v113 = fmaf(v107, v99, fmaf(v112, v100, (v111 * v101)));
    const float v114 = fmaf(v112, v99, fmaf(v108, v100, (v110 * v101)));
    const float v115 = fmaf(v111, v99, fmaf(v110, v100, (v109 * v101)));
    const float v116 = v12 + v113;
    const float v117 = v13 + v114;
    const float v118 = v14 + v115;
    const float v119 = v102 - fmaf(v99, v113, fmaf(v100, v114, (v101 * v115)));
    const float v120 = (v107 + v108) + v109;
    const float v121 = -k.field_tesla_2;
    const float v122 = v34 ? v121 : k.field_tesla_2;
    const float v123 = (-(v117 - pair[0].centre.y)) * v122;
    const float v124 = (v116 - pair[0].centre.x) * v122;
    const float v125 = (v33 * k.field_tesla_2) * pair[0].tan_dip;
    const float v126 = v74 ? v121 : k.field_tesla_2;
    const float v127 = (-(v117 - pair[1].centre.y)) * v126;
    const float v128 = (v116 - pair[1].centre.x) * v126;
    const float v129 = (v73 * k.field_tesla_2) * pair[1].tan_dip;
    const float v130 = v123 + v127;
    const float v131 = v124 + v128;
    const float v132 = v125 + v129;
    const float v133 = pair[0].momentum + pair[1].momentum;
    const float v134 = fmaf(v130, v130, fmaf(v131, v131, (v132 * v132)));
    const float v135 = fmaf(v133, v133, (-v134));
    const float v136 = fmaf(v133, (-211.316f), (v135 + 11163.612f));
    const float v137 = fmaf(pair[0].momentum, (-211.316f), v135);
    const float v138 = fmaf(pair[1].momentum, (-211.316f), v135);
    const float v139 = v137 * pair[0].relative_variance;
    const float v140 = v138 * pair[1].relative_variance;
    const float v141 = v136 / fmaf(v139, v137, fmaf(v140, v138, 10000.0f));
    const float v142 = fmaf(v139, v141, (-1.0f));
    const float v143 = fmaf(v140, v141, (-1.0f));
    const float v144 = (v123 * v142) + (v127 * v143);
    const float v145 = (v124 * v142) + (v128 * v143);
    const float v146 = lesser(fmaf(fabsf(v119), 0.16666667f, 1.0f), 1e30f);
    const float v147 = fmaf(float(__float_as_int(greater(v146, 1.0f))), 1.1920929e-7f, (-127.0f));
    const float v148 = v147 - floorf(v147);
    const float v149 = fmaf(fmaf(v148, (-v148), v148), 0.346607f, v147) * 0.6931472f;
    const float v150 = fmaf(fabsf(v118), k.target_half_length_mm_and_target_radius_mm, sqrtf(fmaf(v116, v116, (v117 * v117))));
    const float v151 = v150 - k.target_radius_mm;
    const float v152 = fmaf(((v151 * v151) / (v120 + 0.05f)), 0.5f, 1.0f);
    const float v153 = float(__float_as_int(greater(lesser(v152, 1e30f), 1.0f)));
    const float v154 = fmaf(v153, 1.1920929e-7f, (-127.0f));
    const float v155 = v154 - floorf(v154);
    const float v156 = fmaf(fmaf(v155, (-v155), v155), 0.346607f, v154) * 0.6931472f;
    const float v157 = fmaf(v156, k.target_distance, (v149 * k.vertex_chi2));
    const float v158 = lesser(fmaf((v136 * v141), 0.16666667f, 1.0f), 1e30f);
    const float v159 = fmaf(float(__float_as_int(greater(v158, 1.0f))), 1.1920929e-7f, (-127.0f));
    const float v160 = v159 - floorf(v159);
    const float v161 = fmaf(fmaf(v160, (-v160), v160), 0.346607f, v159) * 0.6931472f;
    const bool v162 = fmaf(v161, k.momentum_sum, v157) < k.max_pair_score;
    result &= v162;  // missing_hit.max_pair_score
    const float v164 = fmaf(v144, v144, (v145 * v145));
    const float v165 = 1.0f / sqrtf(v164);
    result &= k.field_tesla_and_layer_radius_mm2 < v164;  // the third track would not reach layer 2
    result &= v133 < 105.658f;  // the third track would not reach layer 2
    const float v168 = (((-pair[1].radius) < 0.0f) ? (-v165) : v165) * k.field_tesla_3;
    const float v169 = v165 * k.road_mev;
    road.vertex.xy.x = v116;
    road.vertex.xy.y = v117;
    road.vertex.z = v118;
    road.heading.x = v144 * v165;
    road.heading.y = v145 * v165;
    road.half_curvature = v168;
    road.tan_dip = ((v125 * v142) + (v129 * v143)) * v165;
    road.width2 = fmaf(lesser(v120, 4.0f), 4.0f, k.road_mm);
    road.opening2 = v169 * v169;
    road.variance = v120;
    return result;
}

DEVICE static Span span_around(const Constants& k, const float (&times)[2]) {
    Span result;
    const float v1 = fmaf((times[1] - times[0]), 0.5f, times[0]);
    result.earliest = v1 - k.hit_sigmas_and_resolution_ns_2;
    result.latest = v1 + k.hit_sigmas_and_resolution_ns_2;
    return result;
}

DEVICE static bool holds(const Constants& k, const Road& road, const Point& hit) {
    bool result;
    const float v1 = hit.xy.x - road.vertex.xy.x;
    const float v2 = hit.xy.y - road.vertex.xy.y;
    const float v3 = fmaf(v1, v1, (v2 * v2));
    const float v4 = fmaf(road.heading.x, v2, (-(road.heading.y * v1)));
    const float v5 = fmaf(road.half_curvature, (-v3), v4);
    const float v6 = v3 * (road.half_curvature * road.half_curvature);
    const float v7 = fmaf(road.tan_dip, (-(sqrtf(v3) * fmaf(v6, 0.25f, 1.0f))), (hit.z - road.vertex.z));
    const float v8 = fmaf(road.tan_dip, road.tan_dip, 1.0f);
    const bool v9 = fmaf((v5 * v5), v8, (v7 * v7)) < (fmaf(v3, road.opening2, road.width2) * v8);
    const bool v10 = 0.0f < fmaf(road.heading.x, v1, (road.heading.y * v2));
    result = v9 & v10;
    return result;
}

DEVICE static bool short_track(const Constants& k, const Road& road, const Point (&hits)[3], Helix& helix) {
    bool result = true;
    const float v1 = hits[1].xy.x - hits[0].xy.x;
    const float v2 = hits[1].xy.y - hits[0].xy.y;
    const float v3 = hits[1].z - hits[0].z;
    const float v4 = hits[2].xy.x - hits[1].xy.x;
    const float v5 = hits[2].xy.y - hits[1].xy.y;
    const float v6 = hits[2].z - hits[1].z;
    const float v7 = sqrtf(fmaf(v1, v1, (v2 * v2)));
    const float v8 = sqrtf(fmaf(v4, v4, (v5 * v5)));
    const float v9 = fmaf(v1, v5, (-(v2 * v4)));
    const float v10 = hits[2].xy.x - hits[0].xy.x;
    const float v11 = hits[2].xy.y - hits[0].xy.y;
    const float v12 = fabsf(v9) / ((v7 * v8) * sqrtf(fmaf(v10, v10, (v11 * v11))));
    const float v13 = v7 * v12;
    const float v14 = lesser((v13 * v13), 1.0f);
    const float v15 = fmaf(fmaf(v14, 0.3251079f, (-0.26770985f)), v14, 0.1826408f);
    const float v16 = v7 * fmaf(fmaf(v15, v14, 0.15590277f), v14, 1.0f);
    const float v17 = v16 * v12;
    const float v18 = fmaf(v16, v16, (v3 * v3));
    const float v19 = v17 * fmaf((v17 * v17), 0.023809524f, 0.33333334f);
    const float v20 = fmaf((v16 * v16), (-(v19 * v17)), v18);
    const float v21 = 1.0f / (sqrtf(v18) * v20);
    const float v22 = v21 * v20;
    const float v23 = v16 * v22;
    const float v24 = v3 * v22;
    const float v25 = ((v18 * v18) * v21) * 0.5f;
    const float v26 = (v17 + v17) * v22;
    const float v27 = (-(v24 * v23)) * (v19 * v25);
    const float v28 = v8 * v12;
    const float v29 = lesser((v28 * v28), 1.0f);
    const float v30 = fmaf(fmaf(v29, 0.3251079f, (-0.26770985f)), v29, 0.1826408f);
    const float v31 = v8 * fmaf(fmaf(v30, v29, 0.15590277f), v29, 1.0f);
    const float v32 = v31 * v12;
    const float v33 = fmaf(v31, v31, (v6 * v6));
    const float v34 = v32 * fmaf((v32 * v32), 0.023809524f, 0.33333334f);
    const float v35 = fmaf((v31 * v31), (-(v34 * v32)), v33);
    const float v36 = 1.0f / (sqrtf(v33) * v35);
    const float v37 = v36 * v35;
    const float v38 = v31 * v37;
    const float v39 = v6 * v37;
    const float v40 = ((v33 * v33) * v36) * 0.5f;
    const float v41 = (v32 + v32) * v37;
    const float v42 = v41 - v26;
    const float v43 = (v38 + v23) * 0.5f;
    const float v44 = fmaf(v25, v42, (-0.0f)) * v43;
    const float v45 = (v40 + v25) * v43;
    const float v46 = fmaf(v27, v42, fmaf(v24, v38, (-(v23 * v39))));
    const float v47 = v27 - ((-(v39 * v38)) * (v34 * v40));
    const float v48 = v43 * k.scattering_mev2;
    const float v49 = lesser((k.field_tesla_2 / fabsf(v41)), 52.829f) * k.misalignment_mm;
    const float v50 = v49 * v49;
    const float v51 = (fmaf(v22, 2.0f, v37) * v22) * v50;
    const float v52 = fmaf((v51 + ((fmaf(v37, 2.0f, v22) * v37) * v50)), v48, 1.0f);
    const float v53 = v48 / v52;
    const float v54 = v51 * v53;
    const float v55 = fmaf(v45, v44, (v47 * v46)) * v53;
    const float v56 = 1.0f / (fmaf(v45, v45, (v47 * v47)) * v53);
    const float v57 = -(v55 * v56);
    const float v58 = v41 + v57;
    const float v59 = k.field_tesla_2 / v58;
    const float v60 = fmaf(v47, v57, v46) * v54;
    const float v61 = 0.5f / (v23 * v22);
    const float v62 = ((fmaf(v45, v57, v44) * v54) * v61) * v22;
    const bool v63 = v9 < 0.0f;
    const float v64 = v63 ? (-v62) : v62;
    const float v65 = (-v2) * v64;
    const float v66 = v1 * v64;
    const float v67 = hits[0].xy.x + v65;
    const float v68 = hits[0].xy.y + v66;
    const float v69 = (v27 * (v58 - v26)) - v60;
    const float v70 = fmaf(v55, v57, (fmaf(v44, v44, (v46 * v46)) * v53));
    const float v71 = fabsf((v70 * (v59 * v59)));
    result &= 0.0f < (v9 * road.half_curvature);  // the three hits bend the wrong way
    result &= 0.0f < v59;  // track.max_momentum_mev
    result &= v59 < k.max_momentum_mev;  // track.max_momentum_mev
    result &= v71 < k.max_chi2;  // missing_hit.max_chi2 (three hits)
    const float v76 = (v59 * fmaf(v24, (-v69), v23)) * k.field_tesla_5;
    const float v77 = (hits[1].xy.x - v65) - v67;
    const float v78 = (hits[1].xy.y - v66) - v68;
    const float v79 = v76 * v76;
    const float v80 = greater(((v79 / fmaf(v77, v77, (v78 * v78))) - 0.25f), 0.0f);
    const float v81 = sqrtf(v80);
    const float v82 = v63 ? (-v81) : v81;
    const float v83 = fmaf((-v78), v82, fmaf(v77, 0.5f, v67));
    const float v84 = fmaf(v77, v82, fmaf(v78, 0.5f, v68));
    const float v85 = sqrtf(fmaf(v83, v83, (v84 * v84)));
    const float v86 = 1.0f / (v85 * v76);
    const float v87 = v86 * v85;
    const float v88 = v85 - v76;
    const float v89 = greater((fmaf(v67, v67, (v68 * v68)) - (v88 * v88)), 0.0f);
    const float v90 = v89 * (v79 * v86);
    const float v91 = v87 * 0.5f;
    const float v92 = lesser((v90 * (v91 * v91)), 1.0f);
    const float v93 = fmaf(fmaf(v92, 0.3251079f, (-0.26770985f)), v92, 0.1826408f);
    const float v94 = sqrtf(v90) * fmaf(fmaf(v93, v92, 0.15590277f), v92, 1.0f);
    const float v95 = ((fmaf(v23, v69, v24) * v59) * v87) * k.field_tesla_5;
    const float v96 = v63 ? (-v76) : v76;
    const float v97 = fmaf(v95, (-v94), (hits[0].z + (v60 * v61)));
    const float v98 = fmaf(v7, 0.6f, v94);
    const float v99 = road.vertex.xy.x - v83;
    const float v100 = road.vertex.xy.y - v84;
    const float v101 = 1.0f / sqrtf(fmaf(v99, v99, (v100 * v100)));
    const float v102 = v99 * v101;
    const float v103 = v100 * v101;
    const float v104 = -(1.0f / v85);
    const float v105 = v83 * v104;
    const float v106 = v84 * v104;
    const float v107 = v102 - v105;
    const float v108 = v103 - v106;
    const float v109 = fmaf(v107, v107, (v108 * v108));
    const float v110 = lesser((v109 * 0.25f), 1.0f);
    const float v111 = fmaf(fmaf(v110, 0.3251079f, (-0.26770985f)), v110, 0.1826408f);
    const float v112 = sqrtf(v109) * fmaf(fmaf(v111, v110, 0.15590277f), v110, 1.0f);
    const float v113 = (fmaf(v105, v103, (-(v106 * v102))) < 0.0f) ? (-v112) : v112;
    const float v114 = v113 * v96;
    const float v115 = ((v98 - v114) * k.scattering_mev0) / v59;
    const float v116 = fabsf(v96);
    const float v117 = fmaf(v95, v95, 1.0f);
    const float v118 = fmaf(v102, v116, v83) - road.vertex.xy.x;
    const float v119 = fmaf(v103, v116, v84) - road.vertex.xy.y;
    const float v120 = fmaf(v95, v114, v97) - road.vertex.z;
    const float v121 = fmaf(v118, v118, fmaf(v119, v119, (v120 * v120)));
    const float v122 = fmaf(fmaf((v115 * v115), v117, k.hit_error_mm), v117, road.variance);
    result &= v121 < (v122 * k.max_vertex_chi2);  // missing_hit.max_vertex_chi2
    helix.centre.x = v83;
    helix.centre.y = v84;
    helix.radius = v96;
    helix.tan_dip = v95;
    helix.momentum = v59;
    helix.relative_variance = v56 * k.field_tesla_4;
    helix.chi2 = v71;
    helix.perigee_z = v97;
    helix.lead = v98;
    helix.z_spread = 0.0f;
    helix.penalty = 0.0f;
    return result;
}

DEVICE static TrackTime short_track_time(const Constants& k, const float (&times)[3]) {
    TrackTime result;
    const float v1 = times[1] - times[0];
    const float v2 = times[2] - times[0];
    const float v3 = v1 + v2;
    const float v4 = (times[0] + floorf(fmaf(v3, 0.33333334f, 0.5f))) - times[0];
    const float v5 = (v3 + v4) * 0.25f;
    const float v6 = fmaf((v5 * v5), (-4.0f), fmaf(v1, v1, fmaf(v2, v2, (v4 * v4))));
    result.mean = times[0] + v5;
    result.chi2 = v6 * k.resolution_ns_and_step_ns;
    return result;
}

DEVICE static float penalise_short_track(const Constants& k, const float& penalty, const float& chi2) {
    float result;
    const float v1 = greater(lesser(fmaf(chi2, 0.05f, 1.0f), 1e30f), 1.0f);
    const float v2 = fmaf(float(__float_as_int(v1)), 1.1920929e-7f, (-127.0f));
    const float v3 = v2 - floorf(v2);
    const float v4 = fmaf(fmaf(v3, (-v3), v3), 0.346607f, v2) * 0.6931472f;
    result = fmaf(v4, k.track_weight, penalty) + k.penalty;
    return result;
}

DEVICE static bool is_worth_adding(const Constants& k, const Helix& helix, const float (&penalties)[2]) {
    bool result;
    const bool v1 = ((penalties[0] + penalties[1]) + helix.penalty) < k.track_budget;
    result = v1;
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
