// Generated from the Rust in src/tracking. See docs/contributing.md, and do not edit.
#pragma once

#include "../compute/lane.cuh"

// Each is worked out on the host, from the settings that it is named after.
struct Constants {
    float max_slope;
    float max_origin_mm;
    float hit_per_radius;
    float hit_mm;
    float angle_per_slope_rad;
    float angle_rad;
    float radii_mm0;
    float phi_offset_mm;
    float phi_boundary_mm;
    float impact_cost;
    float impact_scale_mm;
    float piece_mm;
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

struct RadialAim {
    float radius;
    float weight;
};

struct Circle {
    float radius;
    float z;
    float stereo;
    float along;
};

struct PhiAim {
    float x;
    float y;
    float stereo;
    float weight;
};

DEVICE static float radial_slope(const Constants& k, const float (&one)[2], const float (&other)[2]) {
    float result;
    result = (other[0] - one[0]) / (other[1] - one[1]);
    return result;
}

DEVICE static bool may_start(const Constants& k, const float (&outer)[2], const float (&inner)[2]) {
    bool result;
    const float v1 = outer[0] - inner[0];
    const float v2 = outer[1] - inner[1];
    const bool v3 = fabsf(fmaf(outer[1], v1, (-(outer[0] * v2)))) < (v1 * k.max_origin_mm);
    result = (v1 < (fabsf(v2) * k.max_slope)) & v3;
    return result;
}

DEVICE static RadialAim radial_aim(const Constants& k, const float (&previous)[2], const float (&last)[2], const float& z) {
    RadialAim result;
    const float v1 = last[1] - previous[1];
    const float v2 = (last[0] - previous[0]) / v1;
    const float v3 = z - last[1];
    const float v4 = v3 / v1;
    const float v5 = fmaf(last[0], k.hit_per_radius, k.hit_mm);
    const float v6 = fmaf((v2 * v2), k.angle_per_slope_rad, k.angle_rad);
    const float v7 = fmaf(v6, (v3 * v3), (fmaf(fmaf(v4, v4, v4), 2.0f, 2.0f) * (v5 * v5)));
    result.radius = fmaf(v2, v3, last[0]);
    result.weight = 1.0f / v7;
    return result;
}

DEVICE static bool meets_sensor(const Constants& k, const RadialAim& aim) {
    bool result;
    result = k.radii_mm0 < aim.radius;
    return result;
}

DEVICE static float radial_cost(const Constants& k, const RadialAim& aim, const float& radius) {
    float result;
    const float v1 = radius - aim.radius;
    result = (v1 * v1) * aim.weight;
    return result;
}

DEVICE static bool beside(const Constants& k, const float (&hit)[2], const float& slope, float (&ring)[2]) {
    bool result = true;
    ring[0] = fmaf(slope, k.phi_offset_mm, hit[0]);
    ring[1] = hit[1] + k.phi_offset_mm;
    return result;
}

DEVICE static bool meets_inner_strips(const Constants& k, const float (&ring)[2]) {
    bool result;
    result = ring[0] < k.phi_boundary_mm;
    return result;
}

DEVICE static Circle circle_of(const Constants& k, const float (&ring)[2], const float& stereo) {
    Circle result;
    const float v1 = greater(fmaf(ring[0], ring[0], (-(stereo * stereo))), 0.0f);
    result.radius = ring[0];
    result.z = ring[1];
    result.stereo = stereo;
    result.along = sqrtf(v1);
    return result;
}

DEVICE static bool point_on(const Constants& k, const Circle& circle, const float (&direction)[2], float (&point)[3]) {
    bool result = true;
    const float v1 = fmaf(circle.along, direction[0], (-(circle.stereo * direction[1])));
    const float v2 = fmaf(circle.along, direction[1], (circle.stereo * direction[0]));
    point[0] = v1;
    point[1] = v2;
    point[2] = circle.z;
    return result;
}

DEVICE static bool is_in_zone(const Constants& k, const Circle& circle, const float (&point)[3], const float (&axis)[2]) {
    bool result;
    const bool v1 = circle.radius < fmaf(point[0], axis[0], (point[1] * axis[1]));
    result = v1;
    return result;
}

DEVICE static float turn_cost(const Constants& k, const Circle& circle, const float (&first)[3], const float (&direction)[2], const float (&axis)[2]) {
    float result;
    const float v1 = fmaf(circle.along, direction[0], (-(circle.stereo * direction[1])));
    const float v2 = fmaf(circle.along, direction[1], (circle.stereo * direction[0]));
    const float v3 = fmaf(first[0], first[0], (first[1] * first[1])) * (circle.radius * circle.radius);
    const float v4 = fmaf(first[0], v2, (-(first[1] * v1)));
    const bool v5 = circle.radius < fmaf(v1, axis[0], (v2 * axis[1]));
    result = v5 ? ((v4 * v4) * (1.0f / v3)) : 1e30f;
    return result;
}

DEVICE static float impact_cost(const Constants& k, const float (&first)[3], const float (&second)[3]) {
    float result;
    const float v1 = second[0] - first[0];
    const float v2 = second[1] - first[1];
    const float v3 = fmaf(first[0], v2, (-(first[1] * v1)));
    const float v4 = v3 * v3;
    const float v5 = fmaf(fmaf(v1, v1, (v2 * v2)), k.impact_scale_mm, v4);
    result = (v4 * k.impact_cost) / v5;
    return result;
}

DEVICE static PhiAim phi_aim(const Constants& k, const float (&previous)[3], const float (&last)[3], const Circle& circle) {
    PhiAim result;
    const float v1 = last[2] - previous[2];
    const float v2 = 1.0f / v1;
    const float v3 = (last[0] - previous[0]) * v2;
    const float v4 = (last[1] - previous[1]) * v2;
    const float v5 = circle.z - last[2];
    const float v6 = v5 / v1;
    const float v7 = fmaf(circle.radius, k.hit_per_radius, k.hit_mm);
    const float v8 = fmaf(fmaf(v3, v3, (v4 * v4)), k.angle_per_slope_rad, k.angle_rad);
    const float v9 = fmaf(v8, (v5 * v5), (fmaf(fmaf(v6, v6, v6), 2.0f, 2.0f) * (v7 * v7)));
    result.x = fmaf(v3, v5, last[0]);
    result.y = fmaf(v4, v5, last[1]);
    result.stereo = circle.stereo;
    result.weight = 1.0f / v9;
    return result;
}

DEVICE static float phi_cost(const Constants& k, const PhiAim& aim, const float (&direction)[2]) {
    float result;
    const float v1 = fmaf(direction[0], aim.y, (-fmaf(direction[1], aim.x, aim.stereo)));
    result = (v1 * v1) * aim.weight;
    return result;
}

DEVICE static float residual_cost(const Constants& k, const Line& line, const float (&hit)[3], const float& radius) {
    float result;
    const float v1 = hit[2] - line.point[2];
    const float v2 = hit[0] - fmaf(line.slopes[0], v1, line.point[0]);
    const float v3 = hit[1] - fmaf(line.slopes[1], v1, line.point[1]);
    const float v4 = fmaf(line.slopes[0], line.slopes[0], (line.slopes[1] * line.slopes[1]));
    const float v5 = greater(fabsf(v1), 30.0f);
    const float v6 = fmaf(radius, k.hit_per_radius, k.hit_mm);
    const float v7 = fmaf(fmaf(v4, k.angle_per_slope_rad, k.angle_rad), (v5 * v5), ((v6 * v6) * 2.0f));
    result = fmaf(v2, v2, (v3 * v3)) / v7;
    return result;
}

DEVICE static float slope_difference(const Constants& k, const float (&one)[2], const float (&other)[2]) {
    float result;
    const float v1 = one[0] - other[0];
    const float v2 = one[1] - other[1];
    result = fmaf(v1, v1, (v2 * v2));
    return result;
}

DEVICE static bool lines_meet(const Constants& k, const Line& one, const Line& other) {
    bool result;
    const float v1 = (one.point[2] + other.point[2]) * 0.5f;
    const float v2 = v1 - one.point[2];
    const float v3 = v1 - other.point[2];
    const float v4 = fmaf(other.slopes[0], v3, other.point[0]) - fmaf(one.slopes[0], v2, one.point[0]);
    const float v5 = fmaf(other.slopes[1], v3, other.point[1]) - fmaf(one.slopes[1], v2, one.point[1]);
    result = fmaf(v4, v4, (v5 * v5)) < k.piece_mm;
    return result;
}
