// A fitted track, inside layer 0.
#pragma once

#include "triplet_fit.cuh"

struct Perigee {
    float distance2, stretch;
};

struct Approach {
    Point point;
    Xy heading;
    float variance;
};

struct Helix {
    Xy centre;
    float radius, tan_dip, momentum, relative_variance, chi2, perigee_z, lead, z_spread, penalty;

    DEVICE float pt(const DetectorSettings& detector) const { return fabsf(radius) * mev_per_mm(detector); }
    DEVICE float pz(const DetectorSettings& detector) const { return pt(detector) * tan_dip; }
    DEVICE float secant2() const { return fmaf(tan_dip, tan_dip, 1.0f); }
    DEVICE bool is_electron(const DetectorSettings& detector) const { return radius * positron_turn(detector) < 0.0f; }

    DEVICE Approach approach(Xy near, const DetectorSettings& detector) const {
        const Xy outward = (near - centre) * inverse(sqrtf((near - centre).norm2()));
        const Xy to_perigee = centre * -inverse(sqrtf(centre.norm2()));
        const float chord2 = (outward - to_perigee).norm2();
        const float angle = times_sign_of(sqrtf(chord2) * arc_over_chord(chord2 * 0.25f), to_perigee.cross(outward));
        const float path = angle * radius;
        const float scatter = (lead - path) * detector.scattering_mev[0] / momentum;
        return {{outward.fma(fabsf(radius), centre), fmaf(tan_dip, path, perigee_z)},
                outward.left() * times_sign_of(1.0f, radius),
                fmaf(squared(scatter), secant2(), squared(detector.hit_error_mm))};
    }

    DEVICE Point momentum_along(Xy heading, const DetectorSettings& detector) const {
        return {heading * pt(detector), pz(detector)};
    }
};

// Like every formula with cuts, it returns whether they are passed.
DEVICE bool fit_helix(const Point (&hits)[LAYERS], const Settings& settings, Helix& helix, Perigee& perigee) {
    const Fit fit = fit_triplets(hits, settings.detector);
    const Point a = hits[0], b = hits[1];
    const float mm_per_mev = inverse(mev_per_mm(settings.detector));
    const float radius = fit.momentum * fit.cos_dip * mm_per_mev;
    const Xy chord = b.xy - a.xy;
    const float rise = times_sign_of(sqrtf(at_least(squared(radius) / chord.norm2() - 0.25f, 0.0f)), fit.turn);
    helix.centre = chord.left().fma(rise, chord.fma(0.5f, a.xy));

    const float centre_distance = sqrtf(helix.centre.norm2());
    const float per_both = inverse(centre_distance * radius);
    const float inverse_radius = per_both * centre_distance;
    perigee = {squared(centre_distance - radius), squared(radius) * per_both};
    const float lead_chord2 = at_least(a.xy.norm2() - perigee.distance2, 0.0f) * perigee.stretch;
    helix.lead = sqrtf(lead_chord2) * arc_over_chord(lead_chord2 * squared(inverse_radius * 0.5f));
    helix.tan_dip = fit.sin_dip * fit.momentum * inverse_radius * mm_per_mev;
    helix.radius = times_sign_of(radius, fit.turn);
    helix.momentum = fit.momentum;
    helix.relative_variance = fit.relative_variance;
    helix.chi2 = fit.chi2;
    helix.perigee_z = fmaf(helix.tan_dip, -helix.lead, a.z);
    helix.z_spread = helix.penalty = 0.0f;
    return 0.0f < fit.momentum && fit.momentum < settings.track.max_momentum_mev && fit.chi2 < settings.track.max_chi2;
}
