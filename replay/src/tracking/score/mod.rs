//! Holds tracks against the truth, by LHCb's rules.

mod print;

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::Serialize;
use thresher_kernels::selection::{SelectionOutput, Selector};
use thresher_kernels::tracking::{Block, Branch, HitId, Origin};
use thresher_layout::{Chunk, FrameId, KeepReason};

use super::Detector;
use super::truth::Particle;

/// A track matches a particle that made more than this share of its hits.
const PURITY: f64 = 0.7;
const ELECTRON_PDG: u32 = 11;
const FAST_MEV: f32 = 5000.0;

#[derive(Clone, Copy, Debug, Default)]
pub struct Share {
    pub count: u64,
    pub of: u64,
}

impl Share {
    fn add(&mut self, counts: bool) {
        self.count += u64::from(counts);
        self.of += 1;
    }

    /// NaN if there is nothing.
    pub fn percent(self) -> f64 {
        100.0 * self.count as f64 / self.of as f64
    }
}

#[derive(Debug, Serialize)]
pub struct Bin {
    pub from: f32,
    /// The last has no end.
    pub to: Option<f32>,
    pub efficiency: Share,
}

#[derive(Debug, Default, Serialize)]
pub struct Score {
    pub selection: &'static str,
    pub events: u64,
    /// Events that have no tracks for this reason. Their particles count as lost.
    pub given_up: BTreeMap<KeepReason, u64>,
    pub hits: u64,
    /// Of the reconstructible particles; in the VELO, without electrons.
    pub all: Share,
    pub long: Share,
    pub long_over_5_gev: Share,
    /// Of all tracks.
    pub ghosts: Share,
    /// Further tracks, over the particles that were found.
    pub clones: Share,
    /// The hits of matched tracks that are their particles' own.
    pub purity: Share,
    /// The hits of found particles that are on their best tracks.
    pub hits_found: Share,
    /// Of found particles in showers: those whose origin is right; and where the parent was found too, the parent.
    pub origins: Share,
    pub parents: Share,
    pub by_momentum_mev: Vec<Bin>,
    pub by_eta: Vec<Bin>,
    #[serde(skip)]
    of_showers: bool,
}

impl Score {
    pub fn new(detector: Detector) -> Self {
        let of_showers = detector == Detector::Calorimeter;
        let (momenta, etas): (&[f32], &[f32]) = if of_showers {
            (&[20.0, 40.0, 60.0, 80.0], &[0.0, 2.0, 3.0, 4.0])
        } else {
            (&[0.0, 500.0, 1e3, 2e3, 5e3, 1e4, 2e4], &[-10.0, -2.0, 0.0, 2.0, 3.0, 4.0, 5.0])
        };
        let bins = |edges: &[f32]| {
            let bin = |place: usize| Bin {
                from: edges[place],
                to: edges.get(place + 1).copied(),
                efficiency: Share::default(),
            };
            (0..edges.len()).map(bin).collect()
        };
        let selection = detector.description().name;
        Self { selection, of_showers, by_momentum_mev: bins(momenta), by_eta: bins(etas), ..Self::default() }
    }

    /// `truth` has the particles of each frame.
    pub fn add_chunk(
        &mut self,
        (selector, output): (&mut dyn Selector, &mut SelectionOutput),
        chunk: &Chunk,
        first: FrameId,
        truth: &[Vec<Particle>],
    ) -> Result<()> {
        output.select(selector, chunk, first);
        for kept in output.kept().filter(|kept| kept.reason != KeepReason::PRESCALE) {
            *self.given_up.entry(kept.reason).or_default() += 1;
        }
        self.hits += (chunk.words().len() / chunk.shape().item_words()) as u64;
        let mut product = &output.product[..];
        for particles in truth {
            self.add_event(
                Block::split_off(&mut product).context("an event has no block of tracks")?,
                particles,
            );
        }
        Ok(())
    }

    fn is_wanted(&self, particle: &Particle) -> bool {
        particle.is_reconstructible && (self.of_showers || particle.pdg.unsigned_abs() != ELECTRON_PDG)
    }

    fn add_event(&mut self, block: Block, particles: &[Particle]) {
        let owners =
            particles.iter().enumerate().flat_map(|(place, it)| it.hits.iter().map(move |&hit| (hit, place)));
        let mut owners = Vec::from_iter(owners);
        owners.sort_unstable();
        owners.dedup();
        // For each particle: the hits that its best track has of it, and that track; and how many tracks count for it.
        let (mut best, mut tracks) = (vec![None; particles.len()], vec![0_u64; particles.len()]);
        for (number, track) in block.tracks().enumerate() {
            let matches = matches_of(track.hits, &owners);
            self.ghosts.add(matches.is_empty());
            if let Some(&(own, _)) = matches.first() {
                self.purity.count += own as u64;
                self.purity.of += track.hits.len() as u64;
            }
            matches
                .iter()
                .for_each(|&(own, particle)| best[particle] = best[particle].max(Some((own, number))));
            if let Some(&(_, particle)) =
                matches.iter().find(|(_, particle)| self.is_wanted(&particles[*particle]))
            {
                tracks[particle] += 1;
            }
        }
        self.events += 1;
        for ((particle, found), tracks) in particles.iter().zip(&best).zip(tracks) {
            if !self.is_wanted(particle) {
                continue;
            }
            self.add_particle(particle, found.is_some());
            self.clones.count += tracks.saturating_sub(1);
            self.clones.of += tracks.min(1);
            let Some((own, track)) = *found else { continue };
            self.hits_found.count += own as u64;
            self.hits_found.of += particle.hits.len() as u64;
            if let Some(branch) = block.branches.get(track) {
                let parent = particles
                    .iter()
                    .position(|it| it.number == particle.parent)
                    .and_then(|place| best[place]);
                self.add_branch(branch, particle, parent.map(|(_, track)| track));
            }
        }
    }

    fn add_particle(&mut self, particle: &Particle, is_found: bool) {
        self.all.add(is_found);
        if particle.is_long {
            self.long.add(is_found);
            if particle.momentum_mev > FAST_MEV {
                self.long_over_5_gev.add(is_found);
            }
        }
        for (bins, value) in
            [(&mut self.by_momentum_mev, particle.momentum_mev), (&mut self.by_eta, particle.eta)]
        {
            bins.iter_mut()
                .rfind(|bin| bin.from <= value)
                .into_iter()
                .for_each(|bin| bin.efficiency.add(is_found));
        }
    }

    fn add_branch(&mut self, branch: &Branch, particle: &Particle, parent_track: Option<usize>) {
        let origin = match (particle.photon, particle.parent) {
            (0, 0) => Origin::Entering,
            (0, _) => Origin::Track,
            _ => Origin::Photon,
        };
        self.origins.add(branch.origin() == Some(origin));
        if parent_track.is_some() {
            self.parents.add(branch.parent() == parent_track);
        }
    }
}

/// The particles that a track matches, each after the number of its hits on the track, the most first.
fn matches_of(hits: &[HitId], owners: &[(HitId, usize)]) -> Vec<(usize, usize)> {
    let mut counts = BTreeMap::<usize, usize>::new();
    for hit in hits {
        let from = &owners[owners.partition_point(|(other, _)| other < hit)..];
        from.iter()
            .take_while(|(other, _)| other == hit)
            .for_each(|&(_, particle)| *counts.entry(particle).or_default() += 1);
    }
    let pure = counts.into_iter().filter(|&(_, count)| count as f64 > PURITY * hits.len() as f64);
    let mut matches = Vec::from_iter(pure.map(|(particle, count)| (count, particle)));
    matches.sort_by_key(|&(count, _)| std::cmp::Reverse(count));
    matches
}
