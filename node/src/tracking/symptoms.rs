//! Notices results that cannot be right, and names their cause.

use std::sync::Mutex;

use thresher_kernels::selection::Configuration;
use thresher_kernels::tracking::{
    HITS, MASK, MASKED_HITS, MISPLACED_LAYER_EVENTS, Mask, STRAY_HIT_EVENTS, TRACKS,
};
use thresher_layout::Frame;
use thresher_replay::tracking::HotHits;

use crate::inspection::recent::Recent;
use crate::problem::{Kind, Severity, Symptom, counted};

const STRAY_HITS: Kind = Kind {
    name: "stray_hits",
    severity: Severity::Warning,
    advice: "Give the hits in millimetres (mm), not centimetres (cm), or set detector.radii_mm to your detector's.",
};
const MISPLACED_LAYERS: Kind = Kind {
    name: "misplaced_layers",
    severity: Severity::Warning,
    advice: "If each layer is a plane of its own, set detector.layers_per_station to 1: they may then lie in any order.",
};
const NO_TRACKS: Kind = Kind {
    name: "no_tracks",
    severity: Severity::Critical,
    advice: "Planes that are out of alignment give none: run `thresher calibrate`. Or [scatter] is too narrow for this \
             detector, or [detector] is another's.",
};
const HOT_HITS: Kind = Kind {
    name: "hot_hits",
    severity: Severity::Warning,
    advice: "They make false tracks. `thresher calibrate` writes a mask for these hot pixels or strips.",
};
pub(super) const CAUSES_OF_DAMAGE: [&Kind; 2] = [&STRAY_HITS, &MISPLACED_LAYERS];
pub(super) const OTHERS: [&Kind; 2] = [&NO_TRACKS, &HOT_HITS];

/// A detector that works has more hits for a track only if nearly all are noise.
const MAX_HITS_PER_TRACK: u64 = 300;
const TELLING_HITS: u64 = 12;
/// Hot hits are sought anew in each so many sampled events.
const EVENTS_PER_SEARCH: u32 = 500;

pub(super) struct Checks {
    item_words: usize,
    mask: Mask,
    /// The search in hand, and how many the last has found.
    hot: Mutex<(HotHits, Option<usize>)>,
}

impl Checks {
    pub fn new(configuration: &Configuration) -> Self {
        let mask = configuration.table(MASK).ok().flatten().unwrap_or_default();
        Self { item_words: configuration.description().shape.item_words(), mask, hot: Mutex::default() }
    }

    pub fn see(&self, frame: Frame) {
        let (hot, last) = &mut *self.hot.lock().unwrap();
        hot.see(frame, self.item_words);
        if hot.events >= EVENTS_PER_SEARCH || hot.is_full() {
            *last = Some(self.unmasked(&std::mem::take(hot)));
        }
    }

    fn unmasked(&self, hot: &HotHits) -> usize {
        let Mask { strips, points, .. } = hot.beyond(&self.mask);
        strips.len() + points.len()
    }

    pub fn symptoms(&self, recent: &Recent) -> Vec<Symptom> {
        let count = |counter| recent.sums.counters.get(counter).copied().unwrap_or(0);
        let mut symptoms = Vec::new();
        for (events, kind, what) in [
            (count(STRAY_HIT_EVENTS), &STRAY_HITS, "a hit is no number, or lies outside detector.radii_mm"),
            (
                count(MISPLACED_LAYER_EVENTS),
                &MISPLACED_LAYERS,
                "layers are out of order in z, or deeper than detector.station_depth_mm",
            ),
        ] {
            let text = format!("in {}, {what}", counted(events, "event"));
            symptoms.extend((events > 0).then(|| kind.symptom(text).figure("events", events)));
        }
        let (hits, tracks) = (count(HITS).saturating_sub(count(MASKED_HITS)), count(TRACKS));
        if hits >= TELLING_HITS && hits > MAX_HITS_PER_TRACK * tracks {
            let text = match tracks {
                0 => format!("none of {hits} hits is on a track"),
                _ => format!("{hits} hits give only {}", counted(tracks, "track")),
            };
            symptoms.push(NO_TRACKS.symptom(text).figure(TRACKS, tracks));
        }
        let (hot, last) = &*self.hot.lock().unwrap();
        let hot = last.unwrap_or_else(|| self.unmasked(hot));
        let text = format!(
            "{} in far too many events",
            if hot == 1 { "a hit repeats".into() } else { format!("{hot} hits repeat") }
        );
        symptoms.extend((hot > 0).then(|| HOT_HITS.symptom(text).figure("hot_hits", hot)));
        symptoms
    }
}
