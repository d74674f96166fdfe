//! Notices data that the table or the settings do not fit.

use thresher_kernels::xenon::counters::*;
use thresher_kernels::xenon::{Keys, Polarity};

use crate::inspection::recent::Recent;
use crate::problem::{Kind, Severity, Symptom, counted};

pub(super) const UNKNOWN_CHANNEL: Kind = Kind {
    name: "unknown_channel",
    severity: Severity::Critical,
    advice: "Give --channels the table of the detector that took the data. `dump --pods` shows the kept frames' channels.",
};
pub(super) const OVERLAPPING: Kind = Kind {
    name: "overlapping_pods",
    severity: Severity::Warning,
    advice: "Their frames are kept. Check that no POD is sent twice, and that starts count in samples.",
};
const WRONG_POLARITY: Kind = Kind {
    name: "wrong_polarity",
    severity: Severity::Critical,
    advice: "Set pods.polarity to \"positive\" if pulses go up, and to \"negative\" if they go down.",
};
const WRONG_SAMPLE_TIME: Kind = Kind {
    name: "wrong_sample_time",
    severity: Severity::Critical,
    advice: "Set pods.sample_ns to the time between your digitiser's samples. If it is right, set kinds.max_s1_width_ns.",
};
const NO_PULSES: Kind = Kind {
    name: "no_pulses",
    severity: Severity::Warning,
    advice: "Check that the gains are in phe for a count and sample, and pulses.threshold_phe. `dump --pods` shows heights.",
};
pub(super) const KINDS: [&Kind; 5] =
    [&UNKNOWN_CHANNEL, &OVERLAPPING, &WRONG_POLARITY, &WRONG_SAMPLE_TIME, &NO_PULSES];

pub(super) fn symptoms(recent: &Recent, keys: &Keys) -> Vec<Symptom> {
    let count = |counter| recent.sums.counters.get(counter).copied().unwrap_or(0);
    let mut symptoms = Vec::new();
    for (pods, kind, which) in [
        (count(UNKNOWN_PODS), &UNKNOWN_CHANNEL, "of channels that are not in the table"),
        (count(OVERLAPPING_PODS), &OVERLAPPING, "that began within another of the same channel"),
    ] {
        let text = format!("skipped: {} {which}", counted(pods, "POD"));
        symptoms.extend((pods > 0).then(|| kind.symptom(text).figure("pods", pods)));
    }
    let (pods, inverted, misnamed) = (count(PODS), count(INVERTED_PODS), count(MISNAMED_EVENTS));
    if inverted > count(UPRIGHT_PODS) {
        let way = if keys.pods.polarity == Polarity::Negative { "up" } else { "down" };
        let text = format!("the pulses go {way} in {inverted} of {pods} PODs, against pods.polarity");
        symptoms.push(WRONG_POLARITY.symptom(text).figure("pods", inverted));
    } else if count(PULSES) == 0 && pods + count(OFF_PODS) > 0 {
        let text = format!("no pulse is found in {}", counted(pods, "POD"));
        let off = Some(count(OFF_PODS))
            .filter(|&off| off > 0)
            .map(|off| format!(", and {off} are of channels that are off"));
        symptoms.push(NO_PULSES.symptom(text + &off.unwrap_or_default()).figure(PULSES, 0));
    } else if misnamed > count(SINGLE_SCATTERS) + count(MULTIPLE_SCATTERS) {
        let (frames, sample_ns) = (counted(misnamed, "frame"), keys.pods.sample_ns);
        let text = format!(
            "in {frames}, a short pulse and a long one get one name, as if samples were not {sample_ns} ns apart"
        );
        symptoms.push(WRONG_SAMPLE_TIME.symptom(text).figure("frames", misnamed));
    }
    symptoms
}
