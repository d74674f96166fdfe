//! Lists the frames whose verdicts in a replay differ from those recorded, and the chunks whose products do.

use std::collections::BTreeMap;
use std::fmt::Arguments;
use std::io::{self, Write};

use anyhow::{Result, ensure};
use thresher_layout::{KeepReason, Label, Outcome};
use thresher_replay::input::Recorded;

use crate::problem::counted;

/// Why a frame was kept, and whether the prescale chose it. `None` if it was dropped.
type Verdict = Option<(KeepReason, bool)>;

#[derive(Default)]
pub struct Comparison {
    frames: u64,
    differences: u64,
    different_products: u64,
    /// The frames that another revision of the selection has judged, and those whose verdicts differ.
    of_other_revisions: [u64; 2],
}

impl Comparison {
    /// What another revision of the selection has recorded may differ, and that is no fault.
    pub(crate) fn add_outcome(
        &mut self,
        (recorded, is_same_revision): (&Recorded, bool),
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
        self.of_other_revisions[0] += if is_same_revision { 0 } else { counts.frames };
        for (frame, [then, now]) in verdicts.into_iter().filter(|(_, [then, now])| then != now) {
            *if is_same_revision { &mut self.differences } else { &mut self.of_other_revisions[1] } += 1;
            list(format_args!("run {run} frame {frame}: recorded {}, now {}", name(then), name(now)))?;
        }
        if recorded.product.as_ref().is_some_and(|product| *product != content.product) {
            self.different_products += u64::from(is_same_revision);
            list(format_args!("run {run}, the chunk from frame {first_frame} on: its product differs"))?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        self.check()?;
        Ok(match self.of_other_revisions {
            [_, 0] => writeln!(io::stdout(), "all {} verdicts agree with those recorded", self.frames),
            [frames, differences] => writeln!(
                io::stdout(),
                "{differences} of the {frames} verdicts of another revision of the selection differ, which is no fault"
            ),
        }?)
    }

    pub(crate) fn check(&self) -> Result<()> {
        let Self { frames, differences, different_products, .. } = *self;
        ensure!(
            frames > 0,
            "there is nothing to compare: the input holds no frame that has been judged before"
        );
        ensure!(differences == 0, "{differences} of {frames} verdicts differ from those recorded");
        ensure!(
            different_products == 0,
            "the products of {} differ from those recorded",
            counted(different_products, "chunk")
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
