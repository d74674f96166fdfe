//! The formulas of the fit, which both kernels call.

use crate::compute::trace::{Program, Symbol, Traced, traced_structs};
use crate::tracking::formulas::{Fit, Line};

traced_structs! {
    Line { point, slopes }
    Fit { origin, sums, moments }
}

pub fn trace(program: &mut Program) {
    program.text(struct_declarations());
    program.function("fit_around", |f| {
        let fit = Fit::<Symbol>::around(f.input("origin"));
        f.returns(fit);
    });
    program.function("fit_with", |f| {
        let fit = Fit::<Symbol>::with(f.input("fit"), f.input("hit"));
        f.returns(fit);
    });
    program.function("fitted_line", |f| {
        let line = Fit::<Symbol>::line(f.input("fit"), f.input("hits"));
        f.returns(line);
    });
    program.function("nearest_to_beam", |f| {
        let line = Line::<Symbol>::nearest_to_beam(f.input("line"));
        f.returns(line);
    });
}
