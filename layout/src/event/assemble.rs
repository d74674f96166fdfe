//! Puts outcomes together from their parts.

use super::parse::Part;
use crate::{Content, FrameId, Label, Outcome};

#[derive(Default)]
pub struct Assembler {
    pending: Content,
}

impl Assembler {
    /// Gives an outcome once it is complete, or what is left of one that never will be.
    pub fn push(&mut self, part: Part) -> Option<Result<Outcome, Content>> {
        match part {
            Part::Frame(frame) => self.pending.kept.extend(frame.iter()),
            Part::Product(words) => self.pending.product.extend(words),
            Part::Whole(whole) => {
                let remains = self.take_remains();
                self.pending.whole = Some(whole);
                return remains.map(Err);
            }
            Part::Counts { mut counts, product_words } => {
                let content = std::mem::take(&mut self.pending);
                let Label { run, first_frame, .. } = counts.label;
                let belongs =
                    |id: FrameId| id.run == run && id.frame.wrapping_sub(first_frame) < counts.frames;
                let complete = content.kept.len() as u64 == counts.kept_frames()
                    && content.kept.iter().all(|kept| belongs(kept.id))
                    && content.product.len() as u64 == product_words
                    && content.whole.as_ref().map(|whole| whole.label)
                        == counts.has_whole_chunk.then_some(counts.label);
                // Version 0.1 stored none.
                if counts.digest == 0 {
                    counts.digest = content.digest(&[]);
                }
                return Some(if complete { Ok(Outcome { counts, content }) } else { Err(content) });
            }
        }
        None
    }

    /// The parts that no counts have followed.
    pub fn take_remains(&mut self) -> Option<Content> {
        (!self.pending.is_empty()).then(|| std::mem::take(&mut self.pending))
    }
}
