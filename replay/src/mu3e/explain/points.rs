//! Explains a frame of points.

use std::fmt::{self, Display, Formatter};

use thresher_kernels::cut::Cut;
use thresher_kernels::reference::{self, Step};
use thresher_kernels::selection::{Configuration, Device, SelectionOutput};
use thresher_kernels::{Candidate, Settings, Tally};
use thresher_layout::{ChunkShape, ChunkWriter, FrameId, KeepReason, PointFrame};
use zerocopy::{FromBytes, IntoBytes};

use super::steps::{Steps, name};

pub struct Explanation<'a> {
    id: FrameId,
    frame: PointFrame<'a>,
    steps: Steps,
    kept: Option<(KeepReason, Option<Candidate>)>,
}

impl<'a> Explanation<'a> {
    /// Without `all`, pairs and the triplets outside their window are counted and not listed.
    pub fn new(id: FrameId, frame: PointFrame<'a>, configuration: &Configuration, all: bool) -> Self {
        let settings: &Settings = &configuration.settings();
        let mut steps = Steps::new(all);
        reference::judge(frame, settings, &mut Tally::default(), |step: Step, cut: Option<Cut>| {
            steps.note(step, cut, settings, String::new);
        });

        // Only a selector knows of the prescale.
        let mut alone = ChunkWriter::new(ChunkShape::POINTS);
        alone.push(frame);
        let mut selector = (configuration.description().selector)(configuration, Device::Reference);
        let mut output = SelectionOutput::new(configuration);
        output.select(&mut *selector, &alone.as_chunk(), id);
        let kept = output
            .kept()
            .next()
            .map(|kept| (kept.reason, Candidate::read_from_bytes(kept.candidate.as_bytes()).ok()));
        Self { id, frame, steps, kept }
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
        self.steps.fmt(f)?;
        match self.kept {
            None => writeln!(f, "\nDropped."),
            Some((_, Some(best))) => {
                let tracks = best.tracks.map(|track| name(&track.hits)).join("  ");
                writeln!(f, "\nKept as vertex. The best candidate is {tracks}, with score {:.2}.", best.score)
            }
            Some((reason, None)) => writeln!(f, "\nKept as {reason}."),
        }
    }
}
