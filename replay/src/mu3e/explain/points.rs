//! Follows the search through a frame of points.

use std::fmt::Write;

use anyhow::Result;
use thresher_kernels::mu3e::candidate::Candidate;
use thresher_kernels::mu3e::cut::Cut;
use thresher_kernels::mu3e::reference::{self, Step};
use thresher_kernels::mu3e::settings::Settings;
use thresher_kernels::mu3e::tally::Tally;
use thresher_layout::PointFrame;
use zerocopy::{FromBytes, IntoBytes};

use super::steps::{Steps, name};

/// Lists its hits, notes the steps, and describes the candidate in `words` if there is one.
pub fn trace(
    settings: &Settings,
    frame: PointFrame,
    words: &[u32],
    text: &mut String,
    steps: &mut Steps,
) -> Result<Option<String>> {
    for (layer, hits) in frame.layers.iter().enumerate() {
        writeln!(text, "\nHits in layer {layer}, in mm")?;
        for (place, hit) in hits.iter().enumerate() {
            writeln!(text, "  {place:3} {:9.3} {:9.3} {:9.3}", hit.x, hit.y, hit.z)?;
        }
    }
    reference::judge(frame, settings, &mut Tally::default(), |step: Step, cut: Option<Cut>| {
        steps.note(step, cut, settings, String::new);
    });
    let best = Candidate::read_from_bytes(words.as_bytes()).ok();
    Ok(best.map(|best| {
        format!("{}, with score {:.2}", best.tracks.map(|track| name(&track.hits)).join("  "), best.score)
    }))
}
