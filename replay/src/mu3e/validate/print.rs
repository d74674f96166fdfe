//! A validation as a table of text.

use std::collections::BTreeMap;
use std::fmt::{Display, Formatter, Result};

use thresher_layout::Reason;

use super::report::{Report, Resolution, Share};

fn share(f: &mut Formatter, what: impl Display, share: Share) -> Result {
    let Share { count, of, percent, error } = share;
    match of {
        0 => writeln!(f, "  {:<50} {:>8}", what.to_string(), "none"),
        _ => writeln!(f, "  {:<50} {percent:8.3} +- {error:6.3} %   {count} of {of}", what.to_string()),
    }
}

fn reasons(f: &mut Formatter, shares: &BTreeMap<Reason, Share>) -> Result {
    let mut seen = shares.iter().filter(|(_, kept)| kept.count > 0);
    seen.try_for_each(|(reason, &kept)| share(f, format_args!("  as {reason}"), kept))
}

fn resolution(f: &mut Formatter, what: &str, unit: &str, resolution: Option<Resolution>) -> Result {
    let Some(Resolution { median, width, error }) = resolution else { return Ok(()) };
    writeln!(f, "  {what:<50} {width:8.3} +- {error:6.3} {unit:<3} median {median:+.3}")
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let Self { signal, beam, tracks, raw } = self;
        let (title, kept) =
            if raw.is_some() { ("Signal decays", "stored whole") } else { ("Signal frames", "kept") };
        writeln!(f, "{title}")?;
        share(f, kept, signal.kept)?;
        reasons(f, &signal.kept_by_reason)?;
        share(f, "kept with the true decay as best candidate", signal.true_candidate)?;
        if let Some(raw) = raw {
            share(f, "with hits in more than one frame", raw.across_frames)?;
            share(f, "with a hit of each track in each layer", raw.with_every_hit)?;
            for (layer, &kept) in raw.kept_without_a_hit.iter().enumerate().filter(|(_, it)| it.of > 0) {
                share(f, format_args!("stored, of those that lack one hit in layer {layer}"), kept)?;
            }
            raw.time_resolution_ns
                .into_iter()
                .try_for_each(|ns| writeln!(f, "  {:<50} {ns:8.1} ns", "time resolution of their hits"))?;
        }

        writeln!(f, "\nBeam frames")?;
        share(f, "kept", beam.kept)?;
        reasons(f, &beam.kept_by_reason)?;
        for (reason, &kept) in raw.iter().flat_map(|raw| &raw.beam_kept_otherwise) {
            share(f, format_args!("  as {reason}"), kept)?;
        }
        share(f, "bytes kept", beam.bytes_kept)?;
        reasons(f, &beam.bytes_kept_by_reason)?;

        writeln!(f, "\nTracks")?;
        share(f, "efficiency, signal particles", tracks.signal_efficiency)?;
        // The truth of raw hits lists only the signal.
        if raw.is_none() {
            share(f, "efficiency, all findable particles", tracks.efficiency)?;
            share(f, "ghosts", tracks.ghosts)?;
            share(f, "clones", tracks.clones)?;
            share(f, "  on another pass of a looper", tracks.looper_passes)?;
            share(f, "purity", tracks.purity)?;
        }

        writeln!(f, "\nResolution (half the central 68 %)")?;
        resolution(f, "momentum", "MeV", tracks.momentum_resolution_mev)?;
        for (name, axis) in ["vertex x", "vertex y", "vertex z"].into_iter().zip(signal.vertex_resolution_mm)
        {
            resolution(f, name, "mm", axis)?;
        }

        writeln!(f, "\n{title} lost, by the cut that ended the decay")?;
        signal.lost_at.iter().try_for_each(|(cut, lost)| share(f, cut, *lost))?;

        for binned in signal.efficiency.iter().filter(|binned| !binned.bins.is_empty()) {
            writeln!(f, "\n{title} {kept}, by {}", binned.labels.join(" and "))?;
            for bin in &binned.bins {
                let ranges: Vec<_> =
                    bin.low.iter().zip(&bin.high).map(|(low, high)| format!("{low} to {high}")).collect();
                share(f, ranges.join(", "), bin.kept)?;
            }
        }
        Ok(())
    }
}
