//! Which formulas the kernels call, and with what. `formulas.cuh` is generated from this.

use std::array;
use std::sync::LazyLock;

use thresher_layout::LAYERS;

use crate::compute::lane::Lane;
use crate::compute::trace::{Constants, Function, Program, Symbol, Traced, traced_structs};
use crate::mu3e::cut::{Cut, Cuts};
use crate::mu3e::formulas::combine::{TrackPair, VertexInput};
use crate::mu3e::formulas::geometry::{Point, Xy};
use crate::mu3e::formulas::helix::Helix;
use crate::mu3e::formulas::looper::{Orbit, continuation_chi2};
use crate::mu3e::formulas::method::Formulas;
use crate::mu3e::formulas::pointing::Pointing;
use crate::mu3e::formulas::score::TrackTerms;
use crate::mu3e::formulas::screen::Shell;
use crate::mu3e::formulas::seed::{Prediction, Window};
use crate::mu3e::formulas::thesis::Thesis;
use crate::mu3e::formulas::vertex_fit::{Vertex, VertexSums};
use crate::mu3e::settings::Settings;
use crate::mu3e::tally::{track_slots, vertex_slots};

pub static CONSTANTS: LazyLock<Constants<Settings>> = LazyLock::new(|| Constants::of(program));

traced_structs! {
    Xy { x, y }
    Point { xy, z }
    Shell { least_radius2, greatest_radius2, half_length }
    Window { facing, beyond, tilt, lowest, highest }
    Prediction { pull, max_remoteness }
    Helix { centre, radius, tan_dip, momentum, relative_variance, chi2, perigee_z, lead, z_spread, penalty }
    Orbit { side, perigee, tan_dip, perigee_z, momentum, transverse_weight, longitudinal_weight, momentum_weight }
    TrackPair { energy, pz, balance, penalty, perigee_z, z_spread }
    VertexInput { helices, chords, shared_hits }
    Vertex { point, chi2, variance }
    VertexSums { target_distance, energy, momentum }
}

impl Cuts<Symbol> for Function {
    fn require(&mut self, cut: Cut, passed: <Symbol as Lane>::Mask) {
        self.cut(cut.to_string(), passed);
    }
}

fn program(settings: &Settings) -> Program {
    let mut program = Program::default();
    program.text(struct_declarations());
    for_hits(&mut program, settings);
    for_tracks(&mut program, settings);
    for_results(&mut program, settings);
    method::<Pointing>(&mut program, "Pointing", settings);
    method::<Thesis>(&mut program, "Thesis", settings);
    program
}

fn for_hits(program: &mut Program, settings: &Settings) {
    program.function("shells_of_layers", |f| {
        let shells: [_; LAYERS] = array::from_fn(|layer| {
            let Shell { least_radius2, greatest_radius2, half_length } = Shell::of(layer, &settings.detector);
            let [least_radius2, greatest_radius2, half_length] =
                [least_radius2, greatest_radius2, half_length].map(Symbol::of);
            Shell { least_radius2, greatest_radius2, half_length }
        });
        f.output("shells", shells);
    });
    program.function("holds", |f| {
        let (shell, hit): (Shell<Symbol>, _) = (f.input("shell"), f.input("hit"));
        f.returns(shell.holds(hit));
    });
    program.function("admits", |f| {
        let (window, c): (Window<Symbol>, _) = (f.input("window"), f.input("c"));
        window.admit(c, f);
    });
    program.function("remoteness", |f| {
        let (prediction, d): (Prediction<Symbol>, Point<_>) = (f.input("prediction"), f.input("d"));
        f.returns(prediction.remoteness(d, d.norm2()));
    });
}

fn for_tracks(program: &mut Program, settings: &Settings) {
    let detector = &settings.detector;
    let mut of_helix = |name, body: &dyn Fn(&mut Function, Helix<Symbol>)| {
        program.function(name, |f| {
            let helix = f.input("helix");
            body(f, helix);
        });
    };
    of_helix("is_electron", &|f, helix| f.returns(helix.is_electron(detector)));
    of_helix("is_worth_pairing", &|f, helix| f.returns(helix.is_worth_pairing(settings)));
    of_helix("orbit_of", &|f, helix| f.returns(Orbit::of(&helix, detector)));
    of_helix("track_slots", &|f, helix| f.output("slots", track_slots(&helix, detector)));
    of_helix("is_beaten", &|f, helix| {
        let least_chi2 = f.input("least_chi2");
        f.returns(helix.is_beaten(least_chi2, settings));
    });
    of_helix("penalty_of", &|f, helix| {
        let terms = TrackTerms::of(&helix, f.input("continuation"), f.input("crowd"));
        f.returns(terms.penalty(helix.is_electron(detector), &settings.score));
    });
    of_helix("pair_with", &|f, helix| {
        let electron = f.input("electron");
        f.returns(TrackPair::of(&helix, &electron, detector));
    });
    of_helix("momentum_near", &|f, helix| {
        let near = f.input("near");
        f.returns(helix.momentum_near(near, detector));
    });
    program.function("continuation_chi2", |f| {
        let chi2 = continuation_chi2::<Symbol>(&f.input("positron"), &f.input("electron"));
        f.returns(chi2);
    });
}

fn for_results(program: &mut Program, settings: &Settings) {
    program.function("chord_between", |f| {
        let (a, b): (Point<Symbol>, Point<_>) = (f.input("a"), f.input("b"));
        f.returns(b - a);
    });
    program.function("sums_at", |f| {
        let sums = VertexSums::<Symbol>::of(&f.input("helices"), f.input("vertex"), &settings.detector);
        f.returns(sums);
    });
    program.function("vertex_slots", |f| {
        let slots = vertex_slots::<Symbol>(f.input("chi2"), &f.input("sums"));
        f.output("slots", slots);
    });
}

fn method<F: Formulas>(program: &mut Program, name: &str, settings: &Settings) {
    program
        .text(format!("struct {name} {{\nstatic constexpr bool COMPARES_TRACKS = {};", F::COMPARES_TRACKS));
    program.function("hit_pair", |f| F::pair(f.input("a"), f.input("b"), settings, f));
    program.function("window", |f| {
        let window = F::window(f.input("a"), f.input("b"), settings, f);
        f.output("window", window);
    });
    program.function("seed", |f| {
        let prediction = F::seed(f.input("hits"), settings, f);
        f.output("prediction", prediction);
    });
    program.function("track", |f| {
        let helix = F::track(f.input("hits"), settings, f);
        f.output("helix", helix);
    });
    program
        .function("track_pair", |f| F::track_pair(&f.input("positron"), &f.input("electron"), settings, f));
    program.function("track_triple", |f| F::triple(&f.input("one"), &f.input("other"), settings, f));
    program.function("vertex", |f| {
        f.exit_early();
        let (vertex, score) = F::vertex(&f.input("input"), settings, f);
        f.output("vertex", vertex);
        f.output("score", score);
    });
    program.function("threshold", |f| f.returns(Symbol::of(F::threshold(settings))));
    program.text("};");
}
