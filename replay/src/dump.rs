//! Recordings as CSV or JSON. A float is printed with the fewest digits that read back to the same bits.

use std::io::Write;

use anyhow::{Result, ensure};
use thresher_kernels::Candidate;
use thresher_layout::{Chunk, Content, FrameId, Hit, KeptFrame, Outcome, histogram};
use zerocopy::{FromBytes, IntoBytes};

pub use crate::input::{ensure_recordings, read_records as read};

use crate::input::{Blemishes, InputFile, read_records};
use crate::recording::Record;
use crate::uhi;

const FRAME_COLUMNS: &str = "run,frame,reason,prescaled,hits";
const CANDIDATE_COLUMNS: [&str; 10] = [
    "vertex_x_mm",
    "vertex_y_mm",
    "vertex_z_mm",
    "vertex_chi2",
    "target_distance_mm",
    "energy_mev",
    "px_mev",
    "py_mev",
    "pz_mev",
    "score",
];

/// What a row stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    Frames,
    Hits,
    Tracks,
}

pub fn candidate_of(kept: &KeptFrame) -> Option<Candidate> {
    Some(Candidate::read_from_prefix(kept.candidate.as_bytes()).ok()?.0)
}

/// `progress` is told how many bytes of the files have been read.
pub fn dump(
    files: &[InputFile],
    table: Table,
    mut out: impl Write,
    progress: impl FnMut(u64),
) -> Result<Blemishes> {
    ensure_recordings(files)?;
    match table {
        Table::Frames => writeln!(out, "{FRAME_COLUMNS},{}", CANDIDATE_COLUMNS.join(",")),
        Table::Hits => writeln!(out, "run,frame,layer,x,y,z"),
        Table::Tracks => {
            writeln!(out, "run,frame,track,charge,px_mev,py_mev,pz_mev,chi2,hit0,hit1,hit2,hit3")
        }
    }?;
    let blemishes = read_records(files, progress, |record| match record {
        Record::Outcome(Outcome { content: Content { kept, .. }, .. })
        | Record::Remains(Content { kept, .. }) => kept.iter().try_for_each(|kept| match table {
            Table::Frames => write_frame(&mut out, kept),
            Table::Hits => write_hits(&mut out, kept.id, &kept.chunk()?),
            Table::Tracks => write_tracks(&mut out, kept),
        }),
        Record::Unjudged(whole) if table == Table::Hits => {
            write_hits(&mut out, whole.label.first(), &whole.chunk()?)
        }
        _ => Ok(()),
    })?;
    out.flush()?;
    Ok(blemishes)
}

/// The histograms of all the files, summed, as UHI JSON.
pub fn dump_histograms(
    files: &[InputFile],
    mut out: impl Write,
    progress: impl FnMut(u64),
) -> Result<Blemishes> {
    ensure_recordings(files)?;
    let mut sums = Vec::new();
    let blemishes = read_records(files, progress, |record| match record {
        Record::Histogram(more) => Ok(histogram::accumulate(&mut sums, more)?),
        _ => Ok(()),
    })?;
    ensure!(!sums.is_empty(), "there are no histograms: only a finished recording of judged frames has them");
    writeln!(out, "{}", uhi::to_json(&sums))?;
    out.flush()?;
    Ok(blemishes)
}

fn write_frame(out: &mut impl Write, kept: &KeptFrame) -> Result<()> {
    let (FrameId { run, frame }, hits) = (kept.id, kept.chunk()?.hits().len());
    write!(out, "{run},{frame},{},{},{hits}", kept.reason, u8::from(kept.prescaled))?;
    match candidate_of(kept) {
        Some(found) => {
            let ([x, y, z], [px, py, pz]) = (found.position_mm, found.momentum_mev);
            let Candidate { chi2, target_distance_mm, energy_mev, score, .. } = found;
            writeln!(out, ",{x},{y},{z},{chi2},{target_distance_mm},{energy_mev},{px},{py},{pz},{score}")
        }
        None => writeln!(out, "{}", ",".repeat(CANDIDATE_COLUMNS.len())),
    }?;
    Ok(())
}

fn write_hits(out: &mut impl Write, FrameId { run, frame: first }: FrameId, chunk: &Chunk) -> Result<()> {
    for (index, frame) in chunk.frames().enumerate() {
        let number = first.wrapping_add(index as u64);
        for (layer, hits) in frame.layers.into_iter().enumerate() {
            hits.iter()
                .try_for_each(|Hit { x, y, z }| writeln!(out, "{run},{number},{layer},{x},{y},{z}"))?;
        }
    }
    Ok(())
}

fn write_tracks(out: &mut impl Write, kept: &KeptFrame) -> Result<()> {
    let FrameId { run, frame } = kept.id;
    for (index, track) in candidate_of(kept).iter().flat_map(|found| found.tracks).enumerate() {
        let ([px, py, pz], [hit0, hit1, hit2, hit3]) = (track.momentum_mev, track.hits);
        let (charge, chi2) = (track.charge, track.chi2);
        writeln!(out, "{run},{frame},{index},{charge},{px},{py},{pz},{chi2},{hit0},{hit1},{hit2},{hit3}")?;
    }
    Ok(())
}
