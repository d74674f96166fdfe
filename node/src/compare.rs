//! Lists the frames whose verdicts in a replay differ from those recorded.

use std::collections::BTreeMap;
use std::io::{self, Write};

use anyhow::{Result, ensure};
use thresher_replay::input::Verdict;

use crate::pipeline::Judged;

#[derive(Default)]
pub struct Comparison {
    frames: u64,
    differences: u64,
}

impl Comparison {
    pub fn add(&mut self, recorded: &[Verdict], judged: &Judged) -> io::Result<()> {
        let mut verdicts = BTreeMap::<u64, [Option<Verdict>; 2]>::new();
        for &verdict in recorded {
            verdicts.entry(verdict.frame).or_default()[0] = Some(verdict);
        }
        for kept in &judged.kept {
            verdicts.entry(kept.id.frame).or_default()[1] = Some(kept.into());
        }
        self.frames += judged.counts.frames;
        for (frame, [then, now]) in verdicts.into_iter().filter(|(_, [then, now])| then != now) {
            self.differences += 1;
            let (run, then, now) = (judged.counts.label.run, name(then), name(now));
            writeln!(io::stdout(), "run {run} frame {frame}: recorded {then}, now {now}")?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        let Self { frames, differences } = self;
        ensure!(
            frames > 0,
            "there is nothing to compare: the input holds no frame that has been judged before"
        );
        ensure!(differences == 0, "{differences} of {frames} verdicts differ from those recorded");
        Ok(writeln!(io::stdout(), "all {frames} verdicts agree with those recorded")?)
    }
}

fn name(verdict: Option<Verdict>) -> String {
    match verdict {
        None => "dropped".into(),
        Some(Verdict { reason, prescaled: true, .. }) => format!("{reason} (prescaled)"),
        Some(Verdict { reason, .. }) => reason.to_string(),
    }
}
