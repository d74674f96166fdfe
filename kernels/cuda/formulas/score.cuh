// Ranks candidates by a weighted sum of terms that are small for a real decay.
#pragma once

#include "kinematics.cuh"

DEVICE float logarithm(float x) {
    const float rough = fmaf(float(__float_as_int(at_least(at_most(x, 1e30f), 1.0f))), 1.0f / 8388608.0f, -127.0f);
    const float fraction = rough - floorf(rough);
    return fmaf(fmaf(fraction, -fraction, fraction), 0.346607f, rough) * 0.693147182f;
}

DEVICE float softened(float value, float scale) { return logarithm(fmaf(value, 1.0f / scale, 1.0f)); }

struct TrackTerms {
    float chi2, looper, flat_dip, crowding;

    DEVICE static TrackTerms of(const Helix& helix, float continuation, float tracks) {
        return {softened(helix.chi2, 6.0f), softened(inverse(continuation + 5.0f), 0.01f),
                softened(inverse(fmaf(helix.tan_dip, helix.tan_dip, 0.01f)), 25.0f), logarithm(tracks)};
    }

    DEVICE float penalty(bool is_electron, const ScoreSettings& weights) const {
        if (!is_electron) return fmaf(chi2, weights.positron_chi2, looper * weights.positron_looper);
        const float electron = fmaf(chi2, weights.electron_chi2, looper * weights.electron_looper);
        return fmaf(flat_dip, weights.electron_flat_dip, fmaf(crowding, weights.crowding, electron));
    }
};

struct VertexTerms {
    float chi2, momentum, energy, target, shared_hit;

    DEVICE static VertexTerms of(const Contender& contender, const Vertex& vertex, const DetectorSettings& detector) {
        const Kinematics sums = kinematics(contender, vertex, detector);
        return {softened(vertex.chi2, 6.0f), softened(sums.momentum_chi2, 6.0f), softened(sums.energy_chi2, 3.0f),
                softened(squared(target_distance(detector, vertex.point)) / (vertex.variance + 0.05f), 2.0f),
                contender.shared_hits};
    }

    DEVICE float score(const Helix (&tracks)[3], const ScoreSettings& weights) const {
        float sum = fmaf(chi2, weights.vertex_chi2, tracks[0].penalty + tracks[1].penalty + tracks[2].penalty);
        sum = fmaf(momentum, weights.momentum_sum, fmaf(energy, weights.energy_sum, sum));
        return fmaf(target, weights.target_distance, fmaf(shared_hit, weights.shared_hit, sum));
    }
};
