//! Turns a table of PODs, or a digitiser's files, into a recording of chunks that await judging.
//!
//! Nothing is written until the whole input has been found sound.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use thresher_kernels::selection::Configuration;
use thresher_kernels::xenon::XenonSettings;

use super::caen::read_caen;
use super::pod_packer::PodPacker;
use super::pod_store::{EventBuilder, PodStore};
use super::pod_table::read_pod_table;
use crate::import::chunker::Chunker;
use crate::import::{Import, Imported, name_of};
use crate::kind::{Caen, Kind};
use crate::recording::Header;

/// A chunk of several frames is filled no further, so that it stays in the cache while it is judged.
const FILL_BYTES: usize = 1 << 20;

/// `job.chunk_bytes` is a limit. The recording's chunks are as large as is usual, or as its largest frame needs.
///
/// `watch` is given each input with its size, to show the progress.
pub fn import<R: Read + 'static>(
    job: &Import,
    selection: &Configuration,
    watch: impl Fn(Box<dyn Read>, Option<u64>) -> R,
) -> Result<Imported> {
    let keys = selection.settings::<XenonSettings>().keys;
    let header = |chunk_bytes| {
        let mut header = Header::unjudged(selection.description(), 0, chunk_bytes);
        header.tables.clone_from(&selection.tables);
        header
    };
    let in_order = job.try_in_order(|table| {
        let (name, mut out) = (table.name().to_owned(), job.destination()?);
        let mut packer = PodPacker::new(Chunker::new(&mut out, header(job.chunk_bytes), FILL_BYTES));
        let hits = read_pod_table(&name, table, keys.pods.sample_ns, |id, pods| packer.push(id, pods))?;
        let frames = packer.finish()?;
        out.finish(Imported { frames, hits, ..Imported::default() })
    })?;
    if let Some(imported) = in_order {
        return Ok(imported);
    }

    let (mut out, mut imported) = (job.destination()?, Imported::default());
    let mut store =
        PodStore::in_folder(&job.scratch_folder(), job.chunk_bytes).with_context(|| job.cannot_write())?;
    let format_of =
        |path: &Path| if let Ok(Kind::Caen(format)) = Kind::of(path) { Some(format) } else { None };
    let (format, name) = (job.path().and_then(format_of), job.path().map_or("the table".into(), name_of));
    if let Some((format, first)) = format.zip(job.path()) {
        for path in [first].into_iter().chain(job.further.iter().map(PathBuf::as_path)) {
            ensure!(format_of(path) == Some(format), "{} is of another format than {name}", path.display());
            let read = |file: File| {
                read_caen(format, watch(Box::new(file), path.metadata().ok().map(|it| it.len())), &mut store)
            };
            let pods = File::open(path).map_err(Into::into).and_then(read);
            imported.hits +=
                pods.with_context(|| format!("cannot import {}, a file of {format}", path.display()))?;
        }
    } else {
        imported.hits =
            read_pod_table(&name, job.table(watch)?, keys.pods.sample_ns, |id, pods| store.add(id, pods))?;
    }

    let builder = EventBuilder {
        sample_ps: 1e3 * f64::from(keys.pods.sample_ns),
        gap_ps: (1e6 * f64::from(keys.events.max_drift_us)) as u64,
    };
    let sorted =
        store.sort(matches!(format, Some(Caen::CompassBinary | Caen::CompassText)).then_some(builder));
    let sorted = sorted.with_context(|| format!("cannot import {name}"))?;
    let chunk_bytes = sorted.chunk_bytes.max(selection.description().chunk_bytes).min(job.chunk_bytes);
    let mut packer = PodPacker::new(Chunker::new(&mut out, header(chunk_bytes), FILL_BYTES));
    sorted.for_each(|id, pods| packer.push(id, pods))?;
    imported.frames = packer.finish()?;
    out.finish(imported)
}
