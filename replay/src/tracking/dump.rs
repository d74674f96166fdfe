//! Hits and tracks as CSV. A float is printed with the fewest digits that read back to the same bits.

use std::io::Write;

use anyhow::{Context, Result};
use thresher_kernels::tracking::{Block, Branch, Track, TrackHead};
use thresher_layout::{Chunk, FrameId, Outcome};
use zerocopy::IntoBytes;

use super::Detector;
use crate::input::{InputFaults, InputFile, ensure_recordings, kept_in, read_distinct};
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

/// `progress` is told how many bytes of the files have been read.
pub fn dump(
    files: &[InputFile],
    detector: Detector,
    rows: Rows,
    out: &mut dyn Write,
    progress: impl FnMut(u64),
) -> Result<InputFaults> {
    ensure_recordings(files)?;
    let columns = match (rows, detector) {
        (Rows::Hits, Detector::Strips) => "layer,strip",
        (Rows::Hits, _) => "layer,x,y,z",
        (Rows::Tracks, Detector::Calorimeter) => &[TRACK_COLUMNS, BRANCH_COLUMNS].concat(),
        (Rows::Tracks, _) => TRACK_COLUMNS,
        (Rows::TrackHits, _) => "track,layer,hit",
    };
    writeln!(out, "run,frame,{columns}")?;
    let (shape, mut is_unjudged) = (detector.description().shape, false);
    let input_faults = read_distinct(files, progress, |record, header| {
        let fits = header.map_or(Ok(()), |header| header.ensure_shape(shape));
        fits.context("these recordings have different columns, so dump them apart")?;
        match (&record, rows) {
            (Record::Unjudged(whole), Rows::Hits) => {
                write_hits(whole.label.first(), &Chunk::parse(whole.words.as_bytes(), shape)?, out)?
            }
            (_, Rows::Hits) => {
                kept_in(&record).try_for_each(|kept| write_hits(kept.id, &kept.chunk(shape)?, out))?
            }
            (Record::Outcome(outcome), _) => write_product(outcome, rows, out)?,
            (record, _) => is_unjudged |= matches!(record, Record::Unjudged(_)),
        }
        Ok(())
    })?;
    if is_unjudged {
        log::warn!("imported frames have no tracks yet: `thresher replay --out` finds them");
    }
    out.flush()?;
    Ok(input_faults)
}

fn write_hits(first: FrameId, chunk: &Chunk, out: &mut dyn Write) -> Result<()> {
    for (index, frame) in (0..).zip(chunk.frames()) {
        for (layer, words) in frame.groups().enumerate() {
            let place = format!("{},{},{layer}", first.run, first.frame.wrapping_add(index));
            if chunk.shape().item_words() == 1 {
                words.iter().try_for_each(|strip| writeln!(out, "{place},{strip}"))?;
            } else {
                let mut points = words.as_chunks().0.iter().map(|hit| hit.map(f32::from_bits));
                points.try_for_each(|[x, y, z]| writeln!(out, "{place},{x},{y},{z}"))?;
            }
        }
    }
    Ok(())
}

fn write_product(outcome: &Outcome, rows: Rows, out: &mut dyn Write) -> Result<()> {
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

fn write_track(place: &str, track: Track, branch: Option<&Branch>, out: &mut dyn Write) -> Result<()> {
    let TrackHead { point_mm: [x, y, z], slopes: [tx, ty], cost, hits } = track.head;
    write!(out, "{place},{hits},{x},{y},{z},{tx},{ty},{cost}")?;
    if let Some(branch @ Branch { vertex, point_mm: [x, y, z], .. }) = branch {
        let origin = branch.origin().map_or("", <&str>::from);
        let parent = branch.parent().map_or(String::new(), |parent| parent.to_string());
        write!(out, ",{origin},{parent},{vertex},{x},{y},{z}")?;
    }
    Ok(writeln!(out)?)
}
