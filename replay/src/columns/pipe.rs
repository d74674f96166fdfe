//! Batches on their way to and from the scripts that drive uproot: a line of JSON, and then each column's bytes.

use std::io::{BufRead, Read, Write};

use anyhow::{Result, ensure};
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::column::{Batch, Column, Kind};

#[derive(Serialize, Deserialize)]
struct Head {
    #[serde(default)]
    table: String,
    #[serde(default)]
    is_sorted: bool,
    columns: Vec<ColumnHead>,
}

/// With the size of each of its parts, in the order in which they follow.
#[derive(Serialize, Deserialize)]
struct ColumnHead {
    name: String,
    kind: Kind,
    values: usize,
    offsets: Option<usize>,
    valid: Option<usize>,
}

pub fn write_batch(out: &mut impl Write, table: &str, batch: &Batch) -> std::io::Result<()> {
    let head = |Column { name, kind, values, offsets, valid, .. }: &Column| {
        let [offsets, valid] = [offsets, valid].map(|part| part.as_ref().map(Bytes::len));
        ColumnHead { name: name.clone(), kind: *kind, values: values.len(), offsets, valid }
    };
    let head = Head {
        table: table.into(),
        is_sorted: batch.is_sorted,
        columns: batch.columns.iter().map(head).collect(),
    };
    out.write_all((serde_json::to_string(&head)? + "\n").as_bytes())?;
    let mut parts =
        batch.columns.iter().flat_map(|it| [&it.values].into_iter().chain(&it.offsets).chain(&it.valid));
    parts.try_for_each(|part| out.write_all(part))
}

/// `None` at the end.
pub fn read_batch(from: &mut impl BufRead) -> Result<Option<Batch>> {
    let mut line = String::new();
    if from.read_line(&mut line)? == 0 {
        return Ok(None);
    }
    let mut part = |bytes: usize| {
        let mut part = Vec::with_capacity(bytes);
        ensure!(from.take(bytes as u64).read_to_end(&mut part)? == bytes, "it is cut short");
        Ok(Bytes::from(part))
    };
    let column = |ColumnHead { name, kind, values, offsets, valid }| {
        let (values, offsets) = (part(values)?, offsets.map(&mut part).transpose()?);
        Ok(Column { name, kind, values, offsets, valid: valid.map(&mut part).transpose()?, decimals: None })
    };
    let Head { columns, is_sorted, .. } = serde_json::from_str(&line)?;
    Ok(Some(Batch { is_sorted, ..Batch::checked(columns.into_iter().map(column).collect::<Result<_>>()?)? }))
}
