//! The units that a column's name, or a row of units, gives it.

/// Those that a column is known to be in the wrong one of.
pub const PHYSICAL_UNITS: [&str; 20] = [
    "mm", "cm", "m", "um", "µm", "μm", "nm", "ns", "ps", "us", "µs", "μs", "ms", "s", "mev", "gev", "kev",
    "rad", "mrad", "deg",
];

/// `x [mm]` and `x(mm)`, as the name and the unit.
pub fn bracketed(column: &str) -> Option<(&str, &str)> {
    let (name, unit) = column.strip_suffix([']', ')'])?.rsplit_once(['[', '('])?;
    Some((name.trim_end_matches('_'), unit.trim_matches('_')))
}

/// `x_mm` and `x/mm`.
pub fn suffixed(column: &str) -> Option<(&str, &str)> {
    let (name, unit) = column.rsplit_once(['_', '/'])?;
    PHYSICAL_UNITS.contains(&unit).then(|| (name.trim_end_matches(['_', '/']), unit))
}

/// The name that a reader asks for, without its unit, and the unit that the column must be in.
pub fn wanted(name: &str) -> (&str, Option<&str>) {
    let is_length =
        name.strip_suffix(['x', 'y', 'z']).is_some_and(|start| ["", "d", "v", "row", "col"].contains(&start));
    match suffixed(name) {
        Some((name, unit)) => (name, Some(unit)),
        None if is_length => (name, Some("mm")),
        None => (name, (name == "p").then_some("mev")),
    }
}
