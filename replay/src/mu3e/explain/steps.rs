//! The combinations that the selection looked at, stage by stage, with the cut that ended each.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use thresher_kernels::mu3e::candidate::NO_HIT;
use thresher_kernels::mu3e::cut::Cut;
use thresher_kernels::mu3e::formulas::score::VertexTerms;
use thresher_kernels::mu3e::reference::{FittedTriple, Step, Track};
use thresher_kernels::mu3e::settings::{Method, Settings};

const TITLES: [&str; 8] = [
    "Pairs of hits in layers 0 and 1",
    "Seeds",
    "Tracks",
    "Pairs of a positron and an electron",
    "Pairs that may predict a third track, which lacks a hit",
    "Three hits on their roads, with x for the missing one",
    "Triples",
    "Candidates",
];

#[derive(Default)]
struct StageLog {
    lines: Vec<String>,
    outcomes: BTreeMap<Option<Cut>, usize>,
}

pub struct Steps {
    stages: [StageLog; TITLES.len()],
    /// Without it, pairs of hits and whatever is outside a window or out of time are counted and not listed.
    lists_all: bool,
}

impl Steps {
    pub fn new(lists_all: bool) -> Self {
        Self { stages: Default::default(), lists_all }
    }

    /// `more` follows the step's description.
    pub fn note(
        &mut self,
        step: Step,
        ending: Option<Cut>,
        settings: &Settings,
        more: impl FnOnce() -> String,
    ) {
        let stage = &mut self.stages[match step {
            Step::Pair(_) => 0,
            Step::Seed(_) => 1,
            Step::Track(_) => 2,
            Step::TrackPair(_) => 3,
            Step::Road(_) => 4,
            Step::ShortTrack(_) => 5,
            Step::Triple(_) => 6,
            Step::Vertex(_) => 7,
        }];
        *stage.outcomes.entry(ending).or_default() += 1;
        let is_quick =
            matches!(ending, Some(Cut::HitTime | Cut::TrackTime | Cut::WindowAzimuth | Cut::WindowZ))
                || matches!((step, ending), (Step::Road(_), Some(Cut::ZOverlap)));
        if self.lists_all || !(is_quick || matches!(step, Step::Pair(_))) {
            stage.lines.push(format!("{}{}: {}", describe(step, settings), more(), outcome(ending)));
        }
    }
}

impl Display for Steps {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for (title, stage) in TITLES.iter().zip(&self.stages).filter(|(_, stage)| !stage.outcomes.is_empty())
        {
            writeln!(f, "\n{title}")?;
            stage.outcomes.iter().try_for_each(|(&cut, count)| writeln!(f, "  {count} {}", outcome(cut)))?;
            stage.lines.iter().try_for_each(|line| writeln!(f, "    {line}"))?;
        }
        Ok(())
    }
}

fn outcome(cut: Option<Cut>) -> String {
    cut.map_or("passed".into(), |cut| format!("ended by {cut}"))
}

pub fn name(hits: &[u32]) -> String {
    hits.iter()
        .map(|&hit| if hit == NO_HIT { "x".into() } else { hit.to_string() })
        .collect::<Vec<_>>()
        .join("-")
}

fn names<'t>(tracks: impl IntoIterator<Item = &'t Track>) -> String {
    let (names, penalties): (Vec<_>, Vec<_>) =
        tracks.into_iter().map(|track| (name(&track.hits), track.helix.penalty)).unzip();
    format!("{}  penalties {penalties:.2?}", names.join("  "))
}

fn describe(step: Step, settings: &Settings) -> String {
    match step {
        Step::Pair(hits) => name(&hits),
        Step::Seed(hits) => name(&hits),
        Step::Track(Track { hits, helix, .. }) | Step::ShortTrack(Track { hits, helix, .. }) => {
            let kind = if helix.is_electron(&settings.detector) { "e-" } else { "e+" };
            let (momentum, tan_dip, chi2) = (helix.momentum, helix.tan_dip, helix.chi2);
            format!("{:<12} {kind} {momentum:6.1} MeV  tan(dip) {tan_dip:+.2}  chi2 {chi2:.1}", name(hits))
        }
        Step::TrackPair(tracks) | Step::Road(tracks) => names(tracks),
        Step::Triple(tracks) => names(tracks),
        Step::Vertex(FittedTriple { tracks, input, vertex, score }) => {
            let mut text =
                format!("{}  at {:.1?} mm  chi2 {:.1}", names(*tracks), vertex.point.to_array(), vertex.chi2);
            if settings.selection.method == Method::Pointing {
                let VertexTerms { chi2, momentum, energy, target, shared_hit } =
                    VertexTerms::of(input, vertex, &settings.detector);
                text += &format!(
                    "\n      score {score:.2}, from the terms vertex_chi2 {chi2:.2}, momentum_sum {momentum:.2}, \
                     energy_sum {energy:.2}, target_distance {target:.2}, shared_hit {shared_hit}"
                );
            }
            text
        }
    }
}
