//! The kernel on points, and the formulas that it calls. `formulas.cuh` is generated from these.

use std::sync::LazyLock;

use thresher_layout::{Chunk, Reason};

use super::fit;
use super::launcher::EventKernel;
use crate::compute::trace::{Constants, Program, Symbol, Traced, traced_structs};
use crate::tracking::event::Points;
use crate::tracking::formulas::{self, Line, Ray};
use crate::tracking::rules;
use crate::tracking::settings::{Layout, Settings};

/// `points.cu` checks it.
pub const POINT_WORDS_PER_HIT: usize = 30;
/// Two of its lists have an end.
const WORDS_PER_EVENT: usize = 2;

pub static CONSTANTS: LazyLock<Constants<Settings>> = LazyLock::new(|| Constants::of(program));

pub struct PointKernel {
    pub settings: Settings,
    pub layers: usize,
}

impl EventKernel for PointKernel {
    const NAME: &'static str = "search_points";

    fn rules(&self) -> Option<Vec<u32>> {
        let Settings { detector, seed, track, .. } = self.settings;
        let is_in_beam = (detector.layout == Layout::InBeam).into();
        let whole = [
            self.layers as u32,
            detector.layers_per_station,
            is_in_beam,
            seed.partners,
            seed.thirds,
            track.candidates,
            track.max_misses,
        ];
        let cuts = [detector.station_depth_mm, seed.max_cost, track.max_hit_cost, seed.gap_factor];
        let floats = cuts
            .into_iter()
            .chain(track.max_short_costs)
            .chain([track.max_shared])
            .chain(CONSTANTS.values(&self.settings)?);
        Some(whole.into_iter().chain(floats.map(f32::to_bits)).collect())
    }

    fn workspace_words(&self, chunk: &Chunk, frame: usize) -> Result<usize, Reason> {
        let event = Points::of(chunk, frame);
        rules::check_size(event, &self.settings)
            .map(|()| POINT_WORDS_PER_HIT * event.hits() + WORDS_PER_EVENT)
    }
}

traced_structs! {
    Ray { slopes, weight, base }
}

fn program(settings: &Settings) -> Program {
    let mut program = Program::default();
    fit::trace(&mut program);
    program.text(struct_declarations());
    for_hits(&mut program, settings);
    for_tracks(&mut program, settings);
    program
}

fn for_hits(program: &mut Program, settings: &Settings) {
    program.formula("is_plausible", |f| formulas::is_plausible::<Symbol>(f.input("hit"), settings));
    program.formula("coincide", |f| formulas::coincide::<Symbol>(f.input("one"), f.input("other")));
    program.formula("azimuth_key", |f| formulas::azimuth_key::<Symbol>(f.input("point")));
    program.formula("x_key", |f| formulas::x_key::<Symbol>(f.input("point"), settings));
    program.formula("bin", |f| formulas::bin::<Symbol>(f.input("key"), f.input("bins")));
}

fn for_tracks(program: &mut Program, settings: &Settings) {
    program.function("carry_to", |f| {
        let value = formulas::carry_to::<Symbol>(f.input("point"), f.input("slopes"), f.input("z"));
        f.output("crossing", value);
    });
    program.formula("ray_of_track", |f| {
        Ray::<Symbol>::of_track(
            f.input("previous"),
            f.input("last"),
            f.input("z"),
            f.input("leeway"),
            settings,
        )
    });
    program.formula("ray_of_pair", |f| {
        Ray::<Symbol>::of_pair(
            f.input("partner"),
            f.input("middle"),
            f.input("z"),
            f.input("factor"),
            settings,
        )
    });
    program.formula("hit_cost", |f| {
        Ray::<Symbol>::cost(&f.input("ray"), formulas::offset(f.input("last"), f.input("hit")))
    });
    program.formula("next_leeway", |f| {
        formulas::next_leeway::<Symbol>(f.input("leeway"), f.input("cost"), settings)
    });
    program.formula("may_bridge_gap", |f| {
        formulas::may_bridge_gap::<Symbol>(f.input("partner"), f.input("middle"), settings)
    });
    program.formula("final_cost", |f| {
        formulas::final_cost::<Symbol>(
            f.input("sum"),
            [f.input("first"), f.input("last")],
            f.input("z_behind"),
            settings,
        )
    });
    program.formula("stated_at", |f| Line::<Symbol>::stated_at(f.input("line"), f.input("z")));
}
