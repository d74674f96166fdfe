//! Hits and tracks as CSV.

use std::io::Write;

use anyhow::{Context, Result};
use thresher_kernels::tracking::{Block, Branch, Track, TrackHead};
use thresher_layout::{FrameId, Outcome};

use super::Detector;
use crate::dump::{DumpJob, Out};
use crate::input::InputFaults;
use crate::recording::Record;

const TRACK_COLUMNS: &str = "track,hits,x_mm,y_mm,z_mm,tx,ty,cost";
const BRANCH_COLUMNS: &str = ",origin,parent,vertex,vertex_x_mm,vertex_y_mm,vertex_z_mm";

/// What a row stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rows {
    Hits,
    Tracks,
    TrackHits,
}

pub fn dump(job: DumpJob, detector: Detector, rows: Rows) -> Result<InputFaults> {
    let columns = match (rows, detector) {
        (Rows::Hits, Detector::Strips) => return dump_strips(job),
        (Rows::Hits, _) => return job.points(),
        (Rows::Tracks, Detector::Calorimeter) => &[TRACK_COLUMNS, BRANCH_COLUMNS].concat(),
        (Rows::Tracks, _) => TRACK_COLUMNS,
        (Rows::TrackHits, _) => "track,layer,hit",
    };
    let mut is_unjudged = false;
    let input_faults = job.table(columns, |record, _, out| {
        is_unjudged |= matches!(record, Record::Unjudged(_));
        if let Record::Outcome(outcome) = record { write_product(outcome, rows, out) } else { Ok(()) }
    })?;
    if is_unjudged {
        log::warn!("imported frames have no tracks yet: `thresher replay --out` finds them");
    }
    Ok(input_faults)
}

fn dump_strips(job: DumpJob) -> Result<InputFaults> {
    job.stored_frames("layer,strip", |FrameId { run, frame }, hits, _, out| {
        for (layer, strips) in hits.groups().enumerate() {
            strips.iter().try_for_each(|strip| writeln!(out, "{run},{frame},{layer},{strip}"))?;
        }
        Ok(())
    })
}

fn write_product(outcome: &Outcome, rows: Rows, out: &mut Out) -> Result<()> {
    let (FrameId { run, mut frame }, mut product) =
        (outcome.counts.label.first(), &outcome.content.product[..]);
    while !product.is_empty() {
        let block = Block::split_off(&mut product)
            .with_context(|| format!("the tracks of frame {frame} of run {run} are unreadable"))?;
        for (number, track) in block.tracks().enumerate() {
            let place = format!("{run},{frame},{number}");
            if rows == Rows::TrackHits {
                track
                    .hits
                    .iter()
                    .try_for_each(|hit| writeln!(out, "{place},{},{}", hit.layer(), hit.place()))?;
            } else {
                write_track(&place, track, block.branches.get(number), out)?;
            }
        }
        frame = frame.wrapping_add(1);
    }
    Ok(())
}

fn write_track(place: &str, track: Track, branch: Option<&Branch>, out: &mut Out) -> Result<()> {
    let TrackHead { point_mm: [x, y, z], slopes: [tx, ty], cost, hits } = track.head;
    write!(out, "{place},{hits},{x},{y},{z},{tx},{ty},{cost}")?;
    if let Some(branch @ Branch { vertex, point_mm: [x, y, z], .. }) = branch {
        let origin = branch.origin().map_or("", <&str>::from);
        let parent = branch.parent().map_or(String::new(), |parent| parent.to_string());
        write!(out, ",{origin},{parent},{vertex},{x},{y},{z}")?;
    }
    Ok(writeln!(out)?)
}
