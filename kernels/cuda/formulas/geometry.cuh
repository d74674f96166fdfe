// Vectors, circles and the target.
//
// Each file here repeats its namesake in src/formulas, operation for operation; the reasons stand there.
// Nothing is contracted or reordered, so the bits come out the same.
#pragma once

#include "../generated.cuh"

#define DEVICE __device__ __forceinline__

constexpr float MUON_MASS_MEV = 105.658f;
constexpr float GREATEST_FLOAT = 3.40282347e38f;

DEVICE float squared(float x) { return x * x; }
DEVICE float inverse(float x) { return 1.0f / x; }
DEVICE float at_most(float x, float limit) { return x < limit ? x : limit; }
DEVICE float at_least(float x, float limit) { return limit < x ? x : limit; }
DEVICE float times_sign_of(float x, float other) { return other < 0.0f ? -x : x; }

struct Xy {
    float x, y;

    DEVICE float dot(Xy other) const { return fmaf(x, other.x, y * other.y); }
    DEVICE float cross(Xy other) const { return fmaf(x, other.y, -(y * other.x)); }
    DEVICE float norm2() const { return dot(*this); }
    DEVICE Xy left() const { return {-y, x}; }
    DEVICE Xy fma(float factor, Xy term) const { return {fmaf(x, factor, term.x), fmaf(y, factor, term.y)}; }
    DEVICE float dot_plus(Xy other, float term) const { return fmaf(x, other.x, fmaf(y, other.y, term)); }
    DEVICE Xy operator+(Xy other) const { return {x + other.x, y + other.y}; }
    DEVICE Xy operator-(Xy other) const { return {x - other.x, y - other.y}; }
    DEVICE Xy operator*(float factor) const { return {x * factor, y * factor}; }
};

// Laid out as a chunk's hit is.
struct Point {
    Xy xy;
    float z;

    DEVICE float dot(Point other) const { return xy.dot_plus(other.xy, z * other.z); }
    DEVICE float norm2() const { return dot(*this); }
    DEVICE Point operator+(Point other) const { return {xy + other.xy, z + other.z}; }
    DEVICE Point operator-(Point other) const { return {xy - other.xy, z - other.z}; }
    DEVICE Point operator*(float factor) const { return {xy * factor, z * factor}; }
};

DEVICE float arc_over_chord(float x2) {
    x2 = at_most(x2, 1.0f);
    return fmaf(fmaf(fmaf(fmaf(x2, 0.3251079f, -0.26770984f), x2, 0.1826408f), x2, 0.15590277f), x2, 1.0f);
}

DEVICE float mev_per_mm(const DetectorSettings& detector) { return 0.29979246f * fabsf(detector.field_tesla); }

DEVICE float positron_turn(const DetectorSettings& detector) { return detector.field_tesla < 0.0f ? 1.0f : -1.0f; }

DEVICE float target_slope(const DetectorSettings& detector) {
    return detector.target_radius_mm / detector.target_half_length_mm;
}

DEVICE float target_distance(const DetectorSettings& detector, Point point) {
    return fmaf(fabsf(point.z), target_slope(detector), sqrtf(point.xy.norm2())) - detector.target_radius_mm;
}
