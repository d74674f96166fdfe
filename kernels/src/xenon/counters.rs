//! What the totals sum.

use crate::selection::Counter;

macro_rules! counters {
        ($($constant:ident = $name:literal: $help:literal;)*) => {
            $(pub const $constant: &str = $name;)*
            pub(super) const ALL: &[Counter] = &[$(Counter { name: $name, help: $help }),*];
        };
    }

counters! {
    SAMPLES = "samples": "Samples of the PODs that were analysed";
    PODS = "pods": "PODs that were analysed";
    LONE_PODS = "lone_pods": "Those with no other of their detector near them in time";
    SATURATED_PODS = "saturated_pods": "Those with a saturated sample";
    PULSES = "pulses": "Pulses of every kind";
    S1_PULSES = "s1_pulses": "Pulses named s1";
    S2_PULSES = "s2_pulses": "Pulses named s2";
    ELECTRON_PULSES = "single_electron_pulses": "Pulses named single_electron";
    UPRIGHT_PODS = "pods_with_light": "PODs with a pulse over the threshold";
    INVERTED_PODS = "inverted_pods": "PODs whose pulse goes against pods.polarity instead";
    MISNAMED_EVENTS = "misnamed_events": "Frames whose largest pulse has the name of a far shorter one before it";
    EVENTS = "events": "Frames with an S2 that counts as a scatter";
    SINGLE_SCATTERS = "single_scatters": "Frames with an S1 and one scatter";
    MULTIPLE_SCATTERS = "multiple_scatters": "Frames with an S1 and several";
    OFF_PODS = "off_channel_pods": "PODs that were skipped, as their channel is off";
    UNKNOWN_PODS = "unknown_channel_pods": "PODs that were skipped, as the channel table lacks their channel";
    OVERLAPPING_PODS = "overlapping_pods": "PODs that were skipped, as they start within another of their channel";
    BROKEN_FRAMES = "broken_pod_frames": "Frames whose words end in no whole POD";
}
