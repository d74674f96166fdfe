//! Writes the declarations and the formulas that the kernels share with the host, and checks that their files
//! are current.

use thresher_layout::{LAYERS, Reason};

use super::formulas::CONSTANTS;
use super::pixel_formulas::PIXEL_CONSTANTS;
use super::pixels::{
    WORDS_FOR_ROADS, WORDS_PER_FRAME_STATE, WORDS_PER_NEAR_TRACK, WORDS_PER_PLACED_HIT,
    WORDS_PER_POOLED_TRACK,
};
use super::stream::{Record, WORDS_PER_CANDIDATE, WORDS_PER_COMBINATION, WORDS_PER_TRACK, WORDS_PER_TRIPLET};
use crate::compute::trace::{assert_current, whole_numbers};
use crate::mu3e::budget::{
    HIT_TEST, RAW_HIT_DIVISOR, RAW_HIT_SURCHARGE, ROAD, ROAD_HIT_TEST, SEED, SPARSE_HITS, THESIS_VERTEX_FIT,
    TRACK_FIT, TRACK_PAIR, TRIPLE_TEST, VERTEX_FIT, WINDOW,
};
use crate::mu3e::candidate::NO_HIT;
use crate::mu3e::formulas::looper::UNMATCHED_CHI2;
use crate::mu3e::formulas::missing_hit::{MAX_ROAD_HITS, MAX_SHORT_TRACKS};
use crate::mu3e::raw::{FRAME_NS, FrameSummary, GROUPS};
use crate::mu3e::settings::lines::MAX_OF_A_KIND;
use crate::mu3e::settings::{Method, SECTIONS};
use crate::mu3e::tally::{ALL_SLOTS, BINS, Plot, SLOTS, SLOTS_PER_PLOT};

const HEAD: &str =
    "// Generated from the Rust in src/mu3e. See docs/contributing.md, and do not edit.\n#pragma once\n";

fn lines(entries: impl IntoIterator<Item = String>) -> String {
    entries.into_iter().map(|entry| format!("    {entry}\n")).collect()
}

fn declarations() -> String {
    let sizes = whole_numbers!(
        LAYERS,
        GROUPS,
        FRAME_NS,
        BINS,
        SLOTS,
        ALL_SLOTS,
        NO_HIT,
        MAX_ROAD_HITS,
        MAX_SHORT_TRACKS,
        RECORD_BYTES = size_of::<Record>(),
        MAX_OF_A_KIND,
        ONE_MICHEL_TRACK = FrameSummary::ONE_MICHEL_TRACK,
        ONE_STEP_OF_WORK = FrameSummary::ONE_STEP_OF_WORK,
        UNITS_A_STEP = FrameSummary::UNITS_A_STEP
    );
    let words = whole_numbers!(
        WORDS_PER_COMBINATION,
        WORDS_PER_TRIPLET,
        WORDS_PER_TRACK,
        WORDS_PER_CANDIDATE,
        WORDS_PER_PLACED_HIT,
        WORDS_FOR_ROADS,
        WORDS_PER_POOLED_TRACK,
        WORDS_PER_NEAR_TRACK,
        WORDS_PER_FRAME_STATE
    );
    let costs = whole_numbers!(
        HIT_TEST,
        WINDOW,
        SEED,
        TRACK_FIT,
        TRACK_PAIR,
        TRIPLE_TEST,
        VERTEX_FIT,
        ROAD,
        ROAD_HIT_TEST,
        THESIS_VERTEX_FIT,
        RAW_HIT_DIVISOR,
        RAW_HIT_SURCHARGE,
        SPARSE_HITS
    );
    let methods =
        lines([Method::None, Method::Pointing, Method::Thesis].map(|it| format!("{it:?} = {},", it as u32)));
    let reasons = lines(Reason::ALL.map(|reason| format!("{reason:?} = {},", reason as u32)));
    let limits = SECTIONS.iter().filter(|section| section.name == "limits").flat_map(|section| section.keys);
    let limits = lines(limits.map(|key| format!("{} {};", key.type_name, key.name)));
    let count_plot = |plot: &Plot| {
        let (first_bin, width) = (*plot as usize * SLOTS_PER_PLOT + 1, plot.axis().2);
        format!("using {plot:?}Plot = CountPlot<{first_bin}, {width}>;\n")
    };
    let plots: String = Plot::HITS.iter().chain(&[Plot::Seeds, Plot::Tracks]).map(count_plot).collect();
    format!(
        "{HEAD}
#include \"../compute/warp.cuh\"

{sizes}{words}{costs}constexpr float UNMATCHED_CHI2 = {UNMATCHED_CHI2:?}f;

enum class Method : u32 {{\n{methods}}};

enum class Reason : u32 {{\n    None = 0,\n{reasons}}};

struct Limits {{\n{limits}}};

template <u32 FIRST_BIN, u32 WIDTH>
struct CountPlot {{}};
{plots}"
    )
}

#[test]
fn the_generated_cuda_is_current() {
    let formulas = format!("{HEAD}\n#include \"../compute/lane.cuh\"\n\n{}", CONSTANTS.cuda());
    let of_pixels = format!(
        "{HEAD}\n#include \"../compute/fixed.cuh\"\n#include \"formulas.cuh\"\n\nnamespace pixels {{\n\n{}\n}}\n",
        PIXEL_CONSTANTS.cuda()
    );
    for (name, text) in
        [("declarations.cuh", declarations()), ("formulas.cuh", formulas), ("pixel_formulas.cuh", of_pixels)]
    {
        assert_current(&format!("mu3e/{name}"), &text);
    }
}
