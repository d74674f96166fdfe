//! Reads the sensors and pixels that the selection is to ignore: from a table, or from a summary's proposal.

use std::io::{Cursor, Read};
use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytes;
use serde::Deserialize;
use serde_json::Value;
use thresher_kernels::mu3e::pixels::Mask;

use crate::table::{Expected, Table, TextRow};

const SENSOR_NAMES: &[&str] = &["sensor", "sensor_id"];
const PIXEL_NAMES: &[&str] = &["pixel_id", "pixel"];
const EXPECTED: Expected = Expected { keys: &["sensor", "sensor_id", "pixel_id", "pixel"], headless: None };
const MAX_BYTES: u64 = 64 << 20;
/// A mask travels in the header of every recording.
const MAX_PIXELS: usize = 500_000;

pub fn read_mask(path: &Path) -> Result<Mask> {
    let (name, mut text) = (path.display(), Vec::new());
    std::fs::File::open(path)
        .and_then(|file| DecodeReaderBytes::new(file).take(MAX_BYTES + 1).read_to_end(&mut text))
        .with_context(|| format!("cannot read {name}"))?;
    ensure!(text.len() as u64 <= MAX_BYTES, "{name} is over 64 MiB: is it the right file?");
    let mask = if text.trim_ascii_start().starts_with(b"{") {
        from_json(&text).with_context(|| format!("in {name}"))
    } else {
        from_table(Table::open(name.to_string(), Cursor::new(text), &EXPECTED)?)
    }?;
    ensure!(
        mask.pixels.len() <= MAX_PIXELS,
        "{name} names over {MAX_PIXELS} pixels: mask whole sensors instead"
    );
    Ok(mask)
}

/// A mask itself, or all that a summary proposes.
fn from_json(text: &[u8]) -> Result<Mask> {
    let json: Value = serde_json::from_slice(text)?;
    let Some(runs) = json["runs"].as_array() else { return Ok(Mask::deserialize(json)?) };
    let proposals =
        Vec::from_iter(runs.iter().chain([&json]).filter_map(|totals| totals.get("proposed_mask")));
    ensure!(!proposals.is_empty(), "this summary has no `proposed_mask`: only runs of raw hits propose one");
    proposals.into_iter().try_fold(Mask::default(), |mut all, proposal| {
        let Mask { sensors, pixels } = Mask::deserialize(proposal)?;
        all.sensors.extend(sensors);
        all.pixels.extend(pixels);
        Ok(all)
    })
}

fn from_table(table: Table) -> Result<Mask> {
    for (column, kind) in [("vx", "sensors' positions"), ("frame", "hits")] {
        let mistake =
            format_args!("with a column `{column}` this is a table of {kind}, and would mask them all");
        ensure!(!table.has_column(column), table.error(mistake));
    }
    let (sensor, pixel) = (table.find_any(SENSOR_NAMES)?, table.find_any(PIXEL_NAMES)?);
    let (column, row) = (table.find_any(&["column", "col"])?, table.find_column("row")?);
    let (unused, mut mask) = (table.unused_columns(|_| column.and(row).is_none()), Mask::default());
    table.for_each_row(|line| {
        let [sensor, pixel, column, row] =
            [sensor, pixel, column, row].map(|at| at.filter(|&at| !line.is_blank(at)));
        let sensor =
            sensor.map(|at| line.whole(at, u16::MAX.into())).transpose()?.map(|sensor| sensor as u32);
        if let (Some(sensor), None) = (sensor, pixel) {
            let may_name_pixels = |it: f64| it.fract() == 0.0 && (it < 256.0 || it as u32 >> 16 == sensor);
            let advice =
                "more would be masked than it may mean. Name a pixel by `column` and `row`, or drop it";
            line.refuse_unused(&unused, may_name_pixels, advice)?;
        }
        match (sensor, pixel.map(|at| line.whole(at, u32::MAX.into())).transpose()?.map(|pixel| pixel as u32))
        {
            (Some(sensor), Some(pixel)) if pixel >> 16 != sensor => {
                bail!(
                    line.error(format_args!(
                        "pixel {pixel} lies on sensor {}, and not on {sensor}",
                        pixel >> 16
                    ))
                )
            }
            (_, Some(pixel)) => mask.pixels.extend([pixel]),
            (Some(sensor), None) if column.or(row).is_none() => mask.sensors.extend([sensor as u16]),
            (Some(sensor), None) => {
                let rows = one_or_all(&line, row)?;
                for column in one_or_all(&line, column)? {
                    mask.pixels.extend(rows.clone().map(|row| sensor << 16 | column << 8 | row));
                }
            }
            (None, None) => bail!(line.error("the row names neither a sensor nor a pixel")),
        }
        ensure!(
            mask.pixels.len() <= MAX_PIXELS,
            line.error("there are too many pixels: mask whole sensors instead")
        );
        Ok(())
    })?;
    Ok(mask)
}

fn one_or_all(line: &TextRow, field: Option<usize>) -> Result<RangeInclusive<u32>> {
    let Some(field) = field else { return Ok(0..=u8::MAX.into()) };
    let index = line.whole(field, u8::MAX.into())? as u32;
    Ok(index..=index)
}
