//! The kinds of problem that only the end of a process can show.

use super::flow::NO_FRAMES;
use crate::problem::{Kind, Severity, Symptom, counted};

const INPUT_FAULT: Kind = Kind {
    name: "input_fault",
    severity: Severity::Critical,
    advice: "The log names each by file and offset. All that was whole has been used.",
};
const INCOMPLETE_RUN: Kind = Kind {
    name: "incomplete_run",
    severity: Severity::Warning,
    advice: "The summary's `runs` name the chunks.",
};
const PARTIAL_HISTOGRAMS: Kind = Kind {
    name: "partial_histograms",
    severity: Severity::Info,
    advice: "The kept frames and the counters are whole. Take rates from the counters.",
};
const ZERO_CHUNKS: Kind = Kind {
    name: "zero_chunks",
    severity: Severity::Warning,
    advice: "They count as chunks without frames. Unless the producer sent such, data are missing: was the file \
             made in advance and never filled, or copied in part?",
};
const COMPARISON_FAILED: Kind = Kind {
    name: "comparison_failed",
    severity: Severity::Critical,
    advice: "Compare the settings and the build with those of the recording.",
};

pub(crate) fn no_frames(frames: u64) -> Option<Symptom> {
    let symptom = NO_FRAMES.symptom("the input holds no frames");
    (frames == 0).then(|| symptom.advice("Check its names, --preset and --chunk-bytes."))
}

pub(crate) fn zero_chunks(zero: u64, all: u64) -> Option<Symptom> {
    let text = format!("the input is all zero in {zero} of {}", counted(all, "chunk"));
    (zero > 0).then(|| ZERO_CHUNKS.symptom(text).figure("zero_chunks", zero))
}

pub(crate) fn input_faults(faults: u64) -> Option<Symptom> {
    let text = format!("the input has {}", counted(faults, "fault"));
    (faults > 0).then(|| INPUT_FAULT.symptom(text).figure("faults", faults))
}

pub(crate) fn incomplete_runs(shortfalls: impl Iterator<Item = String>) -> Option<Symptom> {
    of_runs(&INCOMPLETE_RUN, shortfalls.collect())
}

pub(crate) fn partial_histograms(shortfalls: impl Iterator<Item = String>) -> Option<Symptom> {
    of_runs(&PARTIAL_HISTOGRAMS, shortfalls.collect())
}

pub(crate) fn comparison_failed(why: anyhow::Error) -> Symptom {
    COMPARISON_FAILED.symptom(why.to_string())
}

fn of_runs(kind: &Kind, texts: Vec<String>) -> Option<Symptom> {
    (!texts.is_empty()).then(|| kind.symptom(texts.join("; ")).figure("runs", texts.len()))
}
