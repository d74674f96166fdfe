//! Finds, in the histograms, the faults that blind the filter while its kept share still looks normal.

use thresher_kernels::mu3e::pixels::{LINE, NEIGHBOUR};
use thresher_layout::{Histogram, KeepReason, LAYERS};

use crate::inspection::recent::Recent;
use crate::problem::{Kind, Part, Severity, Symptom};

/// Fewer independent frames, tracks or hits than these prove nothing.
const MIN_FRAMES: f64 = 100.0;
const MIN_ELECTRONS: f64 = 100.0;
const MIN_HITS: f64 = 2000.0;
const MIN_FOR_AN_EDGE: f64 = 10_000.0;
const CLEAR_DEVIATIONS: f64 = 3.0;

/// A layer has a sixth to a third of all hits.
const MIN_LAYER_SHARE: f64 = 0.02;
/// A beam gives 0.1 to 0.25.
const MIN_TRACKS_PER_HIT: f64 = 0.04;
/// Positive muons give positrons. Even with loopers on their way in, those are two tracks in three or more.
const MAX_ELECTRONS_PER_POSITRON: f64 = 1.5;
const MAX_EDGE_SHIFT_MEV: f64 = 1.0;
const MAX_KEPT_BYTES: f64 = 0.01;
/// On raw hits a frame is stored with its two neighbours.
const STORED_FOR_ONE: f64 = 3.0;
/// At 10^8 muons a second.
const NOMINAL_HITS_A_FRAME: f64 = 60.0;

const POSITRONS: &str = "positron_momentum";
const ELECTRONS: &str = "electron_momentum";

const BEAM_OFF: Kind = Kind {
    name: "beam_off",
    severity: Severity::Info,
    advice: "If the beam is on, check the sensors' bias and readout.",
};
const SILENT_LAYER: Kind = Kind {
    name: "silent_layer",
    severity: Severity::Critical,
    advice: "Check its power and readout, or use --preset commissioning.",
};
const FEW_TRACKS: Kind = Kind {
    name: "few_tracks",
    severity: Severity::Critical,
    advice: "Look for a silent layer, a wrong geometry, or a magnet that is off. Layers out of time or place need `thresher calibrate`.",
};
const FIELD_SIGN: Kind = Kind {
    name: "field_sign",
    severity: Severity::Critical,
    advice: "Give detector.field_tesla the magnet's sign.",
};
const EDGE_SHIFTED: Kind = Kind {
    name: "momentum_edge_shifted",
    severity: Severity::Warning,
    advice: "Compare the magnet's current with detector.field_tesla.",
};
const KEPT_BYTES_HIGH: Kind = Kind {
    name: "kept_bytes_high",
    severity: Severity::Warning,
    advice: "See the reasons: too_many_... points to noise or a high rate, and vertex to a high rate or loose cuts.",
};
const UNKNOWN_SENSOR: Kind = Kind {
    name: "unknown_sensor",
    severity: Severity::Critical,
    advice: "Give --sensors the table of the geometry that took the data.",
};
const WRONG_LAYER: Kind = Kind {
    name: "wrong_layer",
    severity: Severity::Critical,
    advice: "Check which links the producer puts into which group.",
};
const LATE_STAMP: Kind = Kind {
    name: "late_stamp",
    severity: Severity::Critical,
    advice: "Check that the producer counts time in ns from the frame's start, in the low 8 bits.",
};

pub(super) const CAUSES_OF_DAMAGE: [&Kind; 3] = [&UNKNOWN_SENSOR, &WRONG_LAYER, &LATE_STAMP];
pub(super) const KINDS: [&Kind; 9] = [
    &BEAM_OFF,
    &SILENT_LAYER,
    &FEW_TRACKS,
    &FIELD_SIGN,
    &EDGE_SHIFTED,
    &KEPT_BYTES_HIGH,
    &UNKNOWN_SENSOR,
    &WRONG_LAYER,
    &LATE_STAMP,
];

/// For each layer, from the lower edges of its bins. An outer layer's lone hit therefore counts as none.
pub(super) struct HitsPerFrame {
    layers: [f64; LAYERS],
    all: f64,
    frames: f64,
}

impl HitsPerFrame {
    /// `None` without enough frames.
    pub fn of(recent: &Recent) -> Option<Self> {
        let frames = recent.entries("hits_layer0") as f64;
        let layers = std::array::from_fn(|layer| {
            recent.histogram(&format!("hits_layer{layer}")).map_or(0.0, sum_of_lower_edges) / frames
        });
        (recent.worth(frames) >= MIN_FRAMES).then(|| Self { layers, all: layers.iter().sum(), frames })
    }

    /// A beam of 10^6 muons a second gives an inner layer 0.15 hits a frame, and an outer one under twice as many.
    /// Noise follows the area, of which the outer layers have eight times as much.
    pub fn beam_off(&self) -> Option<Symptom> {
        let [inner, outer] = [0, 2].map(|first| self.layers[first].max(self.layers[first + 1]));
        let is_quiet = inner < 0.1 && outer < 0.5;
        let is_noise = self.all < 6.0 && (3.0 * inner..50.0 * inner).contains(&outer);
        let text = format!("the beam seems to be off: an inner layer has {inner:.2} hits a frame");
        (is_quiet || is_noise).then(|| BEAM_OFF.symptom(text).figure("hits_per_frame", self.layers))
    }

    pub fn silent_layers(&self) -> impl Iterator<Item = Symptom> {
        (0..LAYERS).filter(|&layer| self.layers[layer] < MIN_LAYER_SHARE * self.all).map(|layer| {
            let text = format!(
                "layer {layer} has no hits, or next to none, so no track and no signal decay can be found"
            );
            SILENT_LAYER.symptom(text).of(Part::Layer(layer)).figure("hits_per_frame", self.layers)
        })
    }

    pub fn few_tracks(&self, recent: &Recent) -> Option<Symptom> {
        let (tracks, hits) = (recent.entries(POSITRONS) + recent.entries(ELECTRONS), self.all * self.frames);
        (recent.worth(hits) >= MIN_HITS && (tracks as f64) < MIN_TRACKS_PER_HIT * hits).then(|| {
            let text =
                format!("only {tracks} tracks are found among {hits:.0} hits, so signal is being lost");
            FEW_TRACKS.symptom(text).figure("tracks", tracks).figure("hits", hits.round())
        })
    }

    /// What the prescale and the prescaled lines keep is meant, and does not count.
    pub fn kept_bytes_high(&self, recent: &Recent, is_raw: bool) -> Option<Symptom> {
        let sums = &recent.sums;
        let meant = kept_for(recent, KeepReason::PRESCALE) + kept_for(recent, LINE);
        let others = kept_for_cause(recent);
        // Chance candidates in raw hits rise steeply with the beam, which may have twice its nominal rate.
        let pile_up = (self.all / NOMINAL_HITS_A_FRAME).clamp(1.0, 2.0).powi(2);
        let (stored_for_one, pile_up) = if is_raw { (STORED_FOR_ONE, pile_up) } else { (1.0, 1.0) };
        let most = stored_for_one * (pile_up * MAX_KEPT_BYTES + meant / sums.frames as f64);
        let share = sums.kept_bytes as f64 / sums.bytes as f64;
        let least_share = share * (1.0 - CLEAR_DEVIATIONS / recent.worth(others).sqrt());
        (least_share > most && recent.is_live).then(|| {
            let text = format!(
                "{:.1} % of the bytes are kept, where up to {:.1} % is usual",
                100.0 * share,
                100.0 * most
            );
            KEPT_BYTES_HIGH.symptom(text).figure("share", share).figure("frames_kept", &sums.kept)
        })
    }
}

fn kept_for(recent: &Recent, reason: KeepReason) -> f64 {
    recent.sums.kept.get(reason.name()).copied().unwrap_or(0) as f64
}

/// The frames that were kept for what they hold, and not by a prescale or for a neighbour's sake.
pub(super) fn kept_for_cause(recent: &Recent) -> f64 {
    let others = [KeepReason::PRESCALE, LINE, NEIGHBOUR].map(|reason| kept_for(recent, reason));
    recent.sums.kept.values().sum::<u64>() as f64 - others.iter().sum::<f64>()
}

fn sum_of_lower_edges(histogram: &Histogram) -> f64 {
    let width = histogram.axes.first().map_or(0.0, |axis| f64::from(axis.high) / f64::from(axis.bins));
    histogram.counts.iter().skip(1).enumerate().map(|(bin, &count)| bin as f64 * width * count as f64).sum()
}

pub(super) fn field_sign(recent: &Recent, field_tesla: f32) -> Option<Symptom> {
    let (positrons, electrons) = (recent.entries(POSITRONS), recent.entries(ELECTRONS));
    let is_wrong = electrons as f64 > MAX_ELECTRONS_PER_POSITRON * positrons as f64;
    (is_wrong && recent.worth(electrons as f64) >= MIN_ELECTRONS).then(|| {
        let text = format!(
            "{electrons} tracks look like electrons and only {positrons} like positrons, so the sign of the field is \
             probably wrong and signal is being lost"
        );
        let symptom = FIELD_SIGN.symptom(text).figure("positrons", positrons).figure("electrons", electrons);
        let how = if recent.is_live { "send the node SIGHUP once its --config file says" } else { "try --set" };
        symptom.advice(format!("If the magnet is as it should be, {how} detector.field_tesla={}", -field_tesla))
    })
}

/// Why frames of raw hits are damaged.
pub(super) fn bad_pixels(recent: &Recent) -> Vec<Symptom> {
    let causes = [
        (UNKNOWN_SENSOR, "unknown_sensor_frames", "a hit of a sensor that is not in the table"),
        (WRONG_LAYER, "wrong_layer_frames", "a hit in the group of another layer"),
        (LATE_STAMP, "late_stamp_frames", "a time stamp past the frame's end"),
    ];
    let symptom = |(kind, counter, what): (Kind, &str, &str)| {
        let frames = *recent.sums.counters.get(counter).filter(|&&frames| frames > 0)?;
        let text = format!("{frames} of {} frames have {what}, and are kept unjudged", recent.sums.frames);
        Some(kind.symptom(text).figure("frames", frames))
    };
    causes.into_iter().filter_map(symptom).collect()
}

pub(super) fn edge_shifted(recent: &Recent) -> Option<Symptom> {
    let shift = edge_shift(recent).filter(|shift| shift.abs() > MAX_EDGE_SHIFT_MEV)?;
    let text = format!("the momentum edge has moved by {shift:.1} MeV from that of the reference");
    Some(EDGE_SHIFTED.symptom(text).figure("shift_mev", shift))
}

pub(super) fn edge_shift(recent: &Recent) -> Option<f64> {
    let earlier = recent.reference.as_ref()?.histograms.iter().find(|earlier| earlier.name == POSITRONS)?;
    Some(momentum_edge(recent)? - edge_of(earlier, earlier.entries() as f64)?)
}

pub(super) fn momentum_edge(recent: &Recent) -> Option<f64> {
    edge_of(recent.histogram(POSITRONS)?, recent.worth(recent.entries(POSITRONS) as f64))
}

/// The Michel edge in MeV: where the positrons' spectrum last falls through half of its peak.
fn edge_of(spectrum: &Histogram, independent_tracks: f64) -> Option<f64> {
    let ([axis], [_, bins @ .., _]) = (&spectrum.axes[..], &spectrum.counts[..]) else { return None };
    let half = *bins.iter().max().filter(|_| independent_tracks >= MIN_FOR_AN_EDGE)? as f64 / 2.0;
    let last = bins.iter().rposition(|&count| count as f64 > half)?;
    let (above, below) = (bins[last] as f64, *bins.get(last + 1)? as f64);
    let place = last as f64 + 0.5 + (above - half) / (above - below);
    Some(f64::from(axis.low) + place * f64::from(axis.high - axis.low) / f64::from(axis.bins))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::inspection::reference::tests::spectrum;

    #[test]
    fn the_edge_is_where_the_spectrum_ends() {
        assert_eq!(edge_of(&spectrum(53, 1000), 53_000.0), Some(53.0));
        assert_eq!(edge_of(&spectrum(53, 1000), 530.0), None);
    }
}
