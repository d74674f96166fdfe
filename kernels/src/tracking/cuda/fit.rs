//! The formulas of the fit, which both kernels call.

use crate::compute::trace::{Program, Symbol, Traced, traced_structs};
use crate::tracking::formulas::{Fit, Line};

traced_structs! {
    Line { point, slopes }
    Fit { origin, sums, moments }
}

pub fn trace(program: &mut Program) {
    program.text(struct_declarations());
    program.formula("fit_around", |f| Fit::<Symbol>::around(f.input("origin")));
    program.formula("fit_with", |f| Fit::<Symbol>::with(f.input("fit"), f.input("hit")));
    program.formula("fitted_line", |f| Fit::<Symbol>::line(f.input("fit"), f.input("hits")));
    program.formula("nearest_to_beam", |f| Line::<Symbol>::nearest_to_beam(f.input("line")));
}
