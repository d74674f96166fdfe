//! The kernel on strips, and the formulas that it calls. `strip_formulas.cuh` is generated from these.

use std::sync::LazyLock;

use thresher_layout::{Chunk, Reason};
use zerocopy::IntoBytes;

use super::fit;
use super::launcher::EventKernel;
use crate::compute::trace::{Constants, Program, Symbol, Traced, traced_structs};
use crate::tracking::event::Event;
use crate::tracking::strips::check_size;
use crate::tracking::strips::formulas::{self, Circle, PhiAim, RadialAim};
use crate::tracking::strips::geometry::Geometry;
use crate::tracking::strips::settings::Settings;

/// `strips.cu` checks them.
pub const STRIP_WORDS_PER_HIT: usize = 7;
pub const STRIP_WORDS_PER_TRACK: usize = 36;

pub static CONSTANTS: LazyLock<Constants<Settings>> = LazyLock::new(|| Constants::of(program));

pub struct StripKernel {
    settings: Settings,
    geometry: Box<Geometry>,
}

impl StripKernel {
    pub fn new(settings: Settings) -> Self {
        Self { settings, geometry: Geometry::of(&settings) }
    }
}

impl EventKernel for StripKernel {
    const NAME: &'static str = "search_strips";

    fn rules(&self) -> Option<Vec<u32>> {
        let Settings { radial, phi, track, limits, .. } = self.settings;
        let whole = [limits.hits_per_zone, limits.tracks, radial.max_misses, phi.max_misses];
        let [turn, piece_angle] = [phi.max_turn, track.piece_angle_rad].map(|most| most * most);
        let cuts = [
            radial.max_hit_cost,
            radial.miss_cost,
            turn,
            phi.max_hit_cost,
            phi.miss_cost,
            track.max_residual_cost,
            piece_angle,
        ];
        let floats = cuts
            .into_iter()
            .chain(track.max_short_costs)
            .chain([track.max_shared])
            .chain(CONSTANTS.values(&self.settings)?);
        Some(whole.into_iter().chain(floats.map(f32::to_bits)).collect())
    }

    fn geometry(&self) -> &[u8] {
        self.geometry.as_bytes()
    }

    fn workspace_words(&self, chunk: &Chunk, frame: usize) -> Result<usize, Reason> {
        let event = Event::of(chunk, frame);
        let tracks = (2 * event.hits()).min(self.settings.limits.tracks as usize);
        check_size(event, &self.settings)
            .map(|()| STRIP_WORDS_PER_HIT * event.hits() + STRIP_WORDS_PER_TRACK * tracks)
    }
}

traced_structs! {
    RadialAim { radius, weight }
    Circle { radius, z, stereo, along }
    PhiAim { x, y, stereo, weight }
}

fn program(settings: &Settings) -> Program {
    let mut program = Program::default();
    fit::trace(&mut program);
    program.text(struct_declarations());
    for_radial_hits(&mut program, settings);
    for_phi_hits(&mut program, settings);
    for_tracks(&mut program, settings);
    program
}

fn for_radial_hits(program: &mut Program, settings: &Settings) {
    program.formula("radial_slope", |f| formulas::radial_slope::<Symbol>(f.input("one"), f.input("other")));
    program.formula("may_start", |f| {
        formulas::may_start::<Symbol>(f.input("outer"), f.input("inner"), settings)
    });
    program.formula("radial_aim", |f| {
        RadialAim::<Symbol>::of(f.input("previous"), f.input("last"), f.input("z"), settings)
    });
    program.formula("meets_sensor", |f| RadialAim::<Symbol>::meets_sensor(&f.input("aim"), settings));
    program.formula("radial_cost", |f| RadialAim::<Symbol>::cost(&f.input("aim"), f.input("radius")));
}

fn for_phi_hits(program: &mut Program, settings: &Settings) {
    program.function("beside", |f| {
        let value = formulas::beside::<Symbol>(f.input("hit"), f.input("slope"), settings);
        f.output("ring", value);
    });
    program
        .formula("meets_inner_strips", |f| formulas::meets_inner_strips::<Symbol>(f.input("ring"), settings));
    program.formula("circle_of", |f| Circle::<Symbol>::of(f.input("ring"), f.input("stereo")));
    program.function("point_on", |f| {
        let value = Circle::<Symbol>::point(&f.input("circle"), f.input("direction"));
        f.output("point", value);
    });
    program.formula("is_in_zone", |f| {
        Circle::<Symbol>::is_in_zone(&f.input("circle"), f.input("point"), f.input("axis"))
    });
    program.formula("turn_cost", |f| {
        Circle::<Symbol>::turn_cost(
            &f.input("circle"),
            f.input("first"),
            f.input("direction"),
            f.input("axis"),
        )
    });
    program.formula("impact_cost", |f| {
        formulas::impact_cost::<Symbol>(f.input("first"), f.input("second"), settings)
    });
    program.formula("phi_aim", |f| {
        PhiAim::<Symbol>::of(f.input("previous"), f.input("last"), f.input("circle"), settings)
    });
    program.formula("phi_cost", |f| PhiAim::<Symbol>::cost(&f.input("aim"), f.input("direction")));
}

fn for_tracks(program: &mut Program, settings: &Settings) {
    program.formula("residual_cost", |f| {
        formulas::residual_cost::<Symbol>(f.input("line"), f.input("hit"), f.input("radius"), settings)
    });
    program.formula("slope_difference", |f| {
        formulas::slope_difference::<Symbol>(f.input("one"), f.input("other"))
    });
    program.formula("lines_meet", |f| {
        formulas::lines_meet::<Symbol>(f.input("one"), f.input("other"), settings)
    });
}
