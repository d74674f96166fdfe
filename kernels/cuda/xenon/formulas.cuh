// Generated from the Rust in src/xenon. See docs/contributing.md, and do not edit.
#pragma once

#include "../compute/lane.cuh"

constexpr u32 NONE = 4294967295;
constexpr u32 TICK = 16;
constexpr u32 PROMPT_TENTHS = 7;
constexpr u32 COPIED = 2147483648;
constexpr u32 BASELINE_BLOCK = 8;
constexpr u32 MIN_END_BLOCKS = 4;
constexpr u32 MIN_CHANNELS_LEFT = 3;
constexpr u32 MAX_OFF_ONE_IN = 4;
constexpr u32 SQUARED_BITS = 15;
constexpr u32 SIDE = 8;
constexpr u32 NODES = 64;
constexpr u32 MAX_COVER = 1023;
constexpr u32 MAX_READOUTS = 4096;
constexpr u32 TICKS_PER_WARP = 8;
constexpr u32 WARPS_PER_BLOCK = 4;
constexpr u32 NAN_BITS = 2143289344;
constexpr u32 TOP = 0;
constexpr u32 BOTTOM = 1;
constexpr u32 TPC = 0;
constexpr u32 S2 = 3;
constexpr u32 SINGLE_ELECTRON = 5;
constexpr u32 CHI2 = 1;
constexpr u32 FRACTION_COUNT = 9;
constexpr u32 FIXED_COUNT = 4;
constexpr u32 LOWER_QUARTILE = 3;
constexpr u32 UPPER_QUARTILE = 5;
constexpr u32 INPUT_BYTES = 20;
constexpr u32 RULES_BYTES = 148;
constexpr u32 SEARCH_BYTES = 44;
constexpr u32 TRACE_BYTES = 16;
constexpr u32 ISLAND_BYTES = 36;
constexpr u32 POD_STATS_BYTES = 24;
constexpr u32 PULSE_BYTES = 112;
constexpr u32 COUNTS_BYTES = 20;
constexpr u32 MEMORY_BYTES = 128;
constexpr float NO_COST = 3.4028235e38f;

DEVICE static u32 fraction_percent(u32 place) {
    return place == 0 ? 1 : place == 1 ? 5 : place == 2 ? 10 : place == 3 ? 25 : place == 4 ? 50 : place == 5 ? 75 : place == 6 ? 90 : place == 7 ? 95 : place == 8 ? 99 : 0;
}

// Each is worked out on the host, from the settings that it is named after.
struct Constants {
};

struct Sensor {
    float x;
    float y;
    float width_squared;
    float powers[7];
};

struct Sums {
    float light;
    float weighted;
};

struct Bounds {
    float centre[2];
    float half_sides[2];
    float radius_squared;
};

struct KindCuts {
    float min_channels;
    float max_s1_width_ns;
    float max_s2_width_ns;
    float min_s2_phe;
    float max_electron_phe;
    float max_spe_phe;
};

struct BreakCuts {
    float min_flash;
    float max_flash_variance;
    float max_share_left;
    float few_photons;
};

DEVICE static float variance(const Constants& k, const float (&moments)[3]) {
    float result;
    const float v1 = moments[1] / moments[0];
    result = (moments[2] / moments[0]) - (v1 * v1);
    return result;
}

DEVICE static float variance_between(const Constants& k, const float (&early)[3], const float (&late)[3]) {
    float result;
    const float v1 = early[0] / (early[0] + late[0]);
    const float v2 = (late[1] / late[0]) - (early[1] / early[0]);
    result = ((v2 * v2) * v1) * (1.0f - v1);
    return result;
}

DEVICE static bool is_break(const Constants& k, const BreakCuts& cuts, const float (&early)[3], const float (&late)[3]) {
    bool result;
    const float v1 = early[0] + late[0];
    const float v2 = early[1] / early[0];
    const float v3 = (early[2] / early[0]) - (v2 * v2);
    const float v4 = late[1] / late[0];
    const float v5 = (late[2] / late[0]) - (v4 * v4);
    const float v6 = ((early[0] * v3) + (late[0] * v5)) / v1;
    const float v7 = (cuts.max_share_left * v1) / (v1 + cuts.few_photons);
    const bool v8 = (!(early[0] < cuts.min_flash)) & (v3 < cuts.max_flash_variance);
    const bool v9 = (!(late[0] < cuts.min_flash)) & (v5 < cuts.max_flash_variance);
    const float v10 = early[0] / v1;
    const float v11 = v4 - v2;
    const float v12 = v7 * (v6 + (((v11 * v11) * v10) * (1.0f - v10)));
    result = (v6 < v12) & (v8 | v9);
    return result;
}

DEVICE static float crossing_ns(const Constants& k, const float& whole, const float& missing, const float& step, const float& sample_ns) {
    float result;
    result = (whole + (missing / step)) * sample_ns;
    return result;
}

DEVICE static float spread(const Constants& k, const float& squares, const float& scale, const float& area, const float& samples) {
    float result;
    const float v1 = area / samples;
    const float v2 = ((squares * (scale * scale)) / samples) - (v1 * v1);
    result = sqrtf(greater(v2, 0.0f));
    return result;
}

DEVICE static float asymmetry(const Constants& k, const float& top, const float& bottom) {
    float result;
    const float v1 = top + bottom;
    result = (0.0f < v1) ? ((top - bottom) / v1) : 0.0f;
    return result;
}

DEVICE static float kind(const Constants& k, const KindCuts& cuts, const float& area, const float& channels, const float& width_ns) {
    float result;
    const bool v1 = (area < cuts.min_s2_phe) | (cuts.max_s2_width_ns < width_ns);
    const float v2 = v1 ? 0.0f : ((area < cuts.max_electron_phe) ? 5.0f : 3.0f);
    const float v3 = (channels < cuts.min_channels) ? 0.0f : ((width_ns < cuts.max_s1_width_ns) ? 2.0f : v2);
    const float v4 = ((channels < 2.0f) & (area < cuts.max_spe_phe)) ? 1.0f : v3;
    result = v4;
    return result;
}

DEVICE static float kind_in_veto(const Constants& k, const KindCuts& cuts, const float& area, const float& channels) {
    float result;
    const float v1 = ((channels < 2.0f) & (area < cuts.max_spe_phe)) ? 1.0f : 4.0f;
    result = v1;
    return result;
}

DEVICE static bool is_off(const Constants& k, const Sums& sums, const float& total, const float& log, const float& signal) {
    bool result;
    const float v1 = fmaf(fmaf(fmaf(log, 0.16666667f, 0.5f), log, 1.0f), log, 1.0f);
    const float v2 = v1 * v1;
    const float v3 = v2 * v2;
    const float v4 = v3 * v3;
    const float v5 = v4 * v4;
    const float v6 = (v5 * v5) * (total / sums.light);
    result = (10.0f < v6) & (signal < (v6 * 0.05f));
    return result;
}

DEVICE static bool is_bright(const Constants& k, const float& signal, const float& strongest) {
    bool result;
    result = (strongest * 0.1f) < signal;
    return result;
}

DEVICE static bool weigh_in(const Constants& k, const float (&moments)[3], const float& x, const float& y, const float& signal, float (&more)[3]) {
    bool result = true;
    more[0] = fmaf(signal, x, moments[0]);
    more[1] = fmaf(signal, y, moments[1]);
    more[2] = moments[2] + signal;
    return result;
}

DEVICE static float distance_squared(const Constants& k, const Sensor& sensor, const float& x, const float& y) {
    float result;
    const float v1 = sensor.x - x;
    const float v2 = sensor.y - y;
    result = (v1 * v1) + (v2 * v2);
    return result;
}

DEVICE static float log_light(const Constants& k, const Sensor& sensor, const float& x, const float& y) {
    float result;
    const float v1 = x - sensor.x;
    const float v2 = y - sensor.y;
    const float v3 = sensor.width_squared / fmaf(v2, v2, fmaf(v1, v1, sensor.width_squared));
    const float v4 = v3 - 0.5f;
    const float v5 = fmaf(fmaf(sensor.powers[6], v4, sensor.powers[5]), v4, sensor.powers[4]);
    const float v6 = fmaf(fmaf(v5, v4, sensor.powers[3]), v4, sensor.powers[2]);
    const float v7 = fmaf(fmaf(v6, v4, sensor.powers[1]), v4, sensor.powers[0]);
    result = v7;
    return result;
}

DEVICE static Sums with_poisson(const Constants& k, const Sums& sums, const float& log, const float& signal) {
    Sums result;
    const float v1 = fmaf(fmaf(fmaf(log, 0.16666667f, 0.5f), log, 1.0f), log, 1.0f);
    const float v2 = v1 * v1;
    const float v3 = v2 * v2;
    const float v4 = v3 * v3;
    const float v5 = v4 * v4;
    result.light = fmaf(v5, v5, sums.light);
    result.weighted = fmaf(signal, log, sums.weighted);
    return result;
}

DEVICE static Sums with_chi2(const Constants& k, const Sums& sums, const float& log, const float& signal) {
    Sums result;
    const float v1 = fmaf(fmaf(fmaf(log, 0.16666667f, 0.5f), log, 1.0f), log, 1.0f);
    const float v2 = v1 * v1;
    const float v3 = v2 * v2;
    const float v4 = v3 * v3;
    const float v5 = v4 * v4;
    const float v6 = v5 * v5;
    result.light = sums.light + v6;
    result.weighted = sums.weighted + ((signal * signal) / v6);
    return result;
}

DEVICE static float poisson(const Constants& k, const Sums& sums, const float& total) {
    float result;
    const float v1 = sqrtf(sqrtf(sqrtf(sqrtf(sums.light))));
    const float v2 = (v1 - 1.0f) / (v1 + 1.0f);
    const float v3 = v2 * v2;
    const float v4 = fmaf(fmaf(v3, 0.11111111f, 0.14285715f), v3, 0.2f);
    const float v5 = (fmaf(fmaf(v4, v3, 0.33333334f), v3, 1.0f) * v2) * 32.0f;
    result = fmaf(sums.weighted, ((-32.0f) / total), v5);
    return result;
}

DEVICE static float chi2(const Constants& k, const Sums& sums, const float& total) {
    float result;
    result = (sums.weighted * (sums.light / total)) - total;
    return result;
}

DEVICE static bool quality(const Constants& k, const Sums& sums, const float& total, const float& channels, const float& brightest, float (&energy_and_chi2)[2]) {
    bool result = true;
    const float v1 = greater(((sums.weighted * (sums.light / total)) - total), 0.0f);
    energy_and_chi2[0] = (total / sums.light) / brightest;
    energy_and_chi2[1] = v1 / greater((channels - 3.0f), 1.0f);
    return result;
}

DEVICE static float node(const Constants& k, const float& centre, const float& spacing, const float& place) {
    float result;
    result = fmaf((place - 3.5f), spacing, centre);
    return result;
}

DEVICE static float cost_within(const Constants& k, const Bounds& bounds, const float& x, const float& y, const float& cost) {
    float result;
    const bool v1 = fabsf((x - bounds.centre[0])) < bounds.half_sides[0];
    const bool v2 = fabsf((y - bounds.centre[1])) < bounds.half_sides[1];
    const float v3 = bounds.centre[0] - x;
    const float v4 = bounds.centre[1] - y;
    const bool v5 = ((v3 * v3) + (v4 * v4)) < bounds.radius_squared;
    const float v6 = ((v1 & v2) & v5) ? lesser(cost, 3.4028235e38f) : 3.4028235e38f;
    result = v6;
    return result;
}
