//! Holds the pulses that are found against the truth.
//!
//! A true pulse is found if the pulse of the TPC that holds its median has its area, within a quarter and 2 phe.

use std::fmt;
use std::ops::ControlFlow;

use anyhow::{Context, Result};
use serde::Serialize;
use thresher_kernels::selection::{Configuration, SelectionOutput, Selector};
use thresher_kernels::xenon::{Detector, Kind, Pulse, SHAPE, StoredEvent, XenonSettings, events_in};
use thresher_layout::{Chunk, FrameId, KeepReason};

use super::sample::Sample;
use super::simulate::TruePulse;
use crate::input::Walk;
use crate::plural::counted;

/// Each kind with the area from which it counts for the headline.
const KINDS: [(Kind, f64); 2] = [(Kind::S1, 10.0), (Kind::S2, 200.0)];
const BINS_FROM_PHE: [f64; 11] = [0.0, 3.0, 5.0, 10.0, 20.0, 50.0, 100.0, 200.0, 1e3, 1e4, 1e5];

#[derive(Clone, Default, Serialize)]
pub struct Report {
    pub frames: u64,
    pub damaged_frames: u64,
    pub s1: OfKind,
    pub s2: OfKind,
}

#[derive(Clone, Default, Serialize)]
pub struct OfKind {
    pub headline: Bin,
    /// Pulses of this name, and over the headline's area, that hold no true one of the kind.
    pub false_pulses: u64,
    pub by_area: Vec<Bin>,
}

/// The true pulses from an area on.
#[derive(Clone, Default, Serialize)]
pub struct Bin {
    pub from_phe: f64,
    pub pulses: u64,
    pub found: u64,
    /// Found, and rightly named. The errors are those of these.
    pub named: u64,
    pub area_error: Errors,
    /// In x or y.
    pub position_error_mm: Errors,
    pub drift_error_ns: Errors,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Errors {
    pub count: u64,
    pub mean: f64,
    pub rms: f64,
}

impl Errors {
    fn add(&mut self, error: f64) {
        self.count += 1;
        self.mean += (error - self.mean) / self.count as f64;
        self.rms = (self.rms.powi(2) + (error.powi(2) - self.rms.powi(2)) / self.count as f64).sqrt();
    }
}

impl Bin {
    /// The share that is found and rightly named.
    pub fn efficiency(&self) -> f64 {
        self.named as f64 / self.pulses as f64
    }

    fn add(&mut self, truth: &TruePulse, found: Option<(&Pulse, Option<f64>)>) {
        self.pulses += 1;
        self.found += u64::from(found.is_some());
        let Some((pulse, drift_ns)) = found
            .filter(|(pulse, _)| pulse.kind() == truth.kind || (pulse.kind().is_s2() && truth.kind.is_s2()))
        else {
            return;
        };
        self.named += 1;
        self.area_error.add(f64::from(pulse.area_phe) / truth.area_phe - 1.0);
        if let Some([x, y]) = truth.position_mm.filter(|_| pulse.position.exists()) {
            self.position_error_mm.add(f64::from(pulse.position.x_mm) - x);
            self.position_error_mm.add(f64::from(pulse.position.y_mm) - y);
        }
        if let Some((found, truth)) = drift_ns.zip(truth.drift_ns) {
            self.drift_error_ns.add(found - truth);
        }
    }
}

pub struct Validation {
    selector: Box<dyn Selector>,
    output: SelectionOutput,
    sample_ns: f32,
    pub report: Report,
}

impl Validation {
    pub fn new(configuration: &Configuration, selector: Box<dyn Selector>) -> Self {
        let bin = |from_phe| Bin { from_phe, ..Bin::default() };
        let [s1, s2] = KINDS.map(|(_, from)| OfKind {
            headline: bin(from),
            false_pulses: 0,
            by_area: BINS_FROM_PHE.map(bin).into(),
        });
        Self {
            selector,
            output: SelectionOutput::new(configuration),
            sample_ns: configuration.settings::<XenonSettings>().keys.pods.sample_ns,
            report: Report { s1, s2, ..Report::default() },
        }
    }

    /// `progress` is told how many bytes of the chunks have been read.
    pub fn add_sample(
        &mut self,
        sample: &Sample,
        chunk_bytes: usize,
        mut progress: impl FnMut(u64),
    ) -> Result<()> {
        let mut walk = Walk::open(&sample.chunks, chunk_bytes, SHAPE)?;
        let truth = sample.truth()?;
        let walked = walk.each_chunk(|chunk, first, done| {
            self.add_chunk(&chunk, first, |frame| truth.get(&frame).map_or(&[], Vec::as_slice))?;
            progress(done);
            Ok(ControlFlow::Continue(()))
        });
        walked.map(drop)
    }

    /// `truth` takes a frame's number.
    pub fn add_chunk<'t>(
        &mut self,
        chunk: &Chunk,
        first: FrameId,
        truth: impl Fn(u64) -> &'t [TruePulse],
    ) -> Result<()> {
        self.output.select(&mut *self.selector, chunk, first);
        self.report.frames += chunk.frame_count() as u64;
        self.report.damaged_frames +=
            self.output.kept().filter(|it| it.reason == KeepReason::DAMAGED).count() as u64;
        let mut events =
            events_in(&self.output.product).context("the pulses are unreadable")?.into_iter().peekable();
        for place in 0..chunk.frame_count() as u32 {
            let found = events.next_if(|(event, ..)| event.place == place);
            self.report.add_frame(truth(first.frame + u64::from(place)), found, self.sample_ns);
        }
        Ok(())
    }
}

impl Report {
    fn add_frame(&mut self, truth: &[TruePulse], found: Option<StoredEvent>, sample_ns: f32) {
        let pulses = found.map_or(&[][..], |(_, pulses, _)| pulses);
        let holds = |pulse: &Pulse, truth: &TruePulse| {
            let samples = f64::from(pulse.start)..f64::from(pulse.start + pulse.samples);
            pulse.detector() == Detector::Tpc && samples.contains(&(truth.time_ns / f64::from(sample_ns)))
        };
        for ((kind, least), figures) in KINDS.into_iter().zip([&mut self.s1, &mut self.s2]) {
            let of_kind = truth.iter().filter(|truth| truth.kind == kind);
            for truth in of_kind.clone() {
                let fits = |pulse: &&Pulse| {
                    (f64::from(pulse.area_phe) - truth.area_phe).abs() <= truth.area_phe / 4.0 + 2.0
                };
                let own = pulses.iter().find(|pulse| holds(pulse, truth)).filter(fits);
                let own = own.map(|pulse| {
                    (pulse, found.and_then(|(event, ..)| event.drift_ns(pulses, pulse, sample_ns)))
                });
                let bin = figures.by_area.iter_mut().rfind(|bin| bin.from_phe <= truth.area_phe);
                let headline = Some(&mut figures.headline).filter(|_| truth.area_phe > least);
                bin.into_iter().chain(headline).for_each(|bin| bin.add(truth, own));
            }
            let large =
                pulses.iter().filter(|pulse| pulse.kind() == kind && f64::from(pulse.area_phe) > least);
            figures.false_pulses +=
                large.filter(|pulse| !of_kind.clone().any(|truth| holds(pulse, truth))).count() as u64;
        }
    }

    pub fn headlines(&self) -> String {
        let line = |(name, OfKind { headline: bin, false_pulses, .. }): (&str, &OfKind)| {
            let share =
                if bin.pulses == 0 { String::new() } else { format!(" ({:.2} %)", 100.0 * bin.efficiency()) };
            let Bin { from_phe, pulses, named, .. } = bin;
            format!(
                "{name}s over {from_phe} phe: {named} of {pulses} found and rightly named{share}, and {false_pulses} false"
            )
        };
        [("S1", &self.s1), ("S2", &self.s2)].map(line).join("\n")
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}\n{}\n", counted(self.frames, "frame"), self.headlines())?;
        writeln!(
            out,
            "kind  from phe   pulses  found %  named %  area bias %  r.m.s. x or y mm  r.m.s. drift ns"
        )?;
        for (name, figures) in [("s1", &self.s1), ("s2", &self.s2)] {
            for bin in figures.by_area.iter().filter(|bin| bin.pulses > 0) {
                let [found, named] =
                    [bin.found, bin.named].map(|count| 100.0 * count as f64 / bin.pulses as f64);
                let shown = |errors: Errors, value: f64| {
                    if errors.count == 0 { "-".into() } else { format!("{value:.1}") }
                };
                let bias = shown(bin.area_error, 100.0 * bin.area_error.mean);
                let [position, drift] =
                    [bin.position_error_mm, bin.drift_error_ns].map(|it| shown(it, it.rms));
                let Bin { from_phe, pulses, .. } = bin;
                writeln!(
                    out,
                    "{name:<4}{from_phe:>10}{pulses:>9}{found:>9.2}{named:>9.2}{bias:>13}{position:>18}{drift:>17}"
                )?;
            }
        }
        Ok(())
    }
}
