//! Measures from a chunk's first tracks how far off the detector is, so that its search can allow for that.
//!
//! A cut hides what lies beyond it, so an error that is too large for the cuts seems smaller than it is. The tracks
//! are therefore sought again with what they have shown, until they show no more. On a detector that is as good as
//! the settings say, one look at a sixtieth of a chunk is all.

use thresher_layout::Chunk;

use crate::compute::lane::Lane;
use crate::mu3e::formulas::helix::Helix;
use crate::mu3e::raw::{MAX_REACH, MichelTrack, Plan, Tolerances, hit_counts};
use crate::mu3e::settings::{DetectorSettings, Method};

/// A look takes the chunk's first frames, up to so many hits. A hundred hits give four or five tracks.
const QUICK_HITS: usize = 4000;
const CAREFUL_HITS: usize = 16_000;
const MAX_LOOKS: usize = 6;
const MIN_TRACKS: usize = 20;
const MAX_HITS_A_TRACK: usize = 45;

/// A quick look that is off by so many standard deviations leads to a careful one, which must be off by the second.
const SUSPECT_SIGMAS: f32 = 2.0;
const CLEAR_SIGMAS: f32 = 3.5;

/// For hits that give no tracks with the settings' cuts.
const WIDE: Tolerances = Tolerances::new(24.0, 0.3, 3.0);
/// Wider cuts would find more chance tracks than real ones.
const WIDEST: Tolerances = Tolerances::new(40.0, 0.6, 8.0);

// These are of Geant4 tracks in a detector that is as the settings say.
const MEDIAN_CHI2: f32 = 2.6;
/// This much misalignment adds as much to that as scattering does.
const SCATTERING_MM: f32 = 0.095;
/// This share of the tracks misses the target by more than 0.25 mm and 2.8 times the misalignment.
const EDGE_SHARE: f32 = 0.035;
const EDGE_BLUR: [f32; 2] = [0.25, 2.8];
/// Only a few tracks graze the target just where it has moved out most.
const OFFSET_PER_MISS: f32 = 1.4;
const MAX_CLEAN_CHI2: f32 = 8.0;

/// `find` gives the Michel tracks of some frames, in any order.
pub(super) fn survey(
    chunk: &Chunk,
    plan: &Plan,
    mut find: impl FnMut(&Chunk, &Plan) -> Vec<MichelTrack>,
) -> Tolerances {
    if plan.space.selection.method == Method::None || chunk.frame_count() == 0 {
        return Tolerances::default();
    }
    let mut look = |hits: usize, tolerances: Tolerances, sign: f32| {
        let head = chunk.stretch(0..frames_with(hits, chunk).unwrap_or(chunk.frame_count()));
        let wide = for_survey(plan, tolerances, sign);
        Errors::of(&find(&head, &wide), hits, &wide)
    };
    let (mut tried, mut sign) = (Tolerances::default(), 1.0);
    let mut first = look(QUICK_HITS, tried, sign);
    let tracks = |errors: Option<Errors>| errors.map_or(0, |it| it.tracks);
    if tracks(first) < QUICK_HITS / 100 && is_long_enough(chunk) {
        // With the field's sign set wrongly, most of what it takes for positrons are chance tracks.
        let mirrored = look(QUICK_HITS, tried, -1.0);
        if tracks(mirrored) > 2 * tracks(first) {
            (first, sign) = (mirrored, -1.0);
        } else if first.is_none() {
            tried = bounded(WIDE, plan);
            first = look(CAREFUL_HITS, tried, sign);
        }
    }
    let Some(mut errors) = first else { return Tolerances::default() };
    for _ in 1..MAX_LOOKS {
        let suspected = errors.beyond(plan, SUSPECT_SIGMAS);
        if suspected == Tolerances::default() {
            return suspected;
        }
        let is_settled = suspected.is_near(tried);
        errors = look(if is_settled { CAREFUL_HITS } else { QUICK_HITS }, suspected, sign).unwrap_or(errors);
        tried = suspected;
        if is_settled {
            break;
        }
    }
    errors.beyond(plan, CLEAR_SIGMAS)
}

pub(super) fn is_long_enough(chunk: &Chunk) -> bool {
    frames_with(QUICK_HITS, chunk).is_some()
}

fn frames_with(mut hits: usize, chunk: &Chunk) -> Option<usize> {
    (1..=chunk.frame_count()).find(|end| {
        hits = hits.saturating_sub(hit_counts(chunk, end - 1).iter().sum());
        hits == 0
    })
}

/// Its Michel tracks are not cut on their fit, and owe nothing to `[michel]`.
fn for_survey(plan: &Plan, tolerances: Tolerances, field_sign: f32) -> Plan {
    let mut plan = plan.widened(tolerances);
    let michel = &mut plan.params.lines.michel;
    plan.space.detector.field_tesla *= field_sign;
    michel.turn *= field_sign;
    (michel.momentum, michel.tan_dip, michel.max_chi2) = ([20.0, 70.0], [0.3, f32::MAX], f32::MAX);
    plan
}

/// No wider than the backends have room for.
pub(super) fn bounded(tolerances: Tolerances, plan: &Plan) -> Tolerances {
    let mut tolerances = tolerances.at_most(WIDEST);
    while tolerances.resolution_ns > 0 && plan.widened(tolerances).params.reach > MAX_REACH {
        tolerances.resolution_ns -= 1;
    }
    tolerances
}

/// What some tracks show. No result depends on their order.
#[derive(Clone, Copy)]
struct Errors {
    tracks: usize,
    /// Even with the widest cuts, under half as many fit well as a beam gives.
    are_few: bool,
    /// Of a hit's time, with the rounding to a step.
    time_variance: f32,
    /// Of a hit's place, with what scattering amounts to.
    place_variance: f32,
    /// How far outside the target the outermost tracks pass.
    edge_mm: f32,
}

impl Errors {
    /// They were found with this plan, among at most so many hits.
    fn of(tracks: &[MichelTrack], hits: usize, plan: &Plan) -> Option<Self> {
        const STEPS: f32 = 64.0;
        if tracks.len() < MIN_TRACKS {
            return None;
        }
        let (detector, time_error) = (&plan.space.detector, plan.timing().error);
        let median = quantile(tracks.iter().map(|(helix, _)| helix.chi2), 0.5);
        // Wide cuts let chance tracks in, and those fit badly.
        let clean = tracks.iter().filter(|(helix, _)| helix.chi2 <= median.max(MAX_CLEAN_CHI2));
        let time_chi2: u64 = clean.clone().map(|(_, chi2)| (chi2 * STEPS).round() as u64).sum();
        let time_chi2 = time_chi2 as f32 / (STEPS * clean.clone().count() as f32);
        let fitting = tracks.iter().filter(|(helix, _)| helix.chi2 < MAX_CLEAN_CHI2).count();
        Some(Self {
            tracks: tracks.len(),
            are_few: plan.tolerances.misalignment == WIDEST.misalignment && MAX_HITS_A_TRACK * fitting < hits,
            time_variance: time_chi2 / 3.0 * time_error.squared(),
            place_variance: median / MEDIAN_CHI2
                * (SCATTERING_MM.squared() + detector.misalignment_mm.squared()),
            edge_mm: quantile(clean.map(|(helix, _)| target_miss(helix, detector)), 1.0 - EDGE_SHARE),
        })
    }

    /// Those that exceed what the plan allows for, by so many standard deviations.
    fn beyond(&self, plan: &Plan, sigmas: f32) -> Tolerances {
        let margin = sigmas / (self.tracks as f32).sqrt();
        // Takes the relative error of what one track shows.
        let excess = |variance: f32, allowed: f32, floor: f32, error: f32| {
            if variance > allowed * (1.0 + error * margin) { (variance - floor).max(0.0).sqrt() } else { 0.0 }
        };
        let (rounding, scattering) = (plan.settings.time.step_ns.squared() / 12.0, SCATTERING_MM.squared());
        let resolution = excess(self.time_variance, plan.timing().error.squared(), rounding, 0.9);
        let set = plan.space.detector.misalignment_mm;
        let misalignment = excess(self.place_variance, scattering + set.squared(), scattering, 1.15);
        let blur = EDGE_BLUR[0] + EDGE_BLUR[1] * (self.place_variance - scattering).max(0.0).sqrt();
        let miss = self.edge_mm - blur;
        let offset = if miss > blur * (0.5 + 4.0 * margin) { OFFSET_PER_MISS * miss } else { 0.0 };
        let shown = Tolerances::new(resolution, misalignment, offset);
        // Tracks that fit so badly, and are few or out of time, are chance. No width would find the real ones.
        let is_doubtful = self.are_few || shown.resolution_ns > WIDEST.resolution_ns;
        if shown.misalignment > WIDEST.misalignment && is_doubtful {
            return Tolerances::default();
        }
        bounded(shown, plan)
    }
}

/// How far a track passes outside the target, radially. It is negative for one that crosses it.
fn target_miss(helix: &Helix<f32>, detector: &DetectorSettings) -> f32 {
    let (centre, radius) = ((helix.centre.x.squared() + helix.centre.y.squared()).sqrt(), helix.radius.abs());
    let steepness2 = (helix.tan_dip * detector.target_slope()).squared() * radius / centre;
    (centre - radius).abs() * (1.0 - steepness2).max(0.0).sqrt()
        + detector.target_slope() * helix.perigee_z.abs()
        - detector.target_radius_mm
}

fn quantile(values: impl Iterator<Item = f32>, share: f32) -> f32 {
    let mut values = Vec::from_iter(values);
    let place = (share * (values.len() - 1) as f32) as usize;
    *values.select_nth_unstable_by(place, f32::total_cmp).1
}
