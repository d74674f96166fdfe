//! Imports a table with a row for each hit. Nothing is written until all of it has been read and found sound.

use std::io::Read;
use std::iter;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::columns::{Columns, EXPECTED, HitReader};
use super::destination::{Destination, Imported};
use super::pack::{OutOfOrder, Packer};
use super::sort::Sorter;
use super::source::{name_of, open};
use super::wrap::WrapDetector;
use crate::columns::Batch;
use crate::paths::{Existing, folder_of};
use crate::recording::{Header, Series};
use crate::table::Table;

pub struct Import<'a> {
    pub input: Input<'a>,
    /// Files with further channels of the same frames. See [`super::acquisition_of`].
    pub further: &'a [PathBuf],
    /// With none, the chunks stay in memory.
    pub out: Option<&'a Path>,
    pub chunk_bytes: usize,
    pub existing: Existing,
    /// No output replaces one of these.
    pub spared: &'a [PathBuf],
    /// Only the chunk that holds this frame is wanted, so an input that is known to be in order may end after it.
    pub until: Option<WantedFrame>,
}

#[derive(Clone, Copy)]
pub enum Input<'a> {
    File(&'a Path),
    Columns(&'a Batch),
}

#[derive(Clone, Copy)]
pub struct WantedFrame {
    /// With none, the first that has the frame.
    pub run: Option<u32>,
    pub frame: u64,
}

impl<'a> Import<'a> {
    /// For an output where nothing is in the way.
    pub fn new(input: Input<'a>, out: Option<&'a Path>, chunk_bytes: usize) -> Self {
        Self { input, further: &[], out, chunk_bytes, existing: Existing::Refuse, spared: &[], until: None }
    }

    pub fn path(&self) -> Option<&'a Path> {
        if let Input::File(path) = self.input { Some(path) } else { None }
    }

    /// The text of a file goes through `watch`, with its size if that is known.
    pub fn table<R: Read + 'static>(
        &self,
        watch: impl FnOnce(Box<dyn Read>, Option<u64>) -> R,
    ) -> Result<Table<'static>> {
        match self.input {
            Input::File(path) => {
                open(path).and_then(|(text, bytes)| Table::open(name_of(path), watch(text, bytes), &EXPECTED))
            }
            Input::Columns(batch) => Ok(Table::of_batches("the table".into(), batch.clone(), iter::empty())),
        }
    }

    /// Refuses at once if a file is in the way.
    pub(crate) fn destination(&self) -> Result<Destination> {
        let series = self.out.map(|out| Series::new(out, self.existing)).transpose()?;
        Ok(Destination::new(series.map(|series| series.sparing(self.spared))))
    }

    /// For files with no name.
    pub(crate) fn scratch_folder(&self) -> PathBuf {
        self.out.map_or_else(std::env::temp_dir, folder_of)
    }

    /// `table` is the input's.
    pub fn pack<H: HitReader>(
        &self,
        table: Table,
        header: Header,
        find_columns: impl FnOnce(&Table) -> Result<H>,
    ) -> Result<Imported> {
        let (name, columns) = (table.name().to_owned(), Columns::around(&table, find_columns(&table)?)?);
        let pack = |table: Table, mut sorter: Option<Sorter>| {
            let (mut out, mut imported) = (self.destination()?, Imported::default());
            let mut packer = Packer::new(&mut out, header.clone(), &columns.hit);
            let mut wraps = WrapDetector::default();
            let cannot_import = || format!("cannot import {name}");
            table.map_blocks(
                |rows| columns.read_all(rows),
                |batch| {
                    imported.hits += batch.hits;
                    imported.left_out += batch.left_out;
                    if let Some(sorter) = &mut sorter {
                        batch.rows.iter().for_each(|row| wraps.see(row.id(), row.group_bit()));
                        return sorter.extend(&batch.rows).with_context(|| self.cannot_write());
                    }
                    let mut frames = batch.rows.chunk_by(|a, b| a.id() == b.id());
                    frames.try_for_each(|rows| packer.push(rows)).with_context(cannot_import)
                },
            )?;
            ensure!(imported.hits > 0, "{name} holds no frames with {}", H::HITS);
            wraps.check(&name)?;
            columns.hit.check(imported.hits).with_context(cannot_import)?;
            sorter
                .map_or(Ok(()), |sorter| sorter.for_each_sorted(|rows| packer.push(rows)))
                .with_context(cannot_import)?;
            imported.frames = packer.finish()?;
            out.finish(imported)
        };
        if let Some(imported) = self.try_in_order(|table| pack(table, None))? {
            return Ok(imported);
        }
        let sorter = (!table.is_sorted).then(|| Sorter::in_folder(&self.scratch_folder()));
        pack(table, sorter.transpose().with_context(|| self.cannot_write())?)
    }

    /// Columns can be read again, so they are first taken to be in order. Gives none for a file, and if `import`
    /// fails with [`OutOfOrder`].
    pub(crate) fn try_in_order(
        &self,
        import: impl FnOnce(Table) -> Result<Imported>,
    ) -> Result<Option<Imported>> {
        let Input::Columns(_) = self.input else { return Ok(None) };
        match import(self.table(|text, _| text)?) {
            Err(error) if error.is::<OutOfOrder>() => Ok(None),
            imported => imported.map(Some),
        }
    }

    pub(crate) fn cannot_write(&self) -> String {
        format!("cannot write in {}", self.scratch_folder().display())
    }
}
