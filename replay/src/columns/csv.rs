//! Writes batches as CSV. A float has the fewest digits that read back to the same bits, and no exponent.

use std::io::Write;

use anyhow::Result;
use zerocopy::FromBytes;

use super::column::{Batch, Column, Kind, Number};

pub struct CsvWriter<W> {
    out: W,
    has_header: bool,
    text: Vec<u8>,
}

impl<W: Write> CsvWriter<W> {
    pub fn new(out: W) -> Self {
        Self { out, has_header: false, text: Vec::new() }
    }

    pub fn write(&mut self, batch: &Batch) -> Result<()> {
        let text = &mut self.text;
        text.clear();
        if !std::mem::replace(&mut self.has_header, true) {
            push_row(text, &batch.columns, |text, column| push_text(text, column.name.as_bytes()));
        }
        let columns = Vec::from_iter(batch.columns.iter().map(|column| (column, Plain::of(column))));
        for row in 0..batch.rows() {
            push_row(text, &columns, |text, (column, plain)| match plain {
                _ if column.is_blank(row) => {}
                Some(Plain::Signed(all)) if all[row] >= 0 => push_whole(text, all[row] as u64),
                Some(Plain::Unsigned(all)) => push_whole(text, all[row]),
                Some(Plain::Float(all)) => push_f32(text, all[row]),
                _ => push_cell(text, column, row),
            });
        }
        self.out.write_all(text)?;
        Ok(self.out.flush()?)
    }

    pub fn into_inner(self) -> W {
        self.out
    }
}

/// The usual columns, whose kind is then looked at once for all rows.
enum Plain<'a> {
    Signed(&'a [i64]),
    Unsigned(&'a [u64]),
    Float(&'a [f32]),
}

impl<'a> Plain<'a> {
    fn of(column: &'a Column) -> Option<Self> {
        match column.kind {
            _ if column.offsets.is_some() => None,
            Kind::Int64 => FromBytes::ref_from_bytes(&column.values).ok().map(Self::Signed),
            Kind::Uint64 => FromBytes::ref_from_bytes(&column.values).ok().map(Self::Unsigned),
            Kind::Float32 => FromBytes::ref_from_bytes(&column.values).ok().map(Self::Float),
            _ => None,
        }
    }
}

#[inline]
fn push_row<C>(text: &mut Vec<u8>, columns: &[C], push: impl Fn(&mut Vec<u8>, &C)) {
    for column in columns {
        push(text, column);
        text.push(b',');
    }
    text.pop();
    text.push(b'\n');
}

/// A list has spaces between its numbers.
pub fn push_cell(text: &mut Vec<u8>, column: &Column, row: usize) {
    let places = column.places(row);
    match column.kind {
        _ if column.is_blank(row) => {}
        Kind::Text => push_text(text, &column.values[places]),
        _ => {
            for place in places.clone() {
                if place > places.start {
                    text.push(b' ');
                }
                push_number(text, column, column.number(place));
            }
        }
    }
}

fn push_text(text: &mut Vec<u8>, cell: &[u8]) {
    if cell.iter().any(|byte| b",\"\r\n".contains(byte)) {
        text.extend(format!("\"{}\"", String::from_utf8_lossy(cell).replace('"', "\"\"")).as_bytes());
    } else {
        text.extend_from_slice(cell);
    }
}

#[inline]
fn push_number(text: &mut Vec<u8>, column: &Column, number: Number) {
    match (number, column.decimals) {
        (Number::Unsigned(number), _) => push_whole(text, number),
        (Number::Signed(number), _) => text.extend_from_slice(itoa::Buffer::new().format(number).as_bytes()),
        (Number::Float(number), Some(decimals)) => push_rounded(text, number, decimals),
        (Number::Float(number), _) if column.kind == Kind::Float32 => push_f32(text, number as f32),
        (Number::Float(number), _) => text.extend(number.to_string().as_bytes()),
    }
}

#[inline]
fn push_whole(text: &mut Vec<u8>, number: u64) {
    match number {
        ..10 => text.push(b'0' + number as u8),
        _ => text.extend_from_slice(itoa::Buffer::new().format(number).as_bytes()),
    }
}

/// As `Display` would. zmij is several times as fast, and differs only for small numbers, which it gives an
/// exponent, and for those with few binary places, which may be whole or lie just between two decimals.
#[inline]
fn push_f32(text: &mut Vec<u8>, number: f32) {
    let scaled = number.abs() * if number.abs() < 1.0 { 1 << 14 } else { 1 << 8 } as f32;
    if (1.0..(1 << 23) as f32).contains(&scaled) && scaled != scaled as i32 as f32 {
        text.extend_from_slice(zmij::Buffer::new().format_finite(number).as_bytes());
    } else {
        write!(text, "{number}").expect("a vector takes all");
    }
}

/// As `{:.decimals$}` would, which is needed only near a tie, where the product's own rounding may decide.
fn push_rounded(text: &mut Vec<u8>, number: f64, decimals: usize) {
    let unit = 10_u64.pow(decimals as u32);
    let scaled = number.abs() * unit as f64;
    let units = (scaled + 0.5) as u64;
    if decimals > 0 && scaled < 1e12 && (scaled - units as f64).abs() < 0.499 {
        text.extend(number.is_sign_negative().then_some(b'-'));
        push_whole(text, units / unit);
        // The leading 1 keeps the zeros, and its place becomes the point.
        let point = text.len();
        push_whole(text, unit + units % unit);
        text[point] = b'.';
    } else {
        write!(text, "{number:.decimals$}").expect("a vector takes all");
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn floats_are_printed_as_display_prints_them() {
        let ties = (1..1 << 18).flat_map(|step| [1 << 16, 1 << 9].map(|scale| step as f32 / scale as f32));
        for number in (0..u32::MAX).step_by(20_011).map(f32::from_bits).chain(ties) {
            let mut text = Vec::new();
            super::push_f32(&mut text, number);
            assert_eq!(String::from_utf8(text).unwrap(), number.to_string());
        }
    }

    #[test]
    fn rounded_floats_are_printed_as_format_prints_them() {
        let ties = (-20_000..20_000).map(|step| f64::from(step) / 2000.0);
        for number in (0..u32::MAX).step_by(200_003).map(|bits| f32::from_bits(bits).into()).chain(ties) {
            for decimals in [0, 1, 3, 6] {
                let mut text = Vec::new();
                super::push_rounded(&mut text, number, decimals);
                assert_eq!(String::from_utf8(text).unwrap(), format!("{number:.decimals$}"));
            }
        }
    }
}
