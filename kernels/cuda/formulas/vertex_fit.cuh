// The point closest to three helices, by least squares.
#pragma once

#include "helix.cuh"

constexpr int STEPS = 3;

struct Contender {
    Helix helices[3];
    Point chords[3];
    float shared_hits;
};

struct Symmetric {
    Point diagonal, off;

    DEVICE void add(float identity, float weight, Point v) {
        const Point w = v * weight;
        const Xy transverse = {fmaf(w.xy.x, v.xy.x, identity), fmaf(w.xy.y, v.xy.y, identity)};
        diagonal = diagonal + Point{transverse, fmaf(w.z, v.z, identity)};
        off = off + Point{{w.xy.y * v.z, w.xy.x * v.z}, w.xy.x * v.xy.y};
    }

    DEVICE Symmetric inverse() const {
        const float xx = diagonal.xy.x, yy = diagonal.xy.y, zz = diagonal.z, yz = off.xy.x, xz = off.xy.y, xy = off.z;
        const Point new_diagonal = {{yy * zz - yz * yz, xx * zz - xz * xz}, xx * yy - xy * xy};
        const Point new_off = {{xy * xz - xx * yz, xy * yz - yy * xz}, xz * yz - zz * xy};
        const float scale = ::inverse(xx * new_diagonal.xy.x + xy * new_off.z + xz * new_off.xy.y);
        return {new_diagonal * scale, new_off * scale};
    }

    DEVICE Point times(Point v) const {
        const float xx = diagonal.xy.x, yy = diagonal.xy.y, zz = diagonal.z, yz = off.xy.x, xz = off.xy.y, xy = off.z;
        return {{Point{{xx, xy}, xz}.dot(v), Point{{xy, yy}, yz}.dot(v)}, Point{{xz, yz}, zz}.dot(v)};
    }

    DEVICE float trace() const { return diagonal.xy.x + diagonal.xy.y + diagonal.z; }
};

DEVICE Point momentum_sum(const Helix (&tracks)[3], Xy at, const DetectorSettings& detector) {
    const Xy balance = tracks[0].centre + tracks[1].centre - tracks[2].centre;
    return {(at - balance).left() * (mev_per_mm(detector) * positron_turn(detector)),
            tracks[0].pz(detector) + tracks[1].pz(detector) + tracks[2].pz(detector)};
}

struct Vertex {
    Point point;
    float chi2, variance;

    DEVICE bool cut(const Helix (&tracks)[3], const Settings& settings) const {
        const VertexSettings& limits = settings.vertex;
        return chi2 < limits.max_chi2 &&
               fabsf(target_distance(settings.detector, point)) < limits.max_target_distance_mm &&
               momentum_sum(tracks, point.xy, settings.detector).norm2() < squared(limits.max_momentum_mev);
    }
};

DEVICE Vertex fit_vertex(const Helix (&tracks)[3], const DetectorSettings& detector) {
    Vertex vertex = {{{0.0f, 0.0f}, tracks[2].perigee_z}, 0.0f, 0.0f};
#pragma unroll 1
    for (int step_number = 0; step_number < STEPS; ++step_number) {
        Symmetric stiffness = {};
        Point pull = {};
        float chi2 = 0.0f;
#pragma unroll
        for (const Helix& track : tracks) {
            const Approach approach = track.approach(vertex.point.xy, detector);
            const float weight = inverse(approach.variance), cos2_dip = inverse(track.secant2());
            const Point tangent = {approach.heading, track.tan_dip};
            const Point offset = approach.point - vertex.point;
            const Point miss = offset - tangent * (tangent.dot(offset) * cos2_dip);
            stiffness.add(weight, -(weight * cos2_dip), tangent);
            pull = pull + miss * weight;
            chi2 = fmaf(miss.norm2(), weight, chi2);
        }
        const Symmetric covariance = stiffness.inverse();
        const Point step = covariance.times(pull);
        vertex = {vertex.point + step, fabsf(chi2 - pull.dot(step)), covariance.trace()};
    }
    return vertex;
}
