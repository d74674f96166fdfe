// How well three tracks obey the conservation of momentum and energy, given their errors.
#pragma once

#include "vertex_fit.cuh"

struct Kinematics {
    float momentum_chi2, energy_chi2;
};

DEVICE Kinematics kinematics(const Contender& contender, const Vertex& vertex, const DetectorSettings& detector) {
    const float turning = vertex.variance * (squared(mev_per_mm(detector)) / 3.0f);
    Symmetric covariance = {{{turning, turning}, 0.0f}, {}};
    Point with_energy = {};
    float energy_variance = 0.0f, energy = 0.0f;
#pragma unroll
    for (int track = 0; track < 3; ++track) {
        const Helix& helix = contender.helices[track];
        const float inverse_chord = inverse(sqrtf(contender.chords[track].norm2()));
        const Point direction = contender.chords[track] * inverse_chord;
        const float along = helix.relative_variance * squared(helix.momentum);
        const float pixels = squared(helix.momentum * inverse_chord * detector.hit_error_mm);
        const float across = fmaf(sqrtf(helix.secant2()), squared(detector.scattering_mev[0]), pixels);
        covariance.add(across, along - across, direction);
        with_energy = with_energy + direction * along;
        energy_variance = energy_variance + along;
        energy = energy + helix.momentum;
    }

    const Point momentum = momentum_sum(contender.helices, vertex.point.xy, detector);
    const Symmetric stiffness = covariance.inverse();
    const Point lever = stiffness.times(with_energy);
    const float excess = energy - MUON_MASS_MEV - lever.dot(momentum);
    return {fabsf(momentum.dot(stiffness.times(momentum))),
            squared(excess) / fabsf(energy_variance - lever.dot(with_energy))};
}
