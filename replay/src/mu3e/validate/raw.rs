//! Holds the search on raw hits against truth that lists only the signal's hits.

use thresher_kernels::mu3e::candidate::{Candidate, NO_HIT};
use thresher_kernels::mu3e::pixels::{Annotation, FRAME_NS, Plan, SHAPE};
use thresher_kernels::mu3e::reference::{PlacedChunk, Step, Track};
use thresher_layout::{Chunk, ChunkWriter};

use super::decays::Decay;
use super::fate::{Fate, Follower, Parts};
use super::matcher::Matcher;
use super::report::{Resolution, Share, Tracks, Tries};
use super::sample::TrueChunk;
use super::truth::majority;

pub struct RawMatcher {
    given: Plan,
    /// For the chunk at hand.
    plan: Plan,
    signal_tracks: Tries,
    momentum_residuals: Vec<f32>,
    /// The sum of the squares of the hits' times about their tracks' means, and its degrees of freedom.
    time_scatter: [f64; 2],
}

/// A decay among the hits of some frames.
struct PlacedDecay<'a> {
    decay: &'a Decay,
    hits: PlacedChunk<'a>,
    first_frame: u64,
    plan: &'a Plan,
}

impl Parts for PlacedDecay<'_> {
    fn part_of(&self, hits: &[u32]) -> Option<usize> {
        let track_of = |(layer, &hit): (usize, &u32)| {
            let (raw, later) = self.plan.corrections.as_stamped(self.hits.raw[layer][hit as usize]);
            let frame = self.hits.frame_of(layer, hit).wrapping_add_signed(later) as u64;
            self.decay.track_of(self.first_frame.wrapping_add(frame), raw.pixel_id)
        };
        majority(hits.iter().enumerate().filter(|(_, hit)| **hit != NO_HIT).map(track_of))
            .map(|(track, _)| track)
    }
}

impl RawMatcher {
    pub fn new(plan: Plan) -> Self {
        Self {
            given: plan.clone(),
            plan,
            signal_tracks: Tries::default(),
            momentum_residuals: Vec::new(),
            time_scatter: [0.0; 2],
        }
    }

    fn add_times(&mut self, decay: &Decay) {
        for track in 0..3 {
            let hits = decay.hits.iter().flatten().filter(|it| it.track == track);
            let times = hits.map(|it| {
                (it.frame as f64 - decay.frame as f64) * f64::from(FRAME_NS) + f64::from(it.hit.time_ns())
                    - f64::from(self.plan.corrections.delay_ns(it.hit))
            });
            let count = times.clone().count() as f64;
            let mean = times.clone().sum::<f64>() / count;
            self.time_scatter[0] += times.map(|time| (time - mean).powi(2)).sum::<f64>();
            self.time_scatter[1] += (count - 1.0).max(0.0);
        }
    }

    /// Counts the decay's tracks that are found. Its fate needs the frames around it too, so is only for a lost one.
    fn follow_decay(&mut self, decay: &Decay, chunk: &Chunk, first_frame: u64, is_kept: bool) -> Fate {
        let around = (self.plan.corrections.reach() + if is_kept { 0 } else { self.plan.horizon() }) as u64;
        let start = decay.frames.start().saturating_sub(first_frame + around) as usize;
        let end =
            ((decay.frames.end() + 1 + around).saturating_sub(first_frame) as usize).min(chunk.frame_count());
        let mut room = ChunkWriter::new(SHAPE);
        let hits = PlacedChunk::new(&self.plan.corrections.apply(chunk, start..end, &mut room), &self.plan);
        let (placed, detector) = (
            PlacedDecay { decay, hits, first_frame: first_frame + start as u64, plan: &self.plan },
            &self.plan.space.detector,
        );
        let (mut follower, mut best) = (Follower::new(&placed, detector), [None::<Track>; 3]);
        placed.hits.observe(|_, step, ending| {
            if !is_kept {
                follower.observe(step, ending);
            }
            if let (Step::Track(track), None) = (step, ending)
                && let Some(part) = placed.part_of(&track.hits)
                && track.helix.is_electron(detector) == (part == 2)
                && best[part].is_none_or(|best| track.helix.chi2 < best.helix.chi2)
            {
                best[part] = Some(*track);
            }
        });
        best.iter().for_each(|track| self.signal_tracks.add(track.is_some()));
        for (track, particle) in best.iter().zip(decay.particles.iter().flatten()) {
            self.momentum_residuals.extend(track.map(|track| track.helix.momentum - particle.momentum_mev()));
        }
        match decay.missing_hits().as_deref() {
            Some(&[(track, _)]) => follower.fate_without_a_hit_of(track),
            Some([_, _, ..]) => Fate::LacksHits,
            _ => follower.fate(),
        }
    }
}

impl Matcher for RawMatcher {
    fn follow(&mut self, it: &TrueChunk, is_kept: &dyn Fn(&Decay) -> bool) -> Vec<Fate> {
        let (chunk, first_frame) = (it.chunk, it.first.frame);
        self.plan = self.given.for_chunk(chunk);
        let fate_of = |decay: &Decay| {
            self.add_times(decay);
            match decay.hits.is_some().then(|| self.follow_decay(decay, chunk, first_frame, is_kept(decay))) {
                _ if *decay.frames.start() < first_frame => Fate::CrossesChunks,
                Some(Fate::Passed) => Fate::OutsideMargin,
                fate => fate.unwrap_or(Fate::Unknown),
            }
        };
        it.decays.iter().map(fate_of).collect()
    }

    fn true_candidate(&self, _: &TrueChunk, decay: &Decay, frame: u64, words: &[u32]) -> Option<Candidate> {
        let candidate = Annotation::of(words).candidate?;
        let part = |track: usize| {
            let hits = candidate.frames[track]
                .into_iter()
                .zip(candidate.pixel_ids[track])
                .filter(|&(_, id)| id != NO_HIT);
            majority(hits.map(|(offset, id)| decay.track_of(frame.wrapping_add_signed(offset.into()), id)))
                .map(|(part, _)| part)
        };
        matches!([0, 1, 2].map(part), [Some(0), Some(1), Some(2)] | [Some(1), Some(0), Some(2)])
            .then_some(candidate.vertex)
    }

    fn tracks(&self) -> Tracks {
        let none = Share::of(0, 0);
        Tracks {
            signal_efficiency: self.signal_tracks.share(),
            efficiency: none,
            ghosts: none,
            clones: none,
            looper_passes: none,
            purity: none,
            momentum_resolution_mev: Resolution::of(self.momentum_residuals.clone()),
        }
    }

    fn time_resolution_ns(&self) -> Option<f32> {
        let ([squares, freedom], step) = (self.time_scatter, f64::from(self.plan.settings.time.step_ns));
        (freedom > 0.0).then(|| (squares / freedom - step * step / 12.0).max(0.0).sqrt() as f32)
    }
}
