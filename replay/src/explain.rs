//! Tells what the selection made of one frame.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use anyhow::Result;
use thresher_kernels::cut::Cut;
use thresher_kernels::formulas::score::VertexTerms;
use thresher_kernels::reference::{self, Fitted, Step, Track};
use thresher_kernels::settings::Method;
use thresher_kernels::{Backend, Engine, EngineOptions, Kept, Settings, Tally};
use thresher_layout::{Chunk, ChunkWriter, Frame, FrameId, Reason};
use zerocopy::IntoBytes;

const TITLES: [&str; 6] = [
    "Pairs of hits in layers 0 and 1",
    "Seeds",
    "Tracks",
    "Couples of a positron and an electron",
    "Triples",
    "Candidates",
];

#[derive(Default)]
struct Stage {
    lines: Vec<String>,
    outcomes: BTreeMap<Option<Cut>, usize>,
}

pub struct Explanation<'a> {
    id: FrameId,
    frame: Frame<'a>,
    stages: [Stage; TITLES.len()],
    kept: Option<Kept>,
}

impl<'a> Explanation<'a> {
    /// Without `all`, pairs and the triplets outside their window are counted and not listed.
    pub fn new(id: FrameId, frame: Frame<'a>, settings: &Settings, all: bool) -> Result<Self> {
        let mut stages: [Stage; TITLES.len()] = Default::default();
        reference::judge(frame, settings, &mut Tally::default(), |step: Step, cut| {
            let stage = &mut stages[match step {
                Step::Pair(_) => 0,
                Step::Seed(_) => 1,
                Step::Track(_) => 2,
                Step::Couple(_) => 3,
                Step::Triple(_) => 4,
                Step::Vertex(_) => 5,
            }];
            *stage.outcomes.entry(cut).or_default() += 1;
            if all
                || !(matches!(step, Step::Pair(_)) || matches!(cut, Some(Cut::WindowAzimuth | Cut::WindowZ)))
            {
                stage.lines.push(format!("{}: {}", describe(step, settings), outcome(cut)));
            }
        });

        // Only a selector knows of the prescale.
        let mut alone = ChunkWriter::default();
        alone.push(frame);
        let options = EngineOptions { backend: Backend::Reference, ..EngineOptions::default() };
        let mut selector = Engine::new(settings, options)?.selector(0);
        let kept =
            selector.select(&Chunk::parse(alone.packed().as_bytes())?, id, &mut Tally::default()).pop();
        Ok(Self { id, frame, stages, kept })
    }
}

fn outcome(cut: Option<Cut>) -> String {
    cut.map_or("passed".into(), |cut| format!("ended by {cut}"))
}

fn name(hits: &[u32]) -> String {
    hits.iter().map(u32::to_string).collect::<Vec<_>>().join("-")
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
        Step::Track(Track { hits, helix, .. }) => {
            let kind = if helix.is_electron(&settings.detector) { "e-" } else { "e+" };
            let (momentum, tan_dip, chi2) = (helix.momentum, helix.tan_dip, helix.chi2);
            format!("{:<12} {kind} {momentum:6.1} MeV  tan(dip) {tan_dip:+.2}  chi2 {chi2:.1}", name(hits))
        }
        Step::Couple(tracks) => names(tracks),
        Step::Triple(tracks) => names(tracks),
        Step::Vertex(Fitted { tracks, contender, vertex, score }) => {
            let mut text =
                format!("{}  at {:.1?} mm  chi2 {:.1}", names(*tracks), vertex.point.to_array(), vertex.chi2);
            if settings.selection.method == Method::Pointing {
                let VertexTerms { chi2, momentum, energy, target, shared_hit } =
                    VertexTerms::of(contender, vertex, &settings.detector);
                text += &format!(
                    "\n      score {score:.2}, from the terms vertex_chi2 {chi2:.2}, momentum_sum {momentum:.2}, \
                     energy_sum {energy:.2}, target_distance {target:.2}, shared_hit {shared_hit}"
                );
            }
            text
        }
    }
}

impl Display for Explanation<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(
            f,
            "Run {}, frame {}. Tracks are named by their hits, from layer 0 on.",
            self.id.run, self.id.frame
        )?;
        for (layer, hits) in self.frame.layers.iter().enumerate() {
            writeln!(f, "\nHits in layer {layer}, in mm")?;
            for (place, hit) in hits.iter().enumerate() {
                writeln!(f, "  {place:3} {:9.3} {:9.3} {:9.3}", hit.x, hit.y, hit.z)?;
            }
        }
        for (title, stage) in TITLES.iter().zip(&self.stages).filter(|(_, stage)| !stage.outcomes.is_empty())
        {
            writeln!(f, "\n{title}")?;
            stage.outcomes.iter().try_for_each(|(&cut, count)| writeln!(f, "  {count} {}", outcome(cut)))?;
            stage.lines.iter().try_for_each(|line| writeln!(f, "    {line}"))?;
        }
        match self.kept {
            None => writeln!(f, "\nDropped."),
            Some(Kept { reason: Reason::Vertex, candidate: Some(best), .. }) => {
                let tracks = best.tracks.map(|track| name(&track.hits)).join("  ");
                writeln!(f, "\nKept as vertex. The best candidate is {tracks}, with score {:.2}.", best.score)
            }
            Some(Kept { reason, .. }) => writeln!(f, "\nKept as {reason}."),
        }
    }
}
