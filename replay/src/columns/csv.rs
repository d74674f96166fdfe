//! Writes batches as CSV. A float has the fewest digits that read back to the same bits, and no exponent.

use std::io::Write;

use anyhow::Result;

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
            push_row(text, batch, |text, column| push_text(text, column.name.as_bytes()));
        }
        for row in 0..batch.rows() {
            push_row(text, batch, |text, column| push_cell(text, column, row));
        }
        self.out.write_all(text)?;
        Ok(self.out.flush()?)
    }
}

fn push_row(text: &mut Vec<u8>, batch: &Batch, push: impl Fn(&mut Vec<u8>, &Column)) {
    for column in &batch.columns {
        push(text, column);
        text.push(b',');
    }
    text.pop();
    text.push(b'\n');
}

/// A list has spaces between its numbers.
#[inline]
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
        (Number::Unsigned(number), _) => {
            text.extend_from_slice(itoa::Buffer::new().format(number).as_bytes())
        }
        (Number::Signed(number), _) => text.extend_from_slice(itoa::Buffer::new().format(number).as_bytes()),
        (Number::Float(number), Some(decimals)) => text.extend(format!("{number:.decimals$}").as_bytes()),
        (Number::Float(number), _) if column.kind == Kind::Float32 => push_f32(text, number as f32),
        (Number::Float(number), _) => text.extend(number.to_string().as_bytes()),
    }
}

/// As `Display` would. ryu is several times as fast, and differs only for small numbers, which it gives an
/// exponent, and for those with few binary places, which may lie just between two decimals.
#[inline]
fn push_f32(text: &mut Vec<u8>, number: f32) {
    let scaled = number.abs() * (1 << 14) as f32;
    if (1.0..(1 << 23) as f32).contains(&scaled) && scaled != scaled as i32 as f32 {
        text.extend_from_slice(ryu::Buffer::new().format_finite(number).as_bytes());
    } else {
        write!(text, "{number}").expect("a vector takes all");
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn floats_are_printed_as_display_prints_them() {
        let ties = (1..1 << 18).map(|step| step as f32 / (1 << 16) as f32);
        for number in (0..u32::MAX).step_by(20_011).map(f32::from_bits).chain(ties) {
            let mut text = Vec::new();
            super::push_f32(&mut text, number);
            assert_eq!(String::from_utf8(text).unwrap(), number.to_string());
        }
    }
}
