// Sums over three tracks, arranged so that testing a triple takes one addition for each.
#pragma once

#include "helix.cuh"

struct Couple {
    float energy, pz;
    Xy balance;
    float penalty, perigee_z, z_spread;

    DEVICE static Couple of(const Helix& positron, const Helix& electron, const DetectorSettings& detector) {
        return {positron.momentum + (electron.momentum - MUON_MASS_MEV) * 0.5f,
                positron.pz(detector) + electron.pz(detector) * 0.5f,
                positron.centre - electron.centre * 0.5f,
                fmaf(electron.penalty, 0.5f, positron.penalty),
                positron.perigee_z,
                positron.z_spread};
    }
};
