// Generated from the Rust in src/tracking. See docs/contributing.md, and do not edit.
#pragma once

#include "../compute/warp.cuh"

constexpr u32 THREADS = 128;
constexpr u32 TAG_BITS = 4095;
constexpr u32 MIN_HITS = 3;
constexpr u32 TRACK_HEAD_WORDS = 7;
constexpr float NEVER = 1e30f;

constexpr u32 MAX_STATIONS = 52;
constexpr u32 PARTNER_SHIFT = 6;
constexpr u32 FIRST_GAP_PARTNER = 32;
constexpr u32 REPEAT_REACH = 4;
constexpr u32 LINKS_PER_HIT = 4;
constexpr u32 POINT_WORDS_PER_HIT = 30;
constexpr float MIN_GAP_MM = 0.001f;

constexpr u32 STATIONS = 21;
constexpr u32 MODULES = 42;
constexpr u32 SENSORS = 84;
constexpr u32 STRIPS = 2048;
constexpr u32 ZONES = 4;
constexpr u32 ZONE_STRIPS = 512;
constexpr u32 INNER_STRIPS = 683;
constexpr u32 GEOMETRY_BYTES = 35064;
constexpr u32 NO_HIT = 65535;
constexpr u32 ROUNDS = 2;
constexpr u32 TRUSTED_HITS = 4;
constexpr u32 STRIP_WORDS_PER_HIT = 7;
constexpr u32 STRIP_WORDS_PER_TRACK = 36;

enum class Reason : u32 {
    None = 0,
    Damaged = 1,
    TooManyHits = 2,
    TooManyTriplets = 3,
    TooManyTracks = 4,
    TooManyCandidates = 5,
    Vertex = 6,
    Prescale = 7,
};
