//! The tables of straight tracks.

use anyhow::{Context, Result};
use thresher_kernels::tracking::{Block, Branch, HitId, TrackHead};
use thresher_layout::FrameId;

use super::Detector;
use crate::columns::Schema;
use crate::dump::{DumpJob, RowWriter};
use crate::input::InputFaults;
use crate::recording::Record;

pub fn hits(job: DumpJob, detector: Detector) -> Result<InputFaults> {
    if detector != Detector::Strips {
        return job.points();
    }
    let schema = Schema::<(usize, u32)>::default().column("layer", |hit| hit.0).column("strip", |hit| hit.1);
    job.stored_frames(schema, |id, frame, _, out| {
        frame
            .groups()
            .enumerate()
            .try_for_each(|(layer, strips)| out.extend(id, strips.iter().map(|&strip| (layer, strip))))
    })
}

struct TrackRow {
    number: usize,
    head: TrackHead,
    branch: Option<Branch>,
}

pub fn tracks(job: DumpJob, detector: Detector) -> Result<InputFaults> {
    let mut schema = Schema::<TrackRow>::default()
        .column("track", |row| row.number)
        .column("hits", |row| row.head.hits)
        .columns(["x_mm", "y_mm", "z_mm"], |row, axis| row.head.point_mm[axis])
        .columns(["tx", "ty"], |row, axis| row.head.slopes[axis])
        .column("cost", |row| row.head.cost);
    if detector == Detector::Calorimeter {
        schema = schema
            .column("origin", |row| row.branch?.origin().map(<&str>::from))
            .column("parent", |row| row.branch?.parent())
            .column("vertex", |row| Some(row.branch?.vertex))
            .columns(["vertex_x_mm", "vertex_y_mm", "vertex_z_mm"], |row, axis| {
                Some(row.branch?.point_mm[axis])
            });
    }
    of_blocks(job, schema, |id, block, out| {
        let rows = block.tracks().enumerate();
        out.extend(
            id,
            rows.map(|(number, track)| TrackRow {
                number,
                head: *track.head,
                branch: block.branches.get(number).copied(),
            }),
        )
    })
}

pub fn track_hits(job: DumpJob) -> Result<InputFaults> {
    let schema = Schema::<(usize, HitId)>::default()
        .column("track", |row| row.0)
        .column("layer", |row| row.1.layer())
        .column("hit", |row| row.1.place());
    of_blocks(job, schema, |id, block, out| {
        block
            .tracks()
            .enumerate()
            .try_for_each(|(number, track)| out.extend(id, track.hits.iter().map(|&hit| (number, hit))))
    })
}

/// `rows` writes those of one frame's tracks.
fn of_blocks<R>(
    job: DumpJob,
    schema: Schema<R>,
    rows: impl Fn(FrameId, Block, &mut RowWriter<R>) -> Result<()>,
) -> Result<InputFaults> {
    let mut is_unjudged = false;
    let input_faults = job.table(schema, |record, _, out| {
        is_unjudged |= matches!(record, Record::Unjudged(_));
        let Record::Outcome(outcome) = record else { return Ok(()) };
        let (FrameId { run, mut frame }, mut product) =
            (outcome.counts.label.first(), &outcome.content.product[..]);
        while !product.is_empty() {
            let block = Block::split_off(&mut product)
                .with_context(|| format!("the tracks of frame {frame} of run {run} are unreadable"))?;
            rows(FrameId { run, frame }, block, out)?;
            frame = frame.wrapping_add(1);
        }
        Ok(())
    })?;
    if is_unjudged {
        log::warn!("imported frames have no tracks yet: `thresher replay --out` finds them");
    }
    Ok(input_faults)
}
