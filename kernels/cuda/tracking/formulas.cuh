// Generated from the Rust in src/tracking. See docs/contributing.md, and do not edit.
#pragma once

#include "../compute/lane.cuh"

// Each is worked out on the host, from the settings that it is named after.
struct Constants {
    float radii_mm0;
    float radii_mm1;
    float radii_mm1_2;
    float angle_per_slope_rad;
    float angle_rad;
    float hit_mm;
    float impact_scale_mm;
    float impact_penalty;
    float max_slope;
    float slope_cost;
    float base_cost;
    float leeway_per_cost;
    float leeway;
    float gap_max_impact_mm;
    float covered_radii_mm0;
    float covered_radii_mm1;
    float hole_factor;
};

struct Line {
    float point[3];
    float slopes[2];
};

struct Fit {
    float origin[3];
    float sums[3];
    float moments[3];
};

DEVICE static Fit fit_around(const Constants& k, const float (&origin)[3]) {
    Fit result;
    result.origin[0] = origin[0];
    result.origin[1] = origin[1];
    result.origin[2] = origin[2];
    result.sums[0] = 0.0f;
    result.sums[1] = 0.0f;
    result.sums[2] = 0.0f;
    result.moments[0] = 0.0f;
    result.moments[1] = 0.0f;
    result.moments[2] = 0.0f;
    return result;
}

DEVICE static Fit fit_with(const Constants& k, const Fit& fit, const float (&hit)[3]) {
    Fit result;
    const float v1 = hit[0] - fit.origin[0];
    const float v2 = hit[1] - fit.origin[1];
    const float v3 = hit[2] - fit.origin[2];
    result.origin[0] = fit.origin[0];
    result.origin[1] = fit.origin[1];
    result.origin[2] = fit.origin[2];
    result.sums[0] = fit.sums[0] + v1;
    result.sums[1] = fit.sums[1] + v2;
    result.sums[2] = fit.sums[2] + v3;
    result.moments[0] = fmaf(v1, v3, fit.moments[0]);
    result.moments[1] = fmaf(v2, v3, fit.moments[1]);
    result.moments[2] = fmaf(v3, v3, fit.moments[2]);
    return result;
}

DEVICE static Line fitted_line(const Constants& k, const Fit& fit, const float& hits) {
    Line result;
    const float v1 = 1.0f / hits;
    const float v2 = fit.sums[0] * v1;
    const float v3 = fit.sums[1] * v1;
    const float v4 = fit.sums[2] * v1;
    const float v5 = 1.0f / fmaf((-v4), fit.sums[2], fit.moments[2]);
    result.point[0] = fit.origin[0] + v2;
    result.point[1] = fit.origin[1] + v3;
    result.point[2] = fit.origin[2] + v4;
    result.slopes[0] = fmaf((-v2), fit.sums[2], fit.moments[0]) * v5;
    result.slopes[1] = fmaf((-v3), fit.sums[2], fit.moments[1]) * v5;
    return result;
}

DEVICE static Line nearest_to_beam(const Constants& k, const Line& line) {
    Line result;
    const float v1 = fmaf(line.point[0], line.slopes[0], (line.point[1] * line.slopes[1]));
    const float v2 = fmaf(line.slopes[0], line.slopes[0], (line.slopes[1] * line.slopes[1]));
    const float v3 = line.point[2] - (v1 / (v2 + 1e-9f));
    const float v4 = v3 - line.point[2];
    result.point[0] = fmaf(line.slopes[0], v4, line.point[0]);
    result.point[1] = fmaf(line.slopes[1], v4, line.point[1]);
    result.point[2] = v3;
    result.slopes[0] = line.slopes[0];
    result.slopes[1] = line.slopes[1];
    return result;
}

struct Ray {
    float slopes[2];
    float weight;
    float base;
};

DEVICE static bool is_plausible(const Constants& k, const float (&hit)[3]) {
    bool result;
    const float v1 = fmaf(hit[0], hit[0], (hit[1] * hit[1]));
    const bool v2 = ((!(v1 < k.radii_mm0)) & (v1 < k.radii_mm1)) & (fabsf(hit[2]) < 100000.0f);
    result = v2;
    return result;
}

DEVICE static bool coincide(const Constants& k, const float (&one)[3], const float (&other)[3]) {
    bool result;
    const float v1 = fabsf((other[0] - one[0])) + fabsf((other[1] - one[1]));
    result = (v1 + fabsf((other[2] - one[2]))) < 1e-6f;
    return result;
}

DEVICE static float azimuth_key(const Constants& k, const float (&point)[3]) {
    float result;
    const float v1 = point[1] / (fabsf(point[0]) + fabsf(point[1]));
    const float v2 = fmaf(((point[0] < 0.0f) ? (2.0f - v1) : v1), 0.25f, 0.25f);
    result = v2;
    return result;
}

DEVICE static float x_key(const Constants& k, const float (&point)[3]) {
    float result;
    result = fmaf(point[0], k.radii_mm1_2, 0.5f);
    return result;
}

DEVICE static float bin(const Constants& k, const float& key, const float& bins) {
    float result;
    const float v1 = greater(lesser((key * bins), (bins - 1.0f)), 0.0f);
    result = v1;
    return result;
}

DEVICE static bool carry_to(const Constants& k, const float (&point)[3], const float (&slopes)[2], const float& z, float (&crossing)[3]) {
    bool result = true;
    const float v1 = z - point[2];
    crossing[0] = fmaf(slopes[0], v1, point[0]);
    crossing[1] = fmaf(slopes[1], v1, point[1]);
    crossing[2] = z;
    return result;
}

DEVICE static Ray ray_of_track(const Constants& k, const float (&previous)[3], const float (&last)[3], const float& z, const float& leeway) {
    Ray result;
    const float v1 = 1.0f / (previous[2] - last[2]);
    const float v2 = (previous[0] - last[0]) * v1;
    const float v3 = (previous[1] - last[1]) * v1;
    const float v4 = (last[2] - z) * v1;
    const float v5 = z - last[2];
    const float v6 = fmaf(fmaf(v2, v2, (v3 * v3)), k.angle_per_slope_rad, k.angle_rad);
    const float v7 = fmaf(v6, (v5 * v5), fmaf(fmaf(v4, v4, v4), k.hit_mm, k.hit_mm));
    result.slopes[0] = v2;
    result.slopes[1] = v3;
    result.weight = 1.0f / (v7 * leeway);
    result.base = 0.0f;
    return result;
}

DEVICE static Ray ray_of_pair(const Constants& k, const float (&partner)[3], const float (&middle)[3], const float& z, const float& factor) {
    Ray result;
    const float v1 = 1.0f / (partner[2] - middle[2]);
    const float v2 = (partner[0] - middle[0]) * v1;
    const float v3 = (partner[1] - middle[1]) * v1;
    const float v4 = (middle[2] - z) * v1;
    const float v5 = fmaf(v2, v2, (v3 * v3)) + 1e-9f;
    const float v6 = fmaf(middle[0], v3, (-(middle[1] * v2)));
    const float v7 = v6 * v6;
    const float v8 = fmaf((v7 / fmaf(v5, k.impact_scale_mm, v7)), k.impact_penalty, 1.0f);
    const float v9 = v8 * factor;
    const float v10 = z - middle[2];
    const float v11 = fmaf(fmaf(v5, k.angle_per_slope_rad, k.angle_rad), (v10 * v10), fmaf(fmaf(v4, v4, v4), k.hit_mm, k.hit_mm));
    const float v12 = (v5 < k.max_slope) ? (v9 * fmaf(v5, k.slope_cost, k.base_cost)) : 1e30f;
    result.slopes[0] = v2;
    result.slopes[1] = v3;
    result.weight = v9 / v11;
    result.base = v12;
    return result;
}

DEVICE static float hit_cost(const Constants& k, const Ray& ray, const float (&last)[3], const float (&hit)[3]) {
    float result;
    const float v1 = hit[2] - last[2];
    const float v2 = fmaf(ray.slopes[0], v1, (-(hit[0] - last[0])));
    const float v3 = fmaf(ray.slopes[1], v1, (-(hit[1] - last[1])));
    const float v4 = fmaf(fmaf(v2, v2, (v3 * v3)), ray.weight, ray.base);
    result = v4;
    return result;
}

DEVICE static float next_leeway(const Constants& k, const float& leeway, const float& cost) {
    float result;
    const float v1 = fmaf((leeway * cost), k.leeway_per_cost, k.leeway);
    result = lesser(v1, 100.0f);
    return result;
}

DEVICE static bool may_bridge_gap(const Constants& k, const float (&partner)[3], const float (&middle)[3]) {
    bool result;
    const float v1 = partner[0] - middle[0];
    const float v2 = partner[1] - middle[1];
    const float v3 = fmaf(middle[0], v2, (-(middle[1] * v1)));
    const bool v4 = (v3 * v3) < (fmaf(v1, v1, (v2 * v2)) * k.gap_max_impact_mm);
    result = v4;
    return result;
}

DEVICE static float final_cost(const Constants& k, const float& sum, const float (&first)[3], const float (&last)[3], const float& z_behind) {
    float result;
    const float v1 = 1.0f / (first[2] - last[2]);
    const float v2 = z_behind - first[2];
    const float v3 = fmaf(((first[0] - last[0]) * v1), v2, first[0]);
    const float v4 = fmaf(((first[1] - last[1]) * v1), v2, first[1]);
    const float v5 = fmaf(v3, v3, (v4 * v4));
    const bool v6 = (!(v5 < k.covered_radii_mm0)) & (v5 < k.covered_radii_mm1);
    result = v6 ? (sum * k.hole_factor) : sum;
    return result;
}

DEVICE static Line stated_at(const Constants& k, const Line& line, const float& z) {
    Line result;
    const float v1 = z - line.point[2];
    result.point[0] = fmaf(line.slopes[0], v1, line.point[0]);
    result.point[1] = fmaf(line.slopes[1], v1, line.point[1]);
    result.point[2] = z;
    result.slopes[0] = line.slopes[0];
    result.slopes[1] = line.slopes[1];
    return result;
}
