//! The formulas that only the kernels on raw hits call. `pixel_formulas.cuh` is generated from this.

use std::sync::LazyLock;

use crate::compute::trace::{Constants, Program, Symbol, Traced, traced_structs};
use crate::mu3e::formulas::lines::{PartialDecay, TrackWindow, VertexWindow};
use crate::mu3e::formulas::timing::{Span, TrackTime};
use crate::mu3e::raw::{LineCuts, PixelParams, Placement, plots};
use crate::mu3e::settings::PixelSettings;

pub static PIXEL_CONSTANTS: LazyLock<Constants<PixelSettings>> = LazyLock::new(|| Constants::of(program));

traced_structs! {
    Placement { origin, row, column }
    Span { earliest, latest }
    TrackTime { mean, chi2 }
    TrackWindow { momentum, tan_dip, max_chi2, turn }
    VertexWindow { missing_energy, max_score }
    PartialDecay { missing_energy, score }
}

fn program(settings: &PixelSettings) -> Program {
    let (mut program, params) =
        (Program::default(), PixelParams::of(settings, [0.0; 2], LineCuts::default()));
    program.text(struct_declarations());
    for_hits(&mut program, &params);
    for_tracks(&mut program, &params);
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
    program.function("place", |f| {
        let placement: Placement<Symbol> = f.input("placement");
        let hit = placement.place(f.input("row"), f.input("column"), f.input("stamp"));
        f.output("hit", hit);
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
