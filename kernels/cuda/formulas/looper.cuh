// Recognises the two halves of one pass through the target.
#pragma once

#include "helix.cuh"

constexpr float UNMATCHED_CHI2 = 1000.0f;

struct Orbit {
    Xy side;
    float perigee, tan_dip, perigee_z, momentum, transverse_weight, longitudinal_weight, momentum_weight;

    DEVICE static Orbit of(const Helix& helix, const DetectorSettings& detector) {
        const float distance = sqrtf(helix.centre.norm2()), per_mm = inverse(detector.layer_radius_mm[0]);
        const float cos2_dip = inverse(helix.secant2()), momentum2 = squared(helix.momentum);
        const float transverse_weight = momentum2 * cos2_dip * inverse(squared(2.0f * detector.scattering_mev[0]));
        return {helix.centre * inverse(distance),
                (distance - fabsf(helix.radius)) * per_mm,
                helix.tan_dip,
                helix.perigee_z * per_mm,
                helix.momentum,
                transverse_weight,
                transverse_weight * cos2_dip,
                inverse(helix.relative_variance * momentum2 * 2.0f)};
    }
};

DEVICE float continuation_chi2(const Orbit& positron, const Orbit& electron) {
    const Xy side = positron.side - electron.side;
    const float transverse = side.dot_plus(side, squared(positron.perigee - electron.perigee));
    const float dip = positron.tan_dip + electron.tan_dip;
    const float longitudinal = fmaf(dip, dip, squared(positron.perigee_z - electron.perigee_z));
    const float momentum = squared(positron.momentum - electron.momentum) * electron.momentum_weight;
    return fmaf(transverse, electron.transverse_weight, fmaf(longitudinal, electron.longitudinal_weight, momentum));
}
