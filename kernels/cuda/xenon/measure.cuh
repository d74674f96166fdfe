// A pulse's figures, by one warp. src/xenon/measure.rs and `share_out` in analyse.rs give the same.
#pragma once

#include "pods.cuh"

// A bit for each input.
struct Counted {
    u32 lit[MAX_READOUTS / 32], saturated[MAX_READOUTS / 32];
};

// Returns the positive area.
DEVICE i64 measure_areas(const Memory& memory, const Rules& rules, const Island& island, Range range, Pulse& pulse) {
    const u32 samples = range.end - range.start;
    i64 area = 0, positive = 0, summit = -(1ll << 62) * 2;
    u32 magnitudes = 0;
    for (u32 at = lane(); at < samples; at += LANES) {
        const int sample = memory.sum(island, range.start + at);
        area += sample;
        positive += max(sample, 0);
        // The earliest of the highest samples gives the greatest number.
        summit = max(summit, i64(sample) * (1ll << 32) + ~at);
        magnitudes |= max(sample, -sample);
    }
    area = warp_sum(area);
    positive = warp_sum(positive);
    summit = warp_greatest(summit);
    const u32 shift = max(u32(32 - __clz(warp_greatest(magnitudes))), SQUARED_BITS) - SQUARED_BITS;
    u64 squares = 0;
    for (u32 at = lane(); at < samples; at += LANES) {
        const int sample = memory.sum(island, range.start + at);
        const u32 cut = u32(max(sample, -sample)) >> shift;
        squares += cut * cut;
    }
    squares = warp_sum(squares);

    if (lane() < FIXED_COUNT) {
        u32 end = 0;
#pragma unroll
        for (u32 place = 0; place < FIXED_COUNT; ++place) end = place == lane() ? rules.fixed_samples[place] : end;
        i64 so_far = end <= samples ? 0 : area;
        for (u32 at = 0; at < end && end <= samples; ++at) so_far += memory.sum(island, range.start + at);
        pulse.fixed_phe[lane()] = rules.phe(so_far);
    }
    if (lane() == 0) {
        pulse.area_phe = rules.phe(area);
        pulse.positive_phe = rules.phe(positive);
        pulse.negative_phe = rules.phe(area - positive);
        pulse.height_phe = rules.phe(summit >> 32);
        pulse.peak_ns = float(~u32(summit)) * rules.sample_ns;
        pulse.rms_phe = spread({}, float(squares), rules.phe(1ll << shift), rules.phe(area), float(samples));
    }
    return positive;
}

// The lane whose sample carries the running area past a level writes that level's time.
DEVICE void measure_times(const Memory& memory, const Rules& rules, const Island& island, Range range, i64 positive, Pulse& pulse) {
    if (positive == 0 && lane() < FRACTION_COUNT) pulse.fraction_ns[lane()] = 0;
    i64 earlier = 0;
    for (u32 first = 0; first < range.end - range.start; first += LANES) {
        const u32 at = first + lane();
        const int step = at < range.end - range.start ? max(memory.sum(island, range.start + at), 0) : 0;
        const i64 after = earlier + running_sum(step), before = after - step;
#pragma unroll
        for (u32 fraction = 0; fraction < FRACTION_COUNT; ++fraction) {
            const i64 level = i64((u64(positive) * fraction_percent(fraction) + 99) / 100);
            if (before < level && level <= after) {
                pulse.fraction_ns[fraction] = crossing_ns({}, float(at), float(level - before), float(step), rules.sample_ns);
            }
        }
        earlier = from_lane(after, LANES - 1);
    }
}

// Whether the bit was clear.
DEVICE bool set_bit(u32* bits, u32 place) { return !(atomicOr(&bits[place / 32], 1u << place % 32) >> place % 32 & 1); }

DEVICE void measure_pulse(const Memory& memory, const Rules& rules, Span span, Counted& counted, Pulse& pulse) {
    const Island island = memory.islands[span.island];
    for (u32 word = lane(); word < MAX_READOUTS / 32; word += LANES) counted.lit[word] = counted.saturated[word] = 0;
    measure_times(memory, rules, island, span.range, measure_areas(memory, rules, island, span.range, pulse), pulse);
    // The bits are clear before any is set, and the first lane sees the times that others have written.
    __syncwarp();

    i64 top = 0, bottom = 0;
    u32 channels = 0, saturated = 0;
    for_each_share(memory, rules, island, span.range, [&](u32 own, i64 area, bool) {
        const u32 input = memory.traces[own].input, array = memory.inputs[input].array;
        top += array == TOP ? area : 0;
        bottom += array == BOTTOM ? area : 0;
        channels += area >= rules.channel_area && set_bit(counted.lit, input);
        saturated += memory.stats[own].saturated_samples > 0 && set_bit(counted.saturated, input);
    });
    top = warp_sum(top);
    bottom = warp_sum(bottom);
    channels = warp_sum(channels);
    saturated = warp_sum(saturated);
    if (lane() == 0) {
        const float width_ns = pulse.fraction_ns[UPPER_QUARTILE] - pulse.fraction_ns[LOWER_QUARTILE];
        const float code = island.detector == TPC ? kind({}, rules.cuts, pulse.area_phe, float(channels), width_ns)
                                                  : kind_in_veto({}, rules.cuts, pulse.area_phe, float(channels));
        pulse.start = island.start + span.range.start;
        pulse.samples = span.range.end - span.range.start;
        pulse.kind = u16(u32(code));
        pulse.detector = u16(island.detector);
        pulse.channels = u16(channels);
        pulse.saturated_channels = u16(saturated);
        pulse.asymmetry = asymmetry({}, float(top), float(bottom));
        pulse.position = Position::none();
    }
    // No lane clears the bits for its next pulse while another still sets them.
    __syncwarp();
}
