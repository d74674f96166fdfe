// Written by src/cuda/header.rs, whose test says when this is stale.
#pragma once

using u32 = unsigned int;
using u64 = unsigned long long;

constexpr int LAYERS = 4;
constexpr int BINS = 64;
constexpr u32 SLOTS = 1056;
constexpr u32 RECORD_BYTES = 156;
constexpr u32 WORDS_PER_COMBINATION = 4;
constexpr u32 WORDS_PER_TRIPLET = 16;
constexpr u32 WORDS_PER_TRACK = 18;
constexpr u32 WORDS_PER_CANDIDATE = 2;

enum class Method : u32 {
    None = 0,
    Pointing = 1,
    Thesis = 2,
};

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

enum Plot {
    HitsLayer0,
    HitsLayer1,
    HitsLayer2,
    HitsLayer3,
    Seeds,
    Tracks,
    PositronMomentum,
    ElectronMomentum,
    TrackRadius,
    TrackTanDip,
    TrackChi2,
    VertexChi2,
    VertexTargetDistance,
    VertexEnergy,
    VertexMomentum,
    Verdict,
};

constexpr float AXIS_LOW[] = {0.0f, 0.0f, 0.0f, 0.0f, 0.0f, 0.0f, 0.0f, 0.0f, 0.0f, -4.0f, 0.0f, 0.0f, -16.0f, 74.0f, 0.0f, 0.0f};
constexpr float AXIS_WIDTH[] = {1.0f, 1.0f, 2.0f, 2.0f, 2.0f, 1.0f, 1.0f, 1.0f, 4.0f, 0.125f, 1.0f, 8.0f, 0.5f, 1.0f, 0.5f, 1.0f};

struct SelectionSettings {
    Method method;
    u32 prescale;
};

struct DetectorSettings {
    float field_tesla;
    float layer_radius_mm[4];
    float layer_half_length_mm[4];
    float hit_tolerance_mm;
    float hit_error_mm;
    float scattering_mev[3];
    float target_radius_mm;
    float target_half_length_mm;
};

struct LimitsSettings {
    u32 hits_per_layer;
    u32 combinations;
    u32 triplets;
    u32 tracks;
    u32 candidates;
};

struct SeedSettings {
    float max_chord_mm;
    float max_axis_z_mm;
    float max_tan_dip;
    float target_margin_mm;
    float path_margin_mm;
    float reach_margin_mm;
    float window_mm;
    float max_kink_mev;
};

struct TrackSettings {
    float max_momentum_mev;
    float max_miss_mev;
    float max_chi2;
    float max_target_miss_mm_mev;
    float rival_chi2_margin;
};

struct VertexSettings {
    float z_padding_mm_mev;
    float min_centre_distance_mm;
    float max_recoil_error_mev;
    float max_energy_error_mev;
    float max_pz_mev;
    float max_balance_radius_mm;
    float max_chi2;
    float max_target_distance_mm;
    float max_momentum_mev;
};

struct ScoreSettings {
    float threshold;
    float track_budget;
    float positron_chi2;
    float positron_looper;
    float electron_chi2;
    float electron_looper;
    float electron_flat_dip;
    float crowding;
    float vertex_chi2;
    float momentum_sum;
    float energy_sum;
    float target_distance;
    float shared_hit;
};

struct ThesisSettings {
    float max_z_residual_mm;
    float min_cos_phi_01;
    float min_cos_phi_12;
    float min_radius_mm;
    float max_radius_mm;
    float max_crossing_radius_mm;
};

struct CudaSettings {
    u32 streams;
    u32 warps_per_block;
    u32 blocks;
};

struct Settings {
    SelectionSettings selection;
    DetectorSettings detector;
    LimitsSettings limits;
    SeedSettings seed;
    TrackSettings track;
    VertexSettings vertex;
    ScoreSettings score;
    ThesisSettings thesis;
    CudaSettings cuda;
};
static_assert(sizeof(Settings) == 268, "as on the host");
