//! Matches tracks to particles. A track belongs to the particle that made at least 70 % of its hits.

use std::collections::BTreeSet;

use thresher_kernels::mu3e::reference::Track;
use thresher_kernels::mu3e::settings::DetectorSettings;
use thresher_layout::LAYERS;

use super::report::{Resolution, Share, Tracks};
use super::truth::{Truth, majority};

#[derive(Default)]
pub struct TrackCounts {
    findable: u64,
    signal_findable: u64,
    signal_found: u64,
    tracks: u64,
    matched: u64,
    own_hits: u64,
    /// Those with a track, summed over frames.
    particles: u64,
    passes: u64,
    /// One for each particle found.
    momentum_residuals: Vec<f32>,
}

impl TrackCounts {
    pub fn add(&mut self, tracks: &[Track], truth: &Truth, detector: &DetectorSettings) {
        let mut passes = BTreeSet::new();
        for track in tracks {
            let hits = truth.passes_of(&track.hits);
            let Some((particle, own_hits)) = majority(hits.clone().map(|pass| Some(pass?.particle))) else {
                continue;
            };
            self.matched += 1;
            self.own_hits += own_hits as u64;
            passes.extend(hits.flatten().find(|pass| pass.particle == particle));
        }
        self.tracks += tracks.len() as u64;
        self.passes += passes.len() as u64;
        self.particles += passes.iter().map(|pass| pass.particle).collect::<BTreeSet<_>>().len() as u64;

        // Only its first way out, with the right charge, tells where a particle came from.
        for (place, particle) in truth.particles.iter().enumerate().filter(|(_, particle)| particle.findable)
        {
            let is_its_own = |track: &&Track| {
                truth.first_pass_of(&track.hits) == Some(place)
                    && track.helix.is_electron(detector) != particle.is_positron
            };
            let best = tracks.iter().filter(is_its_own).min_by(|a, b| a.helix.chi2.total_cmp(&b.helix.chi2));
            self.findable += 1;
            self.signal_findable += u64::from(particle.signal);
            self.signal_found += u64::from(particle.signal && best.is_some());
            self.momentum_residuals.extend(best.map(|track| track.helix.momentum - particle.momentum_mev()));
        }
    }

    pub fn report(&self) -> Tracks {
        Tracks {
            signal_efficiency: Share::of(self.signal_found, self.signal_findable),
            efficiency: Share::of(self.momentum_residuals.len() as u64, self.findable),
            ghosts: Share::of(self.tracks - self.matched, self.tracks),
            clones: Share::of(self.matched - self.particles, self.matched),
            looper_passes: Share::of(self.passes - self.particles, self.matched),
            purity: Share::of(self.own_hits, LAYERS as u64 * self.matched),
            momentum_resolution_mev: Resolution::of(self.momentum_residuals.clone()),
        }
    }
}
