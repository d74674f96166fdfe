//! Finds a detector's hot pixels and strips, and the shifts and turns of its planes, from its own events.
//!
//! Planes in a beam are first laid on each other by their correlations. Then tracks are found, with ever narrower
//! cuts, and each plane is moved onto its tracks. Tracks cannot tell where the whole detector is, nor how it is
//! sheared. So the first plane stays where it is, and a beam is taken to run along z.

mod correlate;
mod rigid;

use anyhow::{Result, ensure};
use thresher_kernels::SimdLevel;
use thresher_kernels::selection::{Configuration, Device, SelectionOutput};
use thresher_kernels::tracking::{ALIGNMENT, Alignment, Block, Layout, MASK, Mask};
use thresher_layout::{Axis, Chunk, ChunkWriter, FrameId, Histogram};
use zerocopy::IntoBytes;

use super::hot::HotHits;
use super::tables::{alignment_as_csv, mask_as_csv};
use crate::calibration::{Calibration, CalibrationJob, Constant};
use correlate::correlate;
use rigid::{Motion, RigidFit, Xy};

const MAX_HITS: usize = 500_000;
/// What `scatter.hit_mm` is multiplied by, round after round.
const LOOSENESS: [f64; 5] = [16.0, 8.0, 4.0, 2.0, 1.0];
/// A track's fit follows each of its hits in part, so a plane comes only part of the way in one step.
const STEPS_PER_ROUND: usize = 8;
const MIN_TRACK_HITS: usize = 4;
const MIN_HITS_PER_PLANE: f64 = 10.0;
const PICTURE_BINS: u32 = 80;

/// A track's hits as they were sent, each after its layer.
type Track = Vec<(usize, [f64; 3])>;

pub fn calibrate(job: &CalibrationJob) -> Result<Calibration> {
    let (mut configuration, mut calibration) =
        (job.configuration.clone(), Calibration::of(job.configuration.clone()));
    let (events, hot) = read(job)?;
    let (events, mut mask) = (events.as_chunk(), configuration.table::<Mask>(MASK)?.unwrap_or_default());
    let found = hot.beyond(&mask);
    let count = found.points.len() + found.strips.len();
    calibration.findings.push(format!("Pixels or strips that are hot in {} events: {count}.", hot.events));
    mask.strips.extend(found.strips);
    mask.points.extend(found.points);
    configuration.attach(MASK, &mask);
    calibration.tables.push((MASK, mask_as_csv(&mask)));
    if configuration.description().takes(ALIGNMENT) {
        align(&events, configuration, &mask, &mut calibration)?;
    }
    Ok(calibration)
}

fn read(job: &CalibrationJob) -> Result<(ChunkWriter, HotHits)> {
    let shape = job.configuration.description().shape;
    let (mut events, mut hot, mut hits) = (ChunkWriter::new(shape), HotHits::default(), 0);
    for packed in job.chunks()? {
        let packed = packed?;
        for frame in
            Chunk::parse(packed.as_bytes(), shape)?.frames().filter(|frame| !frame.words().is_empty())
        {
            if hits >= MAX_HITS {
                return Ok((events, hot));
            }
            hits += frame.words().len() / shape.item_words();
            hot.see(frame, shape.item_words());
            events.push(frame.groups());
        }
    }
    ensure!(hits > 0, "the input holds no hits");
    Ok((events, hot))
}

fn align(
    events: &Chunk,
    mut configuration: Configuration,
    mask: &Mask,
    calibration: &mut Calibration,
) -> Result<()> {
    let mut before = vec![Motion::default(); events.shape().groups()];
    let given = configuration.table::<Alignment>(ALIGNMENT)?.unwrap_or_default();
    given.0.iter().for_each(|it| before[usize::from(it.layer)] = Motion::of(it));
    let tracks_before = find_tracks(events, &configuration, 0).len();
    let planes = Planes::of(events, mask);
    let layout: Option<Layout> =
        configuration.setting("detector", "layout").and_then(|it| it.clone().try_into().ok());
    let mut motions = before.clone();
    if layout == Some(Layout::InBeam) {
        planes.correlate(&mut motions);
    }
    let alignment = |motions: &[Motion]| {
        Alignment(planes.by_z.iter().map(|&layer| motions[layer].for_layer(layer)).collect())
    };
    let hit_mm = configuration.setting("scatter", "hit_mm").and_then(|it| it.as_float()).unwrap_or_default();
    let mut tracks = Vec::new();
    for looseness in LOOSENESS {
        configuration.attach(ALIGNMENT, &alignment(&motions));
        let mut loose = configuration.clone();
        loose.set(&format!("scatter.hit_mm={}", (hit_mm * looseness).min(100.0)))?;
        tracks = find_tracks(events, &loose, MIN_TRACK_HITS.min(planes.by_z.len()));
        for _ in 0..STEPS_PER_ROUND {
            for (layer, fit) in fit_planes(&tracks, &motions).into_iter().enumerate() {
                if fit.pairs >= MIN_HITS_PER_PLANE {
                    motions[layer] = motions[layer].then(fit.motion());
                }
            }
        }
    }

    let fits = fit_planes(&tracks, &motions);
    let is_determined = |layer: &usize| fits[*layer].pairs >= MIN_HITS_PER_PLANE;
    let Some(first) = planes.by_z.iter().copied().find(is_determined) else {
        calibration
            .undetermined
            .push("the alignment, as too few tracks were found. Check [detector] and [scatter].".into());
        return Ok(());
    };
    // Around a beam, the z axis matters too much to be moved for one plane's sake.
    let back = if layout == Some(Layout::InBeam) {
        motions[first].inverse().then(before[first])
    } else {
        Motion::default()
    };
    for &layer in &planes.by_z {
        let fit = Some(&fits[layer]).filter(|_| is_determined(&layer));
        motions[layer] = fit.map_or(before[layer], |_| motions[layer].then(back));
        calibration
            .undetermined
            .extend(fit.is_none().then(|| format!("layer {layer}, which too few tracks cross.")));
        let [was, is] =
            [&before, &motions].map(|all| [all[layer].shift[0], all[layer].shift[1], all[layer].turn]);
        for (place, name) in ["dx_mm", "dy_mm", "turn_rad"].into_iter().enumerate() {
            let error =
                fit.map(|fit| if place < 2 { fit.rms() / fit.pairs.sqrt() } else { fit.turn_error() } as f32);
            let (before, after) = (was[place] as f32, is[place] as f32);
            calibration.constants.push(Constant {
                part: "layer",
                id: layer.to_string(),
                name,
                before,
                after,
                error,
            });
        }
    }
    configuration.attach(ALIGNMENT, &alignment(&motions));
    configuration.check()?;
    let (frames, tracks_after) = (events.frame_count(), find_tracks(events, &configuration, 0).len());
    calibration.findings.push(format!(
        "Tracks in {frames} events: {tracks_before} before the alignment, and {tracks_after} after."
    ));
    calibration
        .pictures
        .push([&before, &motions].map(|motions| picture(&tracks, motions, 10.0 * hit_mm as f32)));
    calibration.tables.push((ALIGNMENT, alignment_as_csv(&alignment(&motions))));
    Ok(())
}

/// The hits that no mask hides.
struct Planes {
    /// By layer and event.
    hits: Vec<Vec<Vec<Xy>>>,
    /// The layers that have any.
    by_z: Vec<usize>,
}

impl Planes {
    fn of(events: &Chunk, mask: &Mask) -> Self {
        let (mut hits, mut by_z) = (Vec::new(), Vec::new());
        for layer in 0..events.shape().groups() {
            let is_sound = |&point: &[f64; 3]| {
                point.iter().all(|mm| mm.abs() < 1e5)
                    && !mask.hides_point(layer as u16, point[0] as f32, point[1] as f32)
            };
            let points = Vec::from_iter(events.frames().map(|frame| {
                Vec::from_iter(frame.group(layer).as_chunks().0.iter().map(point_of).filter(is_sound))
            }));
            let all = points.iter().flatten();
            let z = all.clone().map(|point| point[2]).sum::<f64>() / all.count() as f64;
            by_z.extend(z.is_finite().then_some((z, layer)));
            hits.push(points.iter().map(|event| event.iter().map(|&[x, y, _]| [x, y]).collect()).collect());
        }
        by_z.sort_by(|one, other| one.0.total_cmp(&other.0));
        Self { hits, by_z: by_z.into_iter().map(|(_, layer)| layer).collect() }
    }

    /// Lays each plane on the nearest before it that has been laid, and that it shares particles with.
    fn correlate(&self, motions: &mut [Motion]) {
        let mut laid = Vec::<usize>::new();
        for (place, &layer) in self.by_z.iter().enumerate() {
            let onto = |other: usize| {
                correlate(
                    self.hits[layer].iter().zip(&self.hits[other]).map(|(own, other)| (&own[..], &other[..])),
                )
            };
            match laid.iter().rev().take(3).find_map(|&other| Some(onto(other)?.then(motions[other]))) {
                Some(motion) => motions[layer] = motion,
                None if !laid.is_empty()
                    || self.by_z[place + 1..].iter().take(3).all(|&next| onto(next).is_none()) =>
                {
                    continue;
                }
                None => {}
            }
            laid.push(layer);
        }
    }
}

fn point_of(words: &[u32; 3]) -> [f64; 3] {
    words.map(|word| f32::from_bits(word).into())
}

fn find_tracks(events: &Chunk, configuration: &Configuration, min_hits: usize) -> Vec<Track> {
    let mut selector = (configuration.description().selector)(configuration, Device::Cpu(SimdLevel::best()));
    let (mut output, mut tracks) = (SelectionOutput::new(configuration), Vec::new());
    output.select(&mut *selector, events, FrameId::default());
    let mut product = &output.product[..];
    for (frame, block) in events.frames().zip(std::iter::from_fn(|| Block::split_off(&mut product))) {
        for track in block.tracks().filter(|track| track.hits.len() >= min_hits) {
            let hits = track
                .hits
                .iter()
                .map(|id| (id.layer(), point_of(&frame.group(id.layer()).as_chunks().0[id.place()])));
            tracks.push(hits.collect());
        }
    }
    tracks
}

/// Calls `take` with each hit's layer, the hit as it is moved, and where its track's line crosses there.
fn for_each_residual(tracks: &[Track], motions: &[Motion], mut take: impl FnMut(usize, Xy, Xy)) {
    for track in tracks {
        let hits =
            Vec::from_iter(track.iter().map(|&(layer, [x, y, z])| (layer, motions[layer].apply([x, y]), z)));
        let mean = |value: &dyn Fn(Xy, f64) -> f64| {
            hits.iter().map(|&(_, at, z)| value(at, z)).sum::<f64>() / hits.len() as f64
        };
        let middle = mean(&|_, z| z);
        let spread = mean(&|_, z| (z - middle).powi(2));
        let lines =
            [0, 1].map(|axis| (mean(&|at, _| at[axis]), mean(&|at, z| at[axis] * (z - middle)) / spread));
        for &(layer, at, z) in &hits {
            take(layer, at, lines.map(|(centre, slope)| centre + slope * (z - middle)));
        }
    }
}

fn fit_planes(tracks: &[Track], motions: &[Motion]) -> Vec<RigidFit> {
    let mut fits = vec![RigidFit::default(); motions.len()];
    for_each_residual(tracks, motions, |layer, hit, crossing| fits[layer].add(hit, crossing));
    fits
}

fn picture(tracks: &[Track], motions: &[Motion], range_mm: f32) -> Histogram {
    let axis = Axis {
        label: "a hit's residual in x or y / mm".into(),
        bins: PICTURE_BINS,
        low: -range_mm,
        high: range_mm,
    };
    let mut counts = vec![0; PICTURE_BINS as usize + 2];
    for_each_residual(tracks, motions, |_, hit, crossing| {
        for residual in [hit[0] - crossing[0], hit[1] - crossing[1]] {
            let slot = (residual as f32 / range_mm + 1.0) * PICTURE_BINS as f32 / 2.0 + 1.0;
            counts[(slot as usize).min(PICTURE_BINS as usize + 1)] += 1;
        }
    });
    Histogram { name: "residuals".into(), axes: vec![axis], counts }
}
