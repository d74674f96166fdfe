//! Reads and writes the mask and the alignment.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use thresher_kernels::tracking::{Alignment, Correction, Mask, MaskedPoint};

use crate::import::open_table;
use crate::table::{Expected, TextRow};

pub(super) const LAYER_NAMES: &[&str] = &["layer", "module", "sensor", "plane"];
const EXPECTED: Expected = Expected { keys: LAYER_NAMES, headless: None };
/// A mask travels in the header of every recording.
const MAX_MASKED: usize = 200_000;

pub fn read_mask(path: &Path) -> Result<Mask> {
    let table = open_table(path, &EXPECTED)?;
    let mistake = "with a column `frame` this is a table of hits, and would mask them all";
    ensure!(!table.has_column("frame"), table.error(mistake));
    let (layer, strip) = (table.any_column(LAYER_NAMES)?, table.find_column("strip")?);
    let (x, y, reach) = (table.find_column("x")?, table.find_column("y")?, table.find_column("reach_mm")?);
    let (unused, mut mask) = (table.unused_columns(|_| strip.or(x).or(y).is_none()), Mask::default());
    table.for_each_row(|row| {
        let [strip, x, y, reach] = [strip, x, y, reach].map(|at| at.filter(|&at| !row.is_blank(at)));
        let layer = row.whole(layer, u16::MAX.into())? as u16;
        match (strip, x, y) {
            (Some(strip), None, None) => mask.strips.push((layer, row.whole(strip, u32::MAX.into())? as u32)),
            (None, Some(x), Some(y)) => {
                let reach = reach.map_or(Ok(MaskedPoint::DEFAULT_REACH), |at| finite(&row, at))?;
                mask.points.push(MaskedPoint { layer, x: finite(&row, x)?, y: finite(&row, y)?, reach });
            }
            (None, None, None) => {
                row.refuse_unused(
                    &unused,
                    |_| true,
                    "the whole layer would be masked. Name a hit by `x` and `y` in mm, or by `strip`",
                )?;
                mask.layers.push(layer);
            }
            _ => bail!(row.error("give `x` and `y`, or `strip`, or neither for the whole layer")),
        }
        let count = mask.layers.len() + mask.strips.len() + mask.points.len();
        ensure!(count <= MAX_MASKED, row.error(format_args!("a mask has {MAX_MASKED} rows at most")));
        Ok(())
    })?;
    Ok(mask)
}

pub(super) fn mask_as_csv(Mask { layers, strips, points }: &Mask) -> String {
    let layers = layers.iter().map(|layer| format!("{layer},,,,\n"));
    let strips = strips.iter().map(|(layer, strip)| format!("{layer},{strip},,,\n"));
    let points =
        points.iter().map(|MaskedPoint { layer, x, y, reach }| format!("{layer},,{x},{y},{reach}\n"));
    ["layer,strip,x,y,reach_mm\n".into()].into_iter().chain(layers).chain(strips).chain(points).collect()
}

pub fn read_alignment(path: &Path) -> Result<Alignment> {
    let table = open_table(path, &EXPECTED)?;
    let (layer, turn) = (table.any_column(LAYER_NAMES)?, table.find_column("turn_rad")?);
    let (dx, dy) = (table.column("dx")?, table.column("dy")?);
    let (unused, mut by_layer) = (table.unused_columns(|_| turn.is_none()), BTreeMap::new());
    table.for_each_row(|row| {
        row.refuse_unused(
            &unused,
            |turn| turn != 0.0,
            "no layer would be turned. Give the turns in a column `turn_rad`",
        )?;
        let layer = row.whole(layer, u16::MAX.into())? as u16;
        let turn_rad = turn.filter(|&at| !row.is_blank(at)).map_or(Ok(0.0), |at| finite(&row, at))?;
        let correction = Correction { layer, shift_mm: [finite(&row, dx)?, finite(&row, dy)?], turn_rad };
        let differs = by_layer.insert(layer, correction).is_some_and(|earlier| earlier != correction);
        ensure!(!differs, row.error(format_args!("layer {layer} has other values on an earlier line")));
        Ok(())
    })?;
    Ok(Alignment(by_layer.into_values().collect()))
}

pub(super) fn alignment_as_csv(alignment: &Alignment) -> String {
    let row = |Correction { layer, shift_mm: [dx, dy], turn_rad }: &Correction| {
        format!("{layer},{dx},{dy},{turn_rad}\n")
    };
    ["layer,dx_mm,dy_mm,turn_rad\n".into()].into_iter().chain(alignment.0.iter().map(row)).collect()
}

fn finite(row: &TextRow, column: usize) -> Result<f32> {
    let number: f32 = row.number(column, "a number")?;
    ensure!(number.is_finite(), row.bad_field(column, "a finite number"));
    Ok(number)
}
