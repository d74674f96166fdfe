// From two hits to three, and on to the fourth: what both methods share.
#pragma once

#include "geometry.cuh"

struct Window {
    Xy facing;
    float beyond;
    Xy tilt;
    float lowest, highest;

    DEVICE bool admit(Point c) const {
        const float height = tilt.dot_plus(c.xy, c.z);
        return (beyond < facing.dot(c.xy)) & (lowest < height) & (height < highest);
    }
};

struct Prediction {
    Point pull;
    float max_remoteness;

    DEVICE static Prediction around(Point point, float max_distance2) {
        return {point * -2.0f, max_distance2 - point.norm2()};
    }

    DEVICE float remoteness(Point hit) const { return pull.xy.dot_plus(hit.xy, fmaf(pull.z, hit.z, hit.norm2())); }
};

struct Crossing {
    Point point;
    float chord2, reach;
};

struct Seed {
    Xy centre;
    float radius2, inverse_diameter2, turn, tan_dip;

    DEVICE static Seed through(Point a, Point b, Point c) {
        const Xy inner = b.xy - a.xy, outer = c.xy - b.xy;
        const float turn = inner.cross(outer);
        const float rise = inner.dot(c.xy - a.xy) * 0.5f / turn;
        const float chord2 = outer.norm2();
        const float radius2 = chord2 * fmaf(rise, rise, 0.25f);
        const float inverse_diameter2 = 0.25f / radius2;
        const float path = sqrtf(chord2) * arc_over_chord(chord2 * inverse_diameter2);
        return {outer.left().fma(rise, outer.fma(0.5f, b.xy)), radius2, inverse_diameter2, turn, (c.z - b.z) / path};
    }

    DEVICE Crossing cross_layer_3(Point c, const DetectorSettings& detector) const {
        const float layer2 = squared(detector.layer_radius_mm[3]);
        const float centre2 = centre.norm2();
        const float per_centre2 = inverse(centre2);
        const float along = (centre2 - radius2 + layer2) * 0.5f * per_centre2;
        const float reach = fmaf(per_centre2, layer2, -squared(along));
        const float across = times_sign_of(sqrtf(at_least(reach, 0.0f)), -turn);
        const Xy xy = centre.left().fma(across, centre * along);
        const float chord2 = (xy - c.xy).norm2();
        const float path = sqrtf(chord2) * fmaf(chord2 * inverse_diameter2, 1.0f / 6.0f, 1.0f);
        return {{xy, fmaf(tan_dip, path, c.z)}, chord2, reach};
    }
};
