//! Writes the constants and the formulas that the kernels share with the host, and checks that their file is current.

use serde::{Deserialize, Serialize};

use super::{BUFFERS, Counts, TICKS_PER_WARP, WARPS_PER_BLOCK};
use crate::compute::lane::Lane;
use crate::compute::trace::{
    Constants, Program, Symbol, Traced, assert_current, traced_structs, whole_numbers,
};
use crate::xenon::analyse::PodStats;
use crate::xenon::baseline::{BASELINE_BLOCK, MIN_END_BLOCKS};
use crate::xenon::channels::{Array, Detector, MAX_READOUTS};
use crate::xenon::finder::{PROMPT_TENTHS, TICK};
use crate::xenon::formulas::light::{
    Bounds, CENTROID_SHARE, MAX_OFF_ONE_IN, MIN_CHANNELS_LEFT, NO_COST, NODES, SIDE, Sensor, Sums, node,
    weigh_in,
};
use crate::xenon::formulas::pulse::{
    BreakCuts, KindCuts, asymmetry, crossing_ns, spread, variance, variance_between,
};
use crate::xenon::index::{COPIED, Island, Trace};
use crate::xenon::light_model::Search;
use crate::xenon::measure::SQUARED_BITS;
use crate::xenon::plan::{Input, MAX_COVER, NONE, Rules};
use crate::xenon::pulse::{FIXED_TIMES_NS, FRACTIONS, Kind, Position, Pulse, QUARTILES};
use crate::xenon::settings::Method;

traced_structs! {
    Sensor { x, y, width_squared, powers }
    Sums { light, weighted }
    Bounds { centre, half_sides, radius_squared }
    KindCuts { min_channels, max_s1_width_ns, max_s2_width_ns, min_s2_phe, max_electron_phe, max_spe_phe }
    BreakCuts { min_flash, max_flash_variance, max_share_left, few_photons }
}

/// These formulas take their settings as inputs.
#[derive(Default, Serialize, Deserialize)]
struct NoSettings {}

fn constants() -> String {
    let numbers = whole_numbers!(
        NONE,
        TICK,
        PROMPT_TENTHS,
        COPIED,
        BASELINE_BLOCK,
        MIN_END_BLOCKS,
        MIN_CHANNELS_LEFT,
        MAX_OFF_ONE_IN,
        SQUARED_BITS,
        SIDE,
        NODES,
        MAX_COVER,
        MAX_READOUTS,
        TICKS_PER_WARP,
        WARPS_PER_BLOCK,
        NAN_BITS = Position::NAN_BITS,
        TOP = Array::Top,
        BOTTOM = Array::Bottom,
        TPC = Detector::Tpc,
        S2 = Kind::S2,
        SINGLE_ELECTRON = Kind::SingleElectron,
        CHI2 = Method::Chi2,
        FRACTION_COUNT = FRACTIONS.len(),
        FIXED_COUNT = FIXED_TIMES_NS.len(),
        LOWER_QUARTILE = QUARTILES[0],
        UPPER_QUARTILE = QUARTILES[2],
        INPUT_BYTES = size_of::<Input>(),
        RULES_BYTES = size_of::<Rules>(),
        SEARCH_BYTES = size_of::<Search>(),
        TRACE_BYTES = size_of::<Trace>(),
        ISLAND_BYTES = size_of::<Island>(),
        POD_STATS_BYTES = size_of::<PodStats>(),
        PULSE_BYTES = size_of::<Pulse>(),
        COUNTS_BYTES = size_of::<Counts>(),
        MEMORY_BYTES = BUFFERS * size_of::<u64>(),
    );
    let list = |name, values: &[u32]| {
        let choices =
            values.iter().enumerate().map(|(place, value)| format!("place == {place} ? {value} : "));
        format!("DEVICE static u32 {name}(u32 place) {{\n    return {}0;\n}}\n", String::from_iter(choices))
    };
    let lists = list("fraction_percent", &FRACTIONS);
    format!("{numbers}constexpr float NO_COST = {NO_COST:?}f;\n\n{lists}")
}

fn for_pulses(program: &mut Program) {
    program.formula("variance", |f| variance::<Symbol>(f.input("moments")));
    program.formula("variance_between", |f| variance_between::<Symbol>(f.input("early"), f.input("late")));
    program.formula("is_break", |f| {
        f.input::<BreakCuts<Symbol>>("cuts").pass(f.input("early"), f.input("late"))
    });
    program.formula("crossing_ns", |f| {
        crossing_ns::<Symbol>(f.input("whole"), f.input("missing"), f.input("step"), f.input("sample_ns"))
    });
    program.formula("spread", |f| {
        spread::<Symbol>(f.input("squares"), f.input("scale"), f.input("area"), f.input("samples"))
    });
    program.formula("asymmetry", |f| asymmetry::<Symbol>(f.input("top"), f.input("bottom")));
    program.formula("kind", |f| {
        let cuts: KindCuts<Symbol> = f.input("cuts");
        cuts.kind(f.input("area"), f.input("channels"), f.input("width_ns"))
    });
    program.formula("kind_in_veto", |f| {
        let cuts: KindCuts<Symbol> = f.input("cuts");
        cuts.kind_in_veto(f.input("area"), f.input("channels"))
    });
}

fn for_positions(program: &mut Program) {
    program.formula("is_off", |f| {
        f.input::<Sums<Symbol>>("sums").is_off(f.input("total"), f.input("log"), f.input("signal"))
    });
    program.function("is_bright", |f| {
        let (signal, strongest): (Symbol, Symbol) = (f.input("signal"), f.input("strongest"));
        f.returns((strongest * CENTROID_SHARE).less(signal));
    });
    program.function("weigh_in", |f| {
        let more = weigh_in::<Symbol>(f.input("moments"), f.input("x"), f.input("y"), f.input("signal"));
        f.output("more", more);
    });
    program.formula("distance_squared", |f| {
        f.input::<Sensor<Symbol>>("sensor").distance_squared(f.input("x"), f.input("y"))
    });
    program
        .formula("log_light", |f| f.input::<Sensor<Symbol>>("sensor").log_light(f.input("x"), f.input("y")));
    type Adding = fn(Sums<Symbol>, Symbol, Symbol) -> Sums<Symbol>;
    for (name, add) in [("with_poisson", Sums::with_poisson as Adding), ("with_chi2", Sums::with_chi2)] {
        program.formula(name, |f| add(f.input("sums"), f.input("log"), f.input("signal")));
    }
    for (name, cost) in
        [("poisson", Sums::poisson as fn(Sums<Symbol>, Symbol) -> Symbol), ("chi2", Sums::chi2)]
    {
        program.formula(name, |f| cost(f.input("sums"), f.input("total")));
    }
    program.function("quality", |f| {
        let sums: Sums<Symbol> = f.input("sums");
        let quality = sums.quality(f.input("total"), f.input("channels"), f.input("brightest"));
        f.output("energy_and_chi2", quality);
    });
    program.formula("node", |f| node::<Symbol>(f.input("centre"), f.input("spacing"), f.input("place")));
    program.formula("cost_within", |f| {
        f.input::<Bounds<Symbol>>("bounds").cost_within(f.input("x"), f.input("y"), f.input("cost"))
    });
}

#[test]
fn the_generated_cuda_is_current() {
    let formulas = Constants::of(|_: &NoSettings| {
        let mut program = Program::default();
        program.text(struct_declarations());
        for_pulses(&mut program);
        for_positions(&mut program);
        program
    });
    let text = format!(
        "// Generated from the Rust in src/xenon. See docs/contributing.md, and do not edit.\n#pragma once\n\n\
         #include \"../compute/lane.cuh\"\n\n{}\n{}",
        constants(),
        formulas.cuda()
    );
    assert_current("xenon/formulas.cuh", &text);
}
