//! Lists the frames whose verdicts in a replay differ from those recorded, and the chunks whose products do.

use std::collections::BTreeMap;
use std::fmt::Arguments;
use std::io::{self, Write};

use anyhow::{Result, ensure};
use thresher_layout::{KeepReason, Label, Outcome};
use thresher_replay::input::Recorded;

/// Why a frame was kept, and whether the prescale chose it. `None` if it was dropped.
type Verdict = Option<(KeepReason, bool)>;

#[derive(Default)]
pub struct Comparison {
    frames: u64,
    differences: u64,
    different_products: u64,
}

impl Comparison {
    pub(crate) fn add_outcome(
        &mut self,
        recorded: &Recorded,
        Outcome { counts, content }: &Outcome,
    ) -> io::Result<()> {
        let mut verdicts = BTreeMap::<u64, [Verdict; 2]>::new();
        for &(frame, reason, prescaled) in &recorded.verdicts {
            verdicts.entry(frame).or_default()[0] = Some((reason, prescaled));
        }
        for kept in content.kept.iter() {
            verdicts.entry(kept.id.frame).or_default()[1] = Some((kept.reason, kept.prescaled));
        }
        let Label { run, first_frame, .. } = counts.label;
        self.frames += counts.frames;
        for (frame, [then, now]) in verdicts.into_iter().filter(|(_, [then, now])| then != now) {
            self.differences += 1;
            list(format_args!("run {run} frame {frame}: recorded {}, now {}", name(then), name(now)))?;
        }
        if recorded.product.as_ref().is_some_and(|product| *product != content.product) {
            self.different_products += 1;
            list(format_args!("run {run}, the chunk from frame {first_frame} on: its product differs"))?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        self.check()?;
        Ok(writeln!(io::stdout(), "all {} verdicts agree with those recorded", self.frames)?)
    }

    pub(crate) fn check(&self) -> Result<()> {
        let Self { frames, differences, different_products } = *self;
        ensure!(
            frames > 0,
            "there is nothing to compare: the input holds no frame that has been judged before"
        );
        ensure!(differences == 0, "{differences} of {frames} verdicts differ from those recorded");
        ensure!(
            different_products == 0,
            "the products of {different_products} chunks differ from those recorded"
        );
        Ok(())
    }
}

fn list(difference: Arguments) -> io::Result<()> {
    match writeln!(io::stdout(), "{difference}") {
        // The exit status must tell of the differences even if `head` has stopped listening.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

fn name(verdict: Verdict) -> String {
    match verdict {
        None => "dropped".into(),
        Some((reason, true)) => format!("{reason} (prescaled)"),
        Some((reason, false)) => reason.to_string(),
    }
}
