// The multiple-scattering triplet fit over four layers (Berger et al., NIM A 844 (2017) 135).
#pragma once

#include "geometry.cuh"

struct Fit {
    float momentum, relative_variance, chi2, turn, cos_dip, sin_dip;
};

struct Arc {
    float curvature, half_bend, cos_dip, sin_dip, half_bend_rate, dip_rate;
};

struct Parabola {
    float square, linear, constant;
};

DEVICE Arc arc(float chord, float rise, float inverse_diameter) {
    const float path = chord * arc_over_chord(squared(chord * inverse_diameter));
    const float half_bend = path * inverse_diameter;
    const float length2 = fmaf(path, path, squared(rise));
    const float bulge = half_bend * fmaf(squared(half_bend), 1.0f / 42.0f, 1.0f / 3.0f);
    const float stiff2 = fmaf(squared(path), -(bulge * half_bend), length2);
    const float per_both = inverse(sqrtf(length2) * stiff2);
    const float inverse_length = per_both * stiff2;
    const float cos_dip = path * inverse_length, sin_dip = rise * inverse_length;
    const float half_bend_rate = squared(length2) * per_both * 0.5f;
    const float dip_rate = -(sin_dip * cos_dip) * (bulge * half_bend_rate);
    return {(half_bend + half_bend) * inverse_length, half_bend, cos_dip, sin_dip, half_bend_rate, dip_rate};
}

DEVICE Parabola kinks(const Arc& middle, const Arc& side, float azimuth_kink, float scattering_mev) {
    const float shift = middle.curvature - side.curvature;
    const float cos_dip = (middle.cos_dip + side.cos_dip) * 0.5f;
    const float azimuth = fmaf(side.half_bend_rate, shift, -azimuth_kink) * cos_dip;
    const float azimuth_rate = (middle.half_bend_rate + side.half_bend_rate) * cos_dip;
    const float sin_dip_kink = fmaf(side.sin_dip, middle.cos_dip, -(side.cos_dip * middle.sin_dip));
    const float dip = fmaf(side.dip_rate, shift, sin_dip_kink);
    const float dip_rate = side.dip_rate - middle.dip_rate;
    const float weight = cos_dip * inverse(squared(scattering_mev));
    return {fmaf(azimuth_rate, azimuth_rate, squared(dip_rate)) * weight,
            fmaf(azimuth_rate, azimuth, dip_rate * dip) * weight, fmaf(azimuth, azimuth, squared(dip)) * weight};
}

DEVICE Fit fit_triplets(const Point (&hits)[LAYERS], const DetectorSettings& detector) {
    const Point a = hits[0], b = hits[1], c = hits[2], d = hits[3];
    const Point first = b - a, second = c - b, third = d - c;
    const float chords[] = {sqrtf(first.xy.norm2()), sqrtf(second.xy.norm2()), sqrtf(third.xy.norm2())};

    const float turn = first.xy.cross(second.xy);
    const float inner_sides = chords[0] * sqrtf((c.xy - a.xy).norm2());
    const float outer_sides = chords[2] * sqrtf((d.xy - b.xy).norm2());
    const float per_sides = inverse(inner_sides * outer_sides * chords[1]);
    const float inner_circle = fabsf(turn) * outer_sides * per_sides;
    const float outer_circle = times_sign_of(second.xy.cross(third.xy), turn) * inner_sides * per_sides;

    const Arc inner = arc(chords[0], first.z, inner_circle);
    const Arc middle = arc(chords[1], second.z, inner_circle);
    const Arc outer = arc(chords[2], third.z, outer_circle);
    const float sin_half_bend = chords[1] * outer_circle;
    const float outer_kink = fmaf(sin_half_bend, arc_over_chord(squared(sin_half_bend)), -middle.half_bend);

    const Parabola at_1 = kinks(middle, inner, 0.0f, detector.scattering_mev[1]);
    const Parabola at_2 = kinks(middle, outer, outer_kink, detector.scattering_mev[2]);
    const float inverse_square = inverse(at_1.square + at_2.square), linear = at_1.linear + at_2.linear;
    const float step = -(linear * inverse_square);
    const float curvature = middle.curvature + step;
    const float momentum = mev_per_mm(detector) / curvature;

    const float dip_change = inner.dip_rate * (curvature - inner.curvature);
    return {momentum,
            inverse_square * inverse(squared(mev_per_mm(detector))),
            fabsf(fmaf(linear, step, at_1.constant + at_2.constant) * squared(momentum)),
            turn,
            fmaf(inner.sin_dip, -dip_change, inner.cos_dip),
            fmaf(inner.cos_dip, dip_change, inner.sin_dip)};
}
