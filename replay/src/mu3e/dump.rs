//! Kept frames as CSV. A float is printed with the fewest digits that read back to the same bits.

use std::io::Write;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use thresher_kernels::Candidate;
use thresher_kernels::mu3e::pixels::{
    self, Annotation, PIXELS, SENSORS, Sensors, TimedCandidate, UNJUDGED_GROUP, hits_of, line_names,
};
use thresher_kernels::selection::Configuration;
use thresher_layout::{Chunk, ChunkShape, FrameId, KeptFrame};
use zerocopy::{FromBytes, IntoBytes};

use super::is_mu3e;
use crate::input::{InputFaults, InputFile, ensure_recordings, kept_in, read_distinct};
use crate::recording::{Header, Record};

const FRAME_COLUMNS: &str = "run,frame,reason,prescaled,hits";
const CANDIDATE_COLUMNS: &str = ",vertex_x_mm,vertex_y_mm,vertex_z_mm,vertex_chi2,target_distance_mm,energy_mev,px_mev,py_mev,pz_mev,score";
const HIT_COLUMNS: &str = "run,frame,layer,x,y,z";
const TRACK_COLUMNS: &str = "run,frame,track,charge,px_mev,py_mev,pz_mev,chi2,hit0,hit1,hit2,hit3";

/// What raw hits add to each.
const RAW_FRAME_COLUMNS: &str = ",time_ns,time_chi2,lines";
const RAW_HIT_COLUMNS: &str = ",pixel_id,time_ns,extra_bits";
const TIMED_TRACK_COLUMNS: &str = ",frame0,frame1,frame2,frame3,pixel_id0,pixel_id1,pixel_id2,pixel_id3";

/// What a row stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    Frames,
    Hits,
    Tracks,
}

fn candidate_in<C: FromBytes>(kept: KeptFrame) -> Option<C> {
    Some(C::read_from_prefix(kept.candidate.as_bytes()).ok()?.0)
}

/// `progress` is told how many bytes of the files have been read.
pub fn dump(
    files: &[InputFile],
    table: Table,
    out: impl Write,
    progress: impl FnMut(u64),
) -> Result<InputFaults> {
    ensure_recordings(files)?;
    let first = files.iter().find_map(|file| file.header.clone());
    let (shape, mut legend) = (first.as_ref().map_or(ChunkShape::POINTS, Header::shape), Legend::default());
    let mut csv = Csv { out, shape };
    if let Some(foreign) = first.filter(|_| !is_mu3e(shape) && table != Table::Frames) {
        bail!("of the selection {:?}, only the frames can be listed", foreign.selection());
    }
    csv.write_header(table)?;
    let input_faults = read_distinct(files, progress, |record, header| {
        let fits = header.map_or(Ok(()), |header| header.ensure_shape(shape));
        fits.context("these recordings have different columns, so dump them apart")?;
        legend.update(header)?;
        let sensors = legend.sensors.as_ref();
        if let (Record::Unjudged(whole), Table::Hits) = (&record, table) {
            csv.write_hits(whole.label.first(), &Chunk::parse(whole.words.as_bytes(), shape)?, sensors)?;
        }
        kept_in(&record).try_for_each(|kept| match table {
            Table::Frames => csv.write_frame(kept, &legend),
            Table::Hits => csv.write_hits(kept.id, &kept.chunk(shape)?, sensors),
            Table::Tracks => csv.write_tracks(kept),
        })
    })?;
    csv.out.flush()?;
    Ok(input_faults)
}

struct Csv<W> {
    out: W,
    shape: ChunkShape,
}

impl<W: Write> Csv<W> {
    fn is_raw(&self) -> bool {
        self.shape == pixels::SHAPE
    }

    fn write_header(&mut self, table: Table) -> Result<()> {
        let (columns, raw) = match table {
            Table::Frames if !is_mu3e(self.shape) => (FRAME_COLUMNS.into(), ""),
            Table::Frames => ([FRAME_COLUMNS, CANDIDATE_COLUMNS].concat(), RAW_FRAME_COLUMNS),
            Table::Hits => (HIT_COLUMNS.into(), RAW_HIT_COLUMNS),
            Table::Tracks => (TRACK_COLUMNS.into(), TIMED_TRACK_COLUMNS),
        };
        Ok(writeln!(self.out, "{columns}{}", if self.is_raw() { raw } else { "" })?)
    }

    fn write_frame(&mut self, kept: KeptFrame, legend: &Legend) -> Result<()> {
        let (FrameId { run, frame }, shape) = (kept.id, self.shape);
        let hits = kept.chunk(shape)?.words().len() / shape.item_words();
        write!(self.out, "{run},{frame},{},{},{hits}", kept.reason, u8::from(kept.prescaled))?;
        match candidate_in::<Candidate>(kept) {
            _ if !is_mu3e(self.shape) => Ok(()),
            Some(found) => {
                let ([x, y, z], [px, py, pz]) = (found.position_mm, found.momentum_mev);
                let Candidate { chi2, target_distance_mm, energy_mev, score, .. } = found;
                write!(
                    self.out,
                    ",{x},{y},{z},{chi2},{target_distance_mm},{energy_mev},{px},{py},{pz},{score}"
                )
            }
            None => write!(self.out, "{}", String::from_iter(CANDIDATE_COLUMNS.matches(','))),
        }?;
        if self.is_raw() {
            let Annotation { candidate, lines } = Annotation::of(kept.candidate);
            let times =
                candidate.map_or(",".into(), |found| format!("{},{}", found.time_ns, found.time_chi2));
            write!(self.out, ",{times},{}", legend.name_lines(lines))?;
        }
        Ok(writeln!(self.out)?)
    }

    fn write_hits(&mut self, first: FrameId, chunk: &Chunk, sensors: Option<&Sensors>) -> Result<()> {
        for (index, frame) in chunk.frames().enumerate() {
            for (layer, words) in frame.groups().enumerate() {
                let place = format!("{},{},{layer}", first.run, first.frame.wrapping_add(index as u64));
                if self.is_raw() {
                    self.write_raw_hits(&place, words, sensors.filter(|_| layer != UNJUDGED_GROUP))?;
                } else {
                    for [x, y, z] in words.as_chunks().0.iter().map(|hit| hit.map(f32::from_bits)) {
                        writeln!(self.out, "{place},{x},{y},{z}")?;
                    }
                }
            }
        }
        Ok(())
    }

    fn write_raw_hits(&mut self, place: &str, words: &[u32], sensors: Option<&Sensors>) -> Result<()> {
        for hit in hits_of(words) {
            match sensors.and_then(|sensors| sensors.position(hit.pixel_id)) {
                Some([x, y, z]) => write!(self.out, "{place},{x},{y},{z}"),
                None => write!(self.out, "{place},,,"),
            }?;
            writeln!(self.out, ",{},{},{}", hit.pixel_id, hit.time_ns(), hit.carried())?;
        }
        Ok(())
    }

    fn write_tracks(&mut self, kept: KeptFrame) -> Result<()> {
        let (FrameId { run, frame }, timed) = (kept.id, candidate_in::<TimedCandidate>(kept));
        for (index, track) in
            candidate_in::<Candidate>(kept).iter().flat_map(|found| found.tracks).enumerate()
        {
            let ([px, py, pz], [hit0, hit1, hit2, hit3]) = (track.momentum_mev, track.hits);
            let (charge, chi2) = (track.charge, track.chi2);
            write!(
                self.out,
                "{run},{frame},{index},{charge},{px},{py},{pz},{chi2},{hit0},{hit1},{hit2},{hit3}"
            )?;
            if let Some(timed) = timed.filter(|_| self.is_raw()) {
                let frames = timed.frames[index].map(|offset| frame.wrapping_add_signed(offset.into()));
                let mut numbers = frames.into_iter().chain(timed.pixel_ids[index].map(u64::from));
                numbers.try_for_each(|number| write!(self.out, ",{number}"))?;
            }
            writeln!(self.out)?;
        }
        Ok(())
    }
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
        match (&mut self.header, header.filter(|header| header.shape() == pixels::SHAPE)) {
            // Equal tables are taken over, so that the next comparison is one of addresses.
            (Some(held), Some(header)) if held.is_configured_as(header) => {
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
