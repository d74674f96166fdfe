//! Candidates, their tracks and raw hits as CSV.

use std::io::Write;

use anyhow::{Context, Result};
use serde::Deserialize;
use thresher_kernels::mu3e::candidate::Candidate;
use thresher_kernels::mu3e::pixels::{
    self, Annotation, PIXELS, SENSORS, Sensors, TimedCandidate, UNJUDGED_GROUP, hits_of, line_names,
};
use thresher_kernels::selection::Configuration;
use thresher_layout::{FrameId, KeptFrame};
use zerocopy::{FromBytes, IntoBytes};

use crate::dump::{DumpJob, Out};
use crate::input::{InputFaults, kept_in};
use crate::recording::Header;

const CANDIDATE_COLUMNS: &str = ",vertex_x_mm,vertex_y_mm,vertex_z_mm,vertex_chi2,target_distance_mm,energy_mev,px_mev,py_mev,pz_mev,score";
const TRACK_COLUMNS: &str = "track,charge,px_mev,py_mev,pz_mev,chi2,hit0,hit1,hit2,hit3";

/// What raw hits add to each.
const RAW_FRAME_COLUMNS: &str = ",time_ns,time_chi2,lines";
const TIMED_TRACK_COLUMNS: &str = ",frame0,frame1,frame2,frame3,pixel_id0,pixel_id1,pixel_id2,pixel_id3";

pub fn frames(job: DumpJob) -> Result<InputFaults> {
    if job.shape() != pixels::SHAPE {
        return job.kept_frames(CANDIDATE_COLUMNS, |kept, _, out| write_candidate(kept, out));
    }
    let mut legend = Legend::default();
    job.kept_frames(&[CANDIDATE_COLUMNS, RAW_FRAME_COLUMNS].concat(), |kept, header, out| {
        legend.update(header)?;
        write_candidate(kept, out)?;
        let Annotation { candidate, lines } = Annotation::of(kept.candidate);
        let times = candidate.map_or(",".into(), |found| format!("{},{}", found.time_ns, found.time_chi2));
        Ok(write!(out, ",{times},{}", legend.name_lines(lines))?)
    })
}

pub fn hits(job: DumpJob) -> Result<InputFaults> {
    if job.shape() != pixels::SHAPE {
        return job.points();
    }
    let mut legend = Legend::default();
    job.stored_frames(
        "layer,x,y,z,pixel_id,time_ns,extra_bits",
        |FrameId { run, frame }, hits, header, out| {
            legend.update(header)?;
            for (layer, words) in hits.groups().enumerate() {
                let (place, sensors) = (
                    format!("{run},{frame},{layer}"),
                    legend.sensors.as_ref().filter(|_| layer != UNJUDGED_GROUP),
                );
                for hit in hits_of(words) {
                    match sensors.and_then(|sensors| sensors.position(hit.pixel_id)) {
                        Some([x, y, z]) => write!(out, "{place},{x},{y},{z}"),
                        None => write!(out, "{place},,,"),
                    }?;
                    writeln!(out, ",{},{},{}", hit.pixel_id, hit.time_ns(), hit.carried())?;
                }
            }
            Ok(())
        },
    )
}

pub fn tracks(job: DumpJob) -> Result<InputFaults> {
    let columns = [TRACK_COLUMNS, if job.shape() == pixels::SHAPE { TIMED_TRACK_COLUMNS } else { "" }];
    job.table(&columns.concat(), |record, _, out| {
        kept_in(record).try_for_each(|kept| write_tracks(kept, out))
    })
}

fn candidate_in<C: FromBytes>(kept: KeptFrame) -> Option<C> {
    Some(C::read_from_prefix(kept.candidate.as_bytes()).ok()?.0)
}

fn write_candidate(kept: KeptFrame, out: &mut Out) -> Result<()> {
    let Some(found) = candidate_in::<Candidate>(kept) else {
        return Ok(write!(out, "{}", String::from_iter(CANDIDATE_COLUMNS.matches(',')))?);
    };
    let ([x, y, z], [px, py, pz]) = (found.position_mm, found.momentum_mev);
    let Candidate { chi2, target_distance_mm, energy_mev, score, .. } = found;
    Ok(write!(out, ",{x},{y},{z},{chi2},{target_distance_mm},{energy_mev},{px},{py},{pz},{score}")?)
}

fn write_tracks(kept: KeptFrame, out: &mut Out) -> Result<()> {
    let (FrameId { run, frame }, timed) = (kept.id, candidate_in::<TimedCandidate>(kept));
    for (index, track) in candidate_in::<Candidate>(kept).iter().flat_map(|found| found.tracks).enumerate() {
        let ([px, py, pz], [hit0, hit1, hit2, hit3]) = (track.momentum_mev, track.hits);
        let (charge, chi2) = (track.charge, track.chi2);
        write!(out, "{run},{frame},{index},{charge},{px},{py},{pz},{chi2},{hit0},{hit1},{hit2},{hit3}")?;
        if let Some(timed) = timed {
            let frames = timed.frames[index].map(|offset| frame.wrapping_add_signed(offset.into()));
            let mut numbers = frames.into_iter().chain(timed.pixel_ids[index].map(u64::from));
            numbers.try_for_each(|number| write!(out, ",{number}"))?;
        }
        writeln!(out)?;
    }
    Ok(())
}

/// What the header of the recording being read says, decoded once for each.
#[derive(Default)]
struct Legend {
    header: Option<Header>,
    sensors: Option<Sensors>,
    /// In the order of their bits.
    lines: Vec<String>,
}

impl Legend {
    fn update(&mut self, header: Option<&Header>) -> Result<()> {
        match (&mut self.header, header) {
            // Equal tables are taken over, so that the next comparison is one of addresses.
            (Some(held), Some(header))
                if (&held.settings_hash, &held.tables) == (&header.settings_hash, &header.tables) =>
            {
                held.tables.clone_from(&header.tables)
            }
            (_, Some(header)) => *self = Self::of(header).context("a recording's header is unreadable")?,
            (_, None) => *self = Self::default(),
        }
        Ok(())
    }

    fn of(header: &Header) -> Result<Self> {
        let sensors = header.tables.get(SENSORS).map(|json| Sensors::deserialize(&**json)).transpose()?;
        let settings =
            header.settings.as_ref().map(|json| Configuration::recorded(&PIXELS, json)).transpose()?;
        Ok(Self {
            header: Some(header.clone()),
            sensors,
            lines: settings.iter().flat_map(line_names).collect(),
        })
    }

    /// A line that a damaged header no longer names goes by its number.
    fn name_lines(&self, bits: u32) -> String {
        let name = |line: u32| self.lines.get(line as usize).cloned().unwrap_or_else(|| line.to_string());
        Vec::from_iter((0..u32::BITS).filter(|line| bits >> line & 1 == 1).map(name)).join(" ")
    }
}
