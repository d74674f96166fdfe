//! A column's values, laid out as numpy and Arrow lay them out, so that neither needs a copy.

use std::ops::Range;

use anyhow::{Result, ensure};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use zerocopy::{FromBytes, Immutable, IntoBytes};

/// But for `Text`, the names are numpy's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Text,
    Uint16,
    Uint32,
    Uint64,
    Int64,
    Float32,
    Float64,
}

impl Kind {
    fn bytes(self) -> usize {
        match self {
            Self::Text => 1,
            Self::Uint16 => 2,
            Self::Uint32 | Self::Float32 => 4,
            Self::Uint64 | Self::Int64 | Self::Float64 => 8,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    pub kind: Kind,
    pub values: Bytes,
    /// For text and lists: an i64 for where each row's values begin, and one for the end.
    pub offsets: Option<Bytes>,
    /// If a cell may be blank: a byte for each row, which is then 0.
    pub valid: Option<Bytes>,
    /// For CSV, in place of all the digits that it takes to read the same bits back.
    pub decimals: Option<usize>,
}

#[derive(Clone, Copy)]
pub enum Number {
    Unsigned(u64),
    Signed(i64),
    Float(f64),
}

impl Number {
    #[inline(always)]
    pub fn whole(self) -> Option<u64> {
        match self {
            Self::Unsigned(number) => Some(number),
            Self::Signed(number) => number.try_into().ok(),
            // From 2^53 on, a float stands for several whole numbers.
            Self::Float(number) => {
                Some(number as u64).filter(|&whole| whole as f64 == number && whole < 1 << 53)
            }
        }
    }

    #[inline(always)]
    pub fn float(self) -> f64 {
        match self {
            Self::Unsigned(number) => number as f64,
            Self::Signed(number) => number as f64,
            Self::Float(number) => number,
        }
    }
}

impl Column {
    pub fn rows(&self) -> usize {
        match &self.offsets {
            Some(offsets) => (offsets.len() / size_of::<i64>()).saturating_sub(1),
            None => self.values.len() / self.kind.bytes(),
        }
    }

    #[inline(always)]
    pub fn is_blank(&self, row: usize) -> bool {
        self.valid.as_ref().is_some_and(|valid| valid[row] == 0)
    }

    /// The places of a row's values.
    #[inline]
    pub fn places(&self, row: usize) -> Range<usize> {
        let Some(offsets) = &self.offsets else { return row..row + 1 };
        item::<i64>(offsets, row) as usize..item::<i64>(offsets, row + 1) as usize
    }

    #[inline(always)]
    pub fn number(&self, place: usize) -> Number {
        match self.kind {
            Kind::Text => Number::Unsigned(self.values[place].into()),
            Kind::Uint16 => Number::Unsigned(item::<u16>(&self.values, place).into()),
            Kind::Uint32 => Number::Unsigned(item::<u32>(&self.values, place).into()),
            Kind::Uint64 => Number::Unsigned(item(&self.values, place)),
            Kind::Int64 => Number::Signed(item(&self.values, place)),
            Kind::Float32 => Number::Float(item::<f32>(&self.values, place).into()),
            Kind::Float64 => Number::Float(item(&self.values, place)),
        }
    }

    fn is_sound(&self, rows: usize) -> bool {
        let values = self.values.len() / self.kind.bytes();
        let is_inside = |places: Range<usize>| places.start <= places.end && places.end <= values;
        self.rows() == rows
            && self.valid.as_ref().is_none_or(|valid| valid.len() == rows)
            && match self.offsets {
                Some(_) => (0..rows).all(|row| is_inside(self.places(row))),
                None => self.kind != Kind::Text,
            }
    }
}

#[inline(always)]
fn item<T: FromBytes>(bytes: &[u8], place: usize) -> T {
    T::read_from_bytes(&bytes[place * size_of::<T>()..][..size_of::<T>()]).expect("it has that size")
}

pub(super) fn into_bytes<T: IntoBytes + Immutable + Send + 'static>(values: Vec<T>) -> Bytes {
    struct Owner<T>(Vec<T>);
    impl<T: IntoBytes + Immutable> AsRef<[u8]> for Owner<T> {
        fn as_ref(&self) -> &[u8] {
            self.0.as_bytes()
        }
    }
    Bytes::from_owner(Owner(values))
}

/// Some rows of a table.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    pub columns: Vec<Column>,
    /// Its writer knows that all rows of the table come in the order of run and frame.
    pub is_sorted: bool,
}

impl Batch {
    /// For columns from outside.
    pub fn checked(columns: Vec<Column>) -> Result<Self> {
        let batch = Self { columns, is_sorted: false };
        for column in &batch.columns {
            ensure!(
                column.is_sound(batch.rows()),
                "the column `{}` does not have {} rows",
                column.name,
                batch.rows()
            );
        }
        Ok(batch)
    }

    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, Column::rows)
    }
}

/// Takes the batches of one table. There is always one, though it may have no rows.
pub type BatchSink<'a> = &'a mut dyn FnMut(Batch) -> Result<()>;
