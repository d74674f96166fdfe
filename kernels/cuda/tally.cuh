// The histograms, as a block counts them in shared memory.
#pragma once

#include "formulas/helix.cuh"
#include "warp.cuh"

struct Tally {
    u32* slots;

    template <Plot plot>
    DEVICE void fill(float value) const {
        constexpr float low = AXIS_LOW[plot], width = AXIS_WIDTH[plot];
        const float bin = at_most(at_least(fmaf(value, 1.0f / width, -low / width), -1.0f), float(BINS));
        atomicAdd(&slots[plot * (BINS + 2) + 1 + int(floorf(bin))], 1u);
    }

    // Once for the warp.
    template <Plot plot>
    DEVICE void fill_count(u32 count) const {
        if (lane() == 0) fill<plot>(float(count));
    }

    DEVICE void fill_track(const Helix& helix, const DetectorSettings& detector) const {
        helix.is_electron(detector) ? fill<ElectronMomentum>(helix.momentum) : fill<PositronMomentum>(helix.momentum);
        fill<TrackRadius>(fabsf(helix.radius));
        fill<TrackTanDip>(helix.tan_dip);
        fill<TrackChi2>(helix.chi2);
    }
};
