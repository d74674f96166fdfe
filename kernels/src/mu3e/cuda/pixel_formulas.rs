//! The formulas that only the kernels on raw hits call. `pixel_formulas.cuh` is generated from this.

use std::sync::LazyLock;

use thresher_layout::LAYERS;

use crate::compute::trace::{Condition, Constants, Integer, Program, Symbol, Traced, traced_structs};
use crate::mu3e::formulas::grid;
use crate::mu3e::formulas::helix::Helix;
use crate::mu3e::formulas::lines::{PartialDecay, TrackWindow, VertexWindow};
use crate::mu3e::formulas::missing_hit::{Recoil, Road, is_clean};
use crate::mu3e::formulas::seed::{Prediction, Window};
use crate::mu3e::formulas::timing::{Span, TrackTime};
use crate::mu3e::raw::{LineCuts, PixelParams, Placement, plots};
use crate::mu3e::settings::{PixelSettings, Settings};

pub static PIXEL_CONSTANTS: LazyLock<Constants<PixelSettings>> = LazyLock::new(|| Constants::of(program));

traced_structs! {
    Placement { origin, row, column }
    Span { earliest, latest }
    TrackTime { mean, chi2 }
    TrackWindow { momentum, tan_dip, max_chi2, turn }
    VertexWindow { missing_energy, max_score }
    Road { vertex, heading, half_curvature, tan_dip, width2, opening2, variance }
    PartialDecay { missing_energy, score }
}

fn program(settings: &PixelSettings) -> Program {
    let (mut program, params) = (Program::default(), PixelParams::of(settings, LineCuts::default()));
    program.text(struct_declarations());
    for_hits(&mut program, &params);
    on_grid(&mut program, &settings.space);
    for_tracks(&mut program, &params);
    for_roads(&mut program, settings, &params);
    for_vertices(&mut program, settings, &params);
    program
}

fn for_hits(program: &mut Program, params: &PixelParams) {
    fn span_after<const N: usize>(program: &mut Program, params: &PixelParams) {
        program.function("span_after", |f| {
            let span = params.timing.span_after::<Symbol, N>(f.input("times"));
            f.returns(span);
        });
    }
    program.formula("after", |f| {
        f.input::<Placement<Symbol>>("placement").after(f.input("rows"), f.input("columns"))
    });
    span_after::<1>(program, params);
    span_after::<2>(program, params);
    span_after::<3>(program, params);
    program.function("holds", |f| {
        let (span, time): (Span<Symbol>, _) = (f.input("span"), f.input("time"));
        f.returns(span.holds(time));
    });
    program.function("around_target", |f| {
        let hit = params.around_target::<Symbol>(f.input("hit"));
        f.returns(hit);
    });
}

fn on_grid(program: &mut Program, settings: &Settings) {
    let detector = &settings.detector;
    program.function("on_grids", |f| {
        let hit = f.input("hit");
        let grids: [_; LAYERS] =
            std::array::from_fn(|layer| grid::on_grid(hit, layer, detector).map(Integer::of));
        f.output("grids", grids);
    });
    program.function("window_on_grid", |f| {
        let window: Window<Symbol> = f.input("window");
        f.output("parts", window.on_grid(detector).map(Integer::of));
    });
    program.function("prediction_on_grid", |f| {
        let (point, limit) = f.input::<Prediction<Symbol>>("prediction").on_grid(detector);
        f.output("point", point.map(Integer::of));
        f.output("limit", Integer::of(limit));
    });
    let both = |[one, other]: [Condition; 2]| one & other;
    program.formula("is_pair", |f| both(grid::pair::<Integer>(f.input("a"), f.input("b"), settings)));
    program.formula("admits", |f| both(grid::admits::<Integer>(f.input("window"), f.input("c"))));
    program.formula("distance", |f| grid::distance::<Integer>(f.input("point"), f.input("d")));
}

fn for_roads(program: &mut Program, settings: &PixelSettings, PixelParams { timing, .. }: &PixelParams) {
    let (settings, limits) = (&settings.space, &settings.missing_hit);
    program.formula("is_clean", |f| is_clean::<Symbol>(&f.input("helix"), settings, limits));
    program.function("recoil_pair", |f| {
        let (one, charge, positron) = (f.input("one"), f.input::<Symbol>("charge"), f.input("positron"));
        Recoil::of(&one, settings, limits).pair(charge, &Recoil::of(&positron, settings, limits), f);
    });
    program.function("road_of", |f| {
        let road = Road::<Symbol>::of(&f.input("pair"), settings, limits, f);
        f.output("road", road);
    });
    program.formula("span_around", |f| timing.span_around::<Symbol>(f.input("times")));
    program.formula("holds", |f| f.input::<Road<Symbol>>("road").holds(f.input("hit")));
    program.function("short_track", |f| {
        let helix = f.input::<Road<Symbol>>("road").track(f.input("hits"), settings, limits, f);
        f.output("helix", helix);
    });
    program.formula("short_track_time", |f| timing.short_track_time::<Symbol>(f.input("times")));
    program.formula("penalise_short_track", |f| {
        timing.penalise_track::<Symbol>(f.input("penalty"), f.input("chi2")) + limits.penalty
    });
    program.formula("is_worth_adding", |f| {
        f.input::<Helix<Symbol>>("helix").is_worth_adding(f.input("penalties"), settings)
    });
}

fn for_tracks(program: &mut Program, PixelParams { timing, .. }: &PixelParams) {
    program.function("track_time", |f| {
        let time = timing.track_time::<Symbol>(f.input("times"));
        f.returns(time);
    });
    program.function("track_slots", |f| {
        let slots = plots::track_slots::<Symbol>(f.input("chi2"), f.input("time_chi2"));
        f.output("slots", slots);
    });
    program.function("coincide", |f| {
        let coincide = timing.coincide::<Symbol>(f.input("one"), f.input("other"));
        f.returns(coincide);
    });
    program.function("penalise_track", |f| {
        let penalty = timing.penalise_track::<Symbol>(f.input("penalty"), f.input("chi2"));
        f.returns(penalty);
    });
    program.function("holds", |f| {
        let (window, helix): (TrackWindow<Symbol>, _) = (f.input("window"), f.input("helix"));
        f.returns(window.holds::<Symbol>(&helix));
    });
}

fn for_vertices(program: &mut Program, settings: &PixelSettings, params: &PixelParams) {
    program.function("penalise_vertex", |f| {
        let score = params.timing.penalise_vertex::<Symbol>(f.input("score"), f.input("times"));
        f.returns(score);
    });
    program.function("partial_decay", |f| {
        let (input, vertex, times) = (f.input("input"), f.input("vertex"), f.input("times"));
        f.returns(PartialDecay::<Symbol>::of(&input, &vertex, times, &settings.space, &params.timing));
    });
    program.function("holds", |f| {
        let (window, decay): (VertexWindow<Symbol>, _) = (f.input("window"), f.input("decay"));
        f.returns(window.holds::<Symbol>(&decay));
    });
    program.function("vertex_slots", |f| {
        let slots = plots::vertex_slots::<Symbol>(
            f.input("vertex"),
            f.input("chi2_score_energy"),
            f.input("times"),
            (params, &settings.space.detector),
        );
        f.output("slots", slots);
    });
}
