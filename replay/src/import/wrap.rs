//! Notices a frame counter that wraps around, which would join unrelated frames.
//!
//! Rows may come in any order, so it looks for the one order that only a counter gives: frames rise to just under a
//! power of two, and go on from just over zero. A table that is sorted by layer may do that too, but has one layer in
//! each pass.

use anyhow::{Result, bail};
use thresher_layout::FrameId;

const MIN_PERIOD: u64 = 16;
const MIN_FRAMES_PER_PASS: u64 = 8;
/// With more, the rows are in no order.
const MAX_PASSES: usize = 1 << 16;

/// Rows whose frame numbers do not fall.
struct Pass {
    run: u32,
    first: u64,
    last: u64,
    frames: u64,
    max_step: u64,
    /// A bit for each group, modulo 64.
    groups: u64,
}

#[derive(Default)]
pub(crate) struct WrapDetector(Vec<Pass>);

impl WrapDetector {
    /// Takes the rows in the table's order, each with a bit for its group.
    #[inline]
    pub fn see(&mut self, FrameId { run, frame }: FrameId, groups: u64) {
        let has_room = self.0.len() < MAX_PASSES;
        match self.0.last_mut() {
            Some(pass) if pass.run == run && pass.last <= frame => {
                pass.frames += u64::from(pass.last < frame);
                pass.max_step = pass.max_step.max(frame - pass.last);
                (pass.last, pass.groups) = (frame, pass.groups | groups);
            }
            _ if has_room => {
                self.0.push(Pass { run, first: frame, last: frame, frames: 1, max_step: 1, groups })
            }
            _ => {}
        }
    }

    /// `name` is the table's.
    pub fn check(&self, name: &str) -> Result<()> {
        for passes in self.0.chunk_by(|one, next| one.run == next.run).filter(|passes| passes.len() > 1) {
            let Some(period) = period_of(passes) else { continue };
            let what = format!("{name}: the frame counter wraps around at {period}");
            if passes.len() > 2 || passes[1].last >= passes[0].first {
                bail!(
                    "{what}, so different frames have one number. Add {period} at each wrap. If rows with one number \
                     do belong together, sort the table by frame"
                );
            }
            log::warn!("{what}, so its frames are put in the wrong order. Add {period} after the wrap");
        }
        Ok(())
    }
}

fn period_of(passes: &[Pass]) -> Option<u64> {
    let period = (passes.iter().map(|pass| pass.last).max()? + 1).checked_next_power_of_two()?;
    let max_step = passes.iter().map(|pass| pass.max_step).max()?.saturating_mul(2).min(period / 4);
    let frames: u64 = passes.iter().map(|pass| pass.frames).sum();
    let has_one_group = passes.iter().fold(0, |all, pass| all | pass.groups).count_ones() == 1;
    let wraps = |[pass, next]: &[Pass; 2]| {
        (period - pass.last).saturating_add(next.first) <= max_step
            && (has_one_group || (pass.groups & next.groups).count_ones() > 1)
    };
    let is_long = frames >= MIN_FRAMES_PER_PASS * (passes.len() as u64 - 1);
    (period >= MIN_PERIOD && is_long && passes.array_windows().all(wraps)).then_some(period)
}
