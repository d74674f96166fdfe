// Where the hits of a layer may lie.
#pragma once

#include "geometry.cuh"

struct Shell {
    float least_radius2, greatest_radius2, half_length;

    DEVICE static Shell of(int layer, const DetectorSettings& detector) {
        const float radius = detector.layer_radius_mm[layer], tolerance = detector.hit_tolerance_mm;
        return {squared(at_least(radius - tolerance, 0.0f)), squared(radius + tolerance),
                detector.layer_half_length_mm[layer] + tolerance};
    }

    DEVICE bool holds(Point hit) const {
        const float radius2 = hit.xy.norm2();
        return least_radius2 < radius2 && radius2 < greatest_radius2 && fabsf(hit.z) < half_length;
    }
};
