//! The tables of Mu3e: kept frames with their candidates, the candidates' tracks, and hits.

use anyhow::{Context, Result};
use serde::Deserialize;
use thresher_kernels::mu3e::candidate::{Candidate, CandidateTrack};
use thresher_kernels::mu3e::pixels::{
    self, Annotation, LineTrack, PIXELS, Plan, RawHit, SENSORS, Sensors, TimedCandidate, UNJUDGED_GROUP,
    hits_of, line_names,
};
use thresher_kernels::selection::Configuration;
use thresher_layout::{ChunkWriter, KeptFrame, LAYERS};
use zerocopy::{FromBytes, IntoBytes};

use crate::columns::Schema;
use crate::dump::{DumpJob, FrameRow};
use crate::input::{InputFaults, kept_in};
use crate::recording::Header;

type Figure = (&'static str, fn(&TimedCandidate) -> f32);

const OF_A_VERTEX: [Figure; 10] = [
    ("vertex_x_mm", |it| it.vertex.position_mm[0]),
    ("vertex_y_mm", |it| it.vertex.position_mm[1]),
    ("vertex_z_mm", |it| it.vertex.position_mm[2]),
    ("vertex_chi2", |it| it.vertex.chi2),
    ("target_distance_mm", |it| it.vertex.target_distance_mm),
    ("energy_mev", |it| it.vertex.energy_mev),
    ("px_mev", |it| it.vertex.momentum_mev[0]),
    ("py_mev", |it| it.vertex.momentum_mev[1]),
    ("pz_mev", |it| it.vertex.momentum_mev[2]),
    ("score", |it| it.vertex.score),
];
const OF_ITS_TIME: [Figure; 2] = [("time_ns", |it| it.time_ns), ("time_chi2", |it| it.time_chi2)];

fn figures(is_raw: bool) -> impl Iterator<Item = Figure> {
    OF_A_VERTEX.into_iter().chain(OF_ITS_TIME.into_iter().filter(move |_| is_raw))
}

/// That of points has zeros for all that only raw hits have.
fn candidate_in(kept: KeptFrame, is_raw: bool) -> Option<TimedCandidate> {
    if is_raw {
        return Annotation::of(kept.candidate).candidate;
    }
    let (vertex, _) = Candidate::read_from_prefix(kept.candidate.as_bytes()).ok()?;
    Some(TimedCandidate { vertex, ..TimedCandidate::default() })
}

pub fn frames(job: DumpJob) -> Result<InputFaults> {
    let (is_raw, mut legend) = (job.shape() == pixels::SHAPE, Legend::default());
    let mut schema = FrameRow::<(Option<TimedCandidate>, String)>::schema();
    for (name, figure) in figures(is_raw) {
        schema = schema.column(name, move |row| row.own.0.as_ref().map(figure));
    }
    if is_raw {
        schema = schema.column("lines", |row| row.own.1.clone());
    }
    job.kept_frames(schema, |kept, header| {
        legend.update(header.filter(|_| is_raw))?;
        let lines = if is_raw { Annotation::of(kept.candidate).lines } else { 0 };
        Ok((candidate_in(kept, is_raw), legend.name_lines(lines)))
    })
}

pub fn vertices(job: DumpJob) -> Result<InputFaults> {
    let is_raw = job.shape() == pixels::SHAPE;
    let schema =
        figures(is_raw).fold(Schema::default(), |schema, (name, figure)| schema.column(name, figure));
    job.table(schema, |record, _, out| {
        kept_in(record).try_for_each(|kept| out.extend(kept.id, candidate_in(kept, is_raw)))
    })
}

struct TrackRow {
    frame: u64,
    number: usize,
    track: CandidateTrack,
    frames: [i32; LAYERS],
    pixel_ids: [u32; LAYERS],
    /// Those that it has fired, unless it is a candidate's.
    lines: String,
}

pub fn tracks(job: DumpJob) -> Result<InputFaults> {
    let (is_raw, mut legend) = (job.shape() == pixels::SHAPE, Legend::default());
    let by_layer = |name: &'static str| (0..LAYERS).map(move |layer| format!("{name}{layer}"));
    let has_hit = |row: &TrackRow, layer| row.track.missing_layer() != Some(layer);
    let mut schema = Schema::<TrackRow>::default()
        .column("track", |row| row.number)
        .column("charge", |row| row.track.charge)
        .columns(["px_mev", "py_mev", "pz_mev"], |row, axis| row.track.momentum_mev[axis])
        .column("chi2", |row| row.track.chi2)
        .columns(by_layer("hit"), move |row, layer| has_hit(row, layer).then(|| row.track.hits[layer]));
    if is_raw {
        schema = schema
            .columns(by_layer("frame"), move |row, layer| {
                has_hit(row, layer).then(|| row.frame.wrapping_add_signed(row.frames[layer].into()))
            })
            .columns(by_layer("pixel_id"), move |row, layer| {
                has_hit(row, layer).then(|| row.pixel_ids[layer])
            })
            .column("missing_layer", |row| row.track.missing_layer())
            .column("lines", |row| row.lines.clone());
    }
    job.table(schema, |record, header, out| {
        legend.update(header.filter(|_| is_raw))?;
        for run in Vec::from_iter(kept_in(record))
            .chunk_by(|one, next| one.id.frame.wrapping_add(1) == next.id.frame)
        {
            let of_lines = legend.line_tracks(run)?;
            for (place, &kept) in run.iter().enumerate() {
                let (frame, kept_by) = (kept.id.frame, Annotation::of(kept.candidate).lines);
                let of_candidate = candidate_in(kept, is_raw).into_iter().flat_map(|it| {
                    (0..3).map(move |number| {
                        let (frames, pixel_ids) = (it.frames[number], it.pixel_ids[number]);
                        TrackRow {
                            frame,
                            number,
                            track: it.vertex.tracks[number],
                            frames,
                            pixel_ids,
                            lines: String::new(),
                        }
                    })
                });
                let own = of_lines[of_lines.partition_point(|it| it.frame < place)..]
                    .iter()
                    .take_while(|it| it.frame == place);
                let own = (3..).zip(own.filter(|it| it.lines & kept_by != 0)).map(|(number, it)| {
                    let (&LineTrack { track, frames, pixel_ids, .. }, lines) =
                        (it, legend.name_lines(it.lines & kept_by));
                    TrackRow { frame, number, track, frames, pixel_ids, lines }
                });
                out.extend(kept.id, of_candidate.chain(own))?;
            }
        }
        Ok(())
    })
}

struct HitRow {
    layer: usize,
    position: Option<[f32; 3]>,
    hit: RawHit,
}

pub fn hits(job: DumpJob) -> Result<InputFaults> {
    if job.shape() != pixels::SHAPE {
        return job.points();
    }
    let schema = Schema::<HitRow>::default()
        .column("layer", |row| row.layer)
        .columns(["x", "y", "z"], |row, axis| row.position.map(|position| position[axis]))
        .column("pixel_id", |row| row.hit.pixel_id)
        .column("time_ns", |row| row.hit.time_ns())
        .column("extra_bits", |row| row.hit.carried());
    let mut legend = Legend::default();
    job.stored_frames(schema, |id, frame, header, out| {
        legend.update(header)?;
        frame.groups().enumerate().try_for_each(|(layer, words)| {
            let sensors = legend.sensors.as_ref().filter(|_| layer != UNJUDGED_GROUP);
            let row = |&hit: &RawHit| HitRow {
                layer,
                position: sensors.and_then(|it| it.position(hit.pixel_id)),
                hit,
            };
            out.extend(id, hits_of(words).iter().map(row))
        })
    })
}

/// What the header of the recording being read says, decoded once for each.
#[derive(Default)]
struct Legend {
    header: Option<Header>,
    sensors: Option<Sensors>,
    /// In the order of their bits.
    lines: Vec<String>,
    /// Only if this build would find the same tracks as the one that judged.
    plan: Option<Plan>,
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
            plan: settings.filter(|_| header.revision() == Some(PIXELS.revision)).and_then(
                |mut configuration| {
                    configuration.tables.clone_from(&header.tables);
                    configuration.check().ok().and_then(|()| Plan::of(&configuration))
                },
            ),
        })
    }

    /// In consecutive kept frames, if a line of kind `track` has kept any of them.
    fn line_tracks(&self, run: &[KeptFrame]) -> Result<Vec<LineTrack>> {
        let is_wanted = |plan: &&Plan| {
            run.iter().any(|kept| Annotation::of(kept.candidate).lines & plan.track_lines() != 0)
        };
        let Some(plan) = self.plan.as_ref().filter(is_wanted) else { return Ok(Vec::new()) };
        let mut frames = ChunkWriter::new(pixels::SHAPE);
        for kept in run {
            frames.push(kept.chunk(pixels::SHAPE)?.frame(0).groups());
        }
        let frames = frames.as_chunk().with_note(run[0].candidate);
        Ok(plan.for_chunk(&frames).line_tracks(&frames))
    }

    /// A line that a damaged header no longer names goes by its number.
    fn name_lines(&self, bits: u32) -> String {
        let name = |line: u32| self.lines.get(line as usize).cloned().unwrap_or_else(|| line.to_string());
        Vec::from_iter((0..u32::BITS).filter(|line| bits >> line & 1 == 1).map(name)).join(" ")
    }
}
