//! Declares a table: each column's name stands beside its value, and its type follows from that.

use super::column::{Batch, Column, Kind, into_bytes};

/// A batch is closed with the frame that brings it to so many rows, and so stays in the cache.
pub(crate) const BATCH_ROWS: usize = 4096;

type Fill<R> = Box<dyn Fn(&[R]) -> Column>;

/// The columns of a table that has a row for each `R`.
pub struct Schema<R>(Vec<Fill<R>>);

impl<R> Default for Schema<R> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<R> Schema<R> {
    #[must_use]
    pub fn column<C: Cell>(mut self, name: impl Into<String>, cell: impl Fn(&R) -> C + 'static) -> Self {
        let name = name.into();
        self.0.push(Box::new(move |rows| Column { name: name.clone(), ..C::column(rows.iter().map(&cell)) }));
        self
    }

    /// A column for each name. `cell` is told the place of the name.
    #[must_use]
    pub fn columns<C: Cell>(
        self,
        names: impl IntoIterator<Item: Into<String>>,
        cell: impl Fn(&R, usize) -> C + Clone + 'static,
    ) -> Self {
        names.into_iter().enumerate().fold(self, |schema, (place, name)| {
            let cell = cell.clone();
            schema.column(name, move |row| cell(row, place))
        })
    }

    pub fn batch(&self, rows: &[R]) -> Batch {
        Batch { columns: self.0.iter().map(|fill| fill(rows)).collect(), is_sorted: false }
    }
}

/// What a table can hold. `None` is a blank.
pub trait Cell: Default {
    fn column(cells: impl Iterator<Item = Self>) -> Column;
}

/// CSV gives it with so many decimals.
#[derive(Default)]
pub struct Rounded<const DECIMALS: usize>(pub f64);

fn plain(kind: Kind, values: bytes::Bytes) -> Column {
    Column { name: String::new(), kind, values, offsets: None, valid: None, decimals: None }
}

macro_rules! numbers {
    ($($type:ty),* => $kind:ident as $stored:ty) => {$(
        impl Cell for $type {
            fn column(cells: impl Iterator<Item = Self>) -> Column {
                plain(Kind::$kind, into_bytes(Vec::from_iter(cells.map(|cell| cell as $stored))))
            }
        }
    )*};
}

// Signed, so that differences come out right in numpy.
numbers!(bool, u8, u16, u32, usize, i32 => Int64 as i64);
numbers!(u64 => Uint64 as u64);
numbers!(f32 => Float32 as f32);
numbers!(f64 => Float64 as f64);

macro_rules! lists {
    ($($type:ty => $kind:ident of $item:ty),*) => {$(
        impl Cell for $type {
            fn column(cells: impl Iterator<Item = Self>) -> Column {
                let (mut values, mut offsets) = (Vec::<$item>::new(), vec![0_i64]);
                for cell in cells {
                    values.extend_from_slice(cell.as_ref());
                    offsets.push(values.len() as i64);
                }
                Column { offsets: Some(into_bytes(offsets)), ..plain(Kind::$kind, into_bytes(values)) }
            }
        }
    )*};
}

lists!(&'static str => Text of u8, String => Text of u8);
lists!(Vec<u16> => Uint16 of u16, Vec<u32> => Uint32 of u32, Vec<f32> => Float32 of f32);

impl<const DECIMALS: usize> Cell for Rounded<DECIMALS> {
    fn column(cells: impl Iterator<Item = Self>) -> Column {
        Column { decimals: Some(DECIMALS), ..f64::column(cells.map(|cell| cell.0)) }
    }
}

impl<C: Cell> Cell for Option<C> {
    fn column(cells: impl Iterator<Item = Self>) -> Column {
        let mut valid = Vec::with_capacity(cells.size_hint().0);
        let column = C::column(cells.map(|cell| {
            valid.push(u8::from(cell.is_some()));
            cell.unwrap_or_default()
        }));
        Column { valid: Some(valid.into()), ..column }
    }
}
