//! Writes the declarations and the formulas that the kernels share with the host, and checks that their files
//! are current.

use thresher_layout::Reason;

use super::launcher::THREADS;
use super::points::{self, POINT_WORDS_PER_HIT};
use super::strips::{self, STRIP_WORDS_PER_HIT, STRIP_WORDS_PER_TRACK};
use crate::compute::trace::{assert_current, whole_numbers};
use crate::tracking::formulas::NEVER;
use crate::tracking::product::TRACK_HEAD_WORDS;
use crate::tracking::rules::{
    FIRST_GAP_PARTNER, LINKS_PER_HIT, MAX_STATIONS, MIN_GAP_MM, MIN_HITS, PARTNER_SHIFT, REPEAT_REACH,
    TAG_BITS,
};
use crate::tracking::strips::geometry::{
    Geometry, INNER_STRIPS, MODULES, SENSORS, STATIONS, STRIPS, ZONE_STRIPS, ZONES,
};
use crate::tracking::strips::track::NO_HIT;
use crate::tracking::strips::{ROUNDS, TRUSTED_HITS};

const HEAD: &str =
    "// Generated from the Rust in src/tracking. See docs/contributing.md, and do not edit.\n#pragma once\n";

fn declarations() -> String {
    const GEOMETRY_BYTES: usize = size_of::<Geometry>();
    let of_both = whole_numbers!(THREADS, TAG_BITS, MIN_HITS, TRACK_HEAD_WORDS);
    let of_points = whole_numbers!(
        MAX_STATIONS,
        PARTNER_SHIFT,
        FIRST_GAP_PARTNER,
        REPEAT_REACH,
        LINKS_PER_HIT,
        POINT_WORDS_PER_HIT
    );
    let of_detector =
        whole_numbers!(STATIONS, MODULES, SENSORS, STRIPS, ZONES, ZONE_STRIPS, INNER_STRIPS, GEOMETRY_BYTES);
    let of_strips = whole_numbers!(NO_HIT, ROUNDS, TRUSTED_HITS, STRIP_WORDS_PER_HIT, STRIP_WORDS_PER_TRACK);
    let reasons = Reason::ALL.map(|reason| format!("    {reason:?} = {},\n", reason as u32)).concat();
    format!(
        "{HEAD}
#include \"../compute/warp.cuh\"

{of_both}constexpr float NEVER = {NEVER:?}f;

{of_points}constexpr float MIN_GAP_MM = {MIN_GAP_MM:?}f;

{of_detector}{of_strips}
enum class Reason : u32 {{\n    None = 0,\n{reasons}}};
"
    )
}

#[test]
fn the_generated_cuda_is_current() {
    let formulas = |cuda: String| format!("{HEAD}\n#include \"../compute/lane.cuh\"\n\n{cuda}");
    assert_current("tracking/declarations.cuh", &declarations());
    assert_current("tracking/formulas.cuh", &formulas(points::CONSTANTS.cuda()));
    assert_current("tracking/strip_formulas.cuh", &formulas(strips::CONSTANTS.cuda()));
}
