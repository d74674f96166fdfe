//! `thresher._native`, on which the Python package in `node/python` stands. No call holds the GIL while it works.

use std::ffi::OsString;
use std::path::PathBuf;
use std::thread;

use anyhow::anyhow;
use bytes::Bytes;
use crossbeam_channel::Receiver;
use pyo3::buffer::PyBuffer;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use thresher_replay::columns::{Batch, Column};
use thresher_replay::dump::{self, DumpJob, Records};
use thresher_replay::{input, recording};

use crate::in_memory::{ColumnSelector, Selected};
use crate::tables;

/// Reading goes on while Python converts so many batches.
const BATCHES_AHEAD: usize = 16;

pyo3::create_exception!(thresher, Error, PyValueError, "What the command line would print as an error.");

fn raise(error: anyhow::Error) -> PyErr {
    Error::new_err(format!("{error:#}"))
}

/// A column's name, kind, values, offsets and validity. See [`Column`].
type Parts<B> = (String, String, B, Option<B>, Option<B>);

fn to_python(py: Python<'_>, batch: Batch) -> Vec<Parts<Bound<'_, PyBytes>>> {
    let copy = |bytes: Bytes| PyBytes::new(py, &bytes);
    let parts = |Column { name, kind, values, offsets, valid, .. }| {
        (name, format!("{kind:?}").to_lowercase(), copy(values), offsets.map(copy), valid.map(copy))
    };
    batch.columns.into_iter().map(parts).collect()
}

/// Keeps an array alive, and in its place.
struct Borrowed(PyBuffer<u8>);

impl AsRef<[u8]> for Borrowed {
    fn as_ref(&self) -> &[u8] {
        if self.0.len_bytes() == 0 {
            return &[];
        }
        // SAFETY: the buffer is contiguous, and stays until it is dropped. As with any array that a library works on
        // without the GIL, the caller must not write to it meanwhile.
        unsafe { std::slice::from_raw_parts(self.0.buf_ptr().cast(), self.0.len_bytes()) }
    }
}

fn from_python((name, kind, values, offsets, valid): Parts<PyBuffer<u8>>) -> anyhow::Result<Column> {
    let borrow = |buffer: PyBuffer<u8>| {
        anyhow::ensure!(buffer.is_c_contiguous(), "the column `{name}` is not contiguous");
        Ok(Bytes::from_owner(Borrowed(buffer)))
    };
    let (values, offsets, valid) =
        (borrow(values)?, offsets.map(borrow).transpose()?, valid.map(borrow).transpose()?);
    Ok(Column { name, kind: serde_json::from_value(kind.into())?, values, offsets, valid, decimals: None })
}

/// The batches of a table, which a thread of its own reads. That ends when this is dropped.
#[pyclass(frozen)]
struct Reader(Receiver<anyhow::Result<Batch>>);

#[pymethods]
impl Reader {
    #[new]
    fn new(paths: Vec<PathBuf>, table: String) -> Self {
        let (sender, receiver) = crossbeam_channel::bounded(BATCHES_AHEAD);
        thread::spawn(move || {
            let send = &mut |batch| sender.send(Ok(batch)).map_err(|_| anyhow!("nobody reads it"));
            let read = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| match &*table {
                "runs" => paths.iter().try_for_each(|path| send(tables::runs(path)?.0)),
                _ => {
                    let records = Records::Files(&input::survey(&paths)?);
                    tables::dump(DumpJob { records, sink: send, progress: &mut |_| {} }, &table).map(drop)
                }
            }));
            // Otherwise the table would seem to have ended.
            if let Err(error) =
                read.unwrap_or_else(|_| Err(anyhow!("the reader has failed; please report this")))
            {
                let _ = sender.send(Err(error));
            }
        });
        Self(receiver)
    }

    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Vec<Parts<Bound<'py, PyBytes>>>>> {
        let batch = py.detach(|| self.0.recv()).ok().transpose().map_err(raise)?;
        Ok(batch.map(|batch| to_python(py, batch)))
    }
}

#[pyfunction]
fn histograms(py: Python, paths: Vec<PathBuf>) -> PyResult<String> {
    py.detach(|| Ok(dump::histograms(&input::survey(&paths)?, |_| {})?.0.to_string())).map_err(raise)
}

#[pyclass(frozen)]
struct Selector(ColumnSelector);

#[pymethods]
impl Selector {
    #[new]
    fn new(py: Python, flags: Vec<OsString>) -> PyResult<Self> {
        py.detach(|| ColumnSelector::new(flags)).map(Self).map_err(raise)
    }

    fn select(&self, py: Python, columns: Vec<Parts<PyBuffer<u8>>>) -> PyResult<Output> {
        let columns =
            columns.into_iter().map(from_python).collect::<anyhow::Result<Vec<_>>>().map_err(raise)?;
        py.detach(|| self.0.select(&Batch::checked(columns.clone())?)).map(Output).map_err(raise)
    }
}

#[pyclass(frozen)]
struct Output(Selected);

#[pymethods]
impl Output {
    fn table<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Vec<Vec<Parts<Bound<'py, PyBytes>>>>> {
        let mut batches = Vec::new();
        let collect = |batch| {
            batches.push(batch);
            Ok(())
        };
        py.detach(|| self.0.table(name, &mut { collect })).map_err(raise)?;
        Ok(batches.into_iter().map(|batch| to_python(py, batch)).collect())
    }

    fn summary(&self) -> String {
        self.0.summary.to_string()
    }

    fn histograms(&self) -> String {
        self.0.histograms.to_string()
    }
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    pyo3_log::init();
    module.add("Error", module.py().get_type::<Error>())?;
    module.add("build", recording::build())?;
    module.add_function(wrap_pyfunction!(histograms, module)?)?;
    module.add_class::<Reader>()?;
    module.add_class::<Selector>()?;
    module.add_class::<Output>()
}
