//! Follows the search through a frame of raw hits, with as much of its neighbours as bears on it.

use std::fmt::Write;
use std::ops::Range;

use anyhow::Result;
use thresher_kernels::mu3e::candidate::NO_HIT;
use thresher_kernels::mu3e::pixels::{Annotation, FRAME_NS, Plan, SHAPE, TimedCandidate, Tolerances};
use thresher_kernels::mu3e::reference::{PlacedChunk, Step};
use thresher_layout::{Chunk, ChunkWriter, FrameId, LAYERS};

use super::steps::{Steps, name};

/// The frames that bear on one, and their hits.
struct Surroundings<'a> {
    placed: PlacedChunk<'a>,
    /// The place among them of the frame that is explained.
    own: usize,
    frames: usize,
    first_number: u64,
}

/// Lists the hits, notes the steps, and describes the candidate in `words` if there is one.
pub fn trace(
    plan: &Plan,
    chunk: &Chunk,
    first: FrameId,
    index: usize,
    words: &[u32],
    text: &mut String,
    steps: &mut Steps,
) -> Result<Option<String>> {
    let annotation = Annotation::of(words);
    // A candidate is found in the frame of one of its tracks' first hit, and stored with that of its mean time.
    let reach = annotation
        .candidate
        .map_or(1, |it| it.frames.iter().fold(1, |most, frames| frames[0].unsigned_abs().max(most)) as usize);
    let reach = reach + plan.corrections.reach();
    let frames = index.saturating_sub(reach + plan.horizon())
        ..chunk.frame_count().min(index + reach + plan.horizon() + 1);
    let mut room = ChunkWriter::new(SHAPE);
    let stretch = plan.corrections.apply(chunk, frames.clone(), &mut room);
    let around = Surroundings {
        placed: PlacedChunk::new(&stretch, plan),
        own: index - frames.start,
        frames: frames.len(),
        first_number: first.frame.wrapping_add(frames.start as u64),
    };

    if plan.tolerances != Tolerances::default() {
        *text += &format!("The cuts are widened: its chunk's tracks show {}.\n", plan.tolerances);
    }
    *text += "Times count from the start of this frame, and vertices from the target's centre.\n";
    *text += &around.list_hits(reach + plan.horizon() - 1, plan)?;
    around.note_steps(reach, plan, steps);
    Ok(annotation.candidate.map(|best| {
        let tracks = [0, 1, 2].map(|track| name(&around.hits_of(&best, track, plan))).join("  ");
        let missing = best.vertex.missing_hit().map_or(String::new(), |(track, layer)| {
            format!(
                ". Its {} has no hit in layer {layer}",
                ["first positron", "second positron", "electron"][track]
            )
        });
        format!("{tracks}, at {:.1} ns, with score {:.2}{missing}", best.time_ns, best.vertex.score)
    }))
}

impl Surroundings<'_> {
    fn within(&self, reach: usize) -> Range<usize> {
        self.own.saturating_sub(reach)..self.frames.min(self.own + reach + 1)
    }

    /// The frame that a hit came in.
    fn stamped_in(&self, layer: usize, hit: usize, plan: &Plan) -> isize {
        self.placed.frame_of(layer, hit as u32) as isize
            + plan.corrections.as_stamped(self.placed.raw[layer][hit]).1
    }

    fn list_hits(&self, reach: usize, plan: &Plan) -> Result<String> {
        let (mut text, placed) = (String::new(), &self.placed);
        for layer in 0..LAYERS {
            writeln!(text, "\nHits in layer {layer}: name, x, y and z in mm, time in ns, frame, pixel id")?;
            for hit in placed.hits_in(self.within(reach), layer) {
                let (point, id) = (placed.points[layer][hit], placed.raw[layer][hit].pixel_id);
                let (x, y, z) = (
                    point.x + plan.axis[0],
                    point.y + plan.axis[1],
                    point.z + plan.settings.target.centre_mm[2],
                );
                let time = placed.times_ns[layer][hit].map(|ns| ns - self.own as i64 * i64::from(FRAME_NS));
                let time = time.map_or("none".into(), |ns| ns.to_string());
                let frame = self.first_number.wrapping_add(self.stamped_in(layer, hit, plan) as u64);
                writeln!(text, "  {hit:3} {x:9.3} {y:9.3} {z:9.3} {time:>5} {frame:9} {id:10}")?;
            }
        }
        Ok(text)
    }

    /// All of the frame's own. Of its neighbours: the tracks that pass, and what is made of them.
    fn note_steps(&self, reach: usize, plan: &Plan, steps: &mut Steps) {
        let time_of = |hits| self.placed.time_of(hits, self.own);
        self.placed.observe(|frame, step, ending| {
            let is_shown = match step {
                Step::Track(_) if ending.is_none() => self.within(reach + 1).contains(&frame),
                Step::Pair(_) | Step::Seed(_) | Step::Track(_) => frame == self.own,
                _ => self.within(reach).contains(&frame),
            };
            let times = || match step {
                Step::Track(track) | Step::ShortTrack(track) => {
                    format!("  at {:.1} ns, chi2 {:.1}", time_of(track.hits).mean, time_of(track.hits).chi2)
                }
                Step::Vertex(fitted) => {
                    format!(
                        ", and a chi2 of {:.1} in time",
                        plan.timing().vertex_chi2(fitted.tracks.map(|it| time_of(it.hits).mean))
                    )
                }
                _ => String::new(),
            };
            if is_shown {
                steps.note(step, ending, &plan.space, times);
            }
        });
    }

    /// The names of a candidate's track's hits. A pixel with two hits in one frame gives the first.
    fn hits_of(&self, candidate: &TimedCandidate, track: usize, plan: &Plan) -> [u32; LAYERS] {
        std::array::from_fn(|layer| {
            if candidate.pixel_ids[track][layer] == NO_HIT {
                return NO_HIT;
            }
            let frame = self.own as isize + candidate.frames[track][layer] as isize;
            let is_it = |&hit: &usize| {
                self.placed.raw[layer][hit].pixel_id == candidate.pixel_ids[track][layer]
                    && self.stamped_in(layer, hit, plan) == frame
            };
            self.placed
                .hits_in(0..self.frames, layer)
                .find(is_it)
                .expect("a candidate's hits are in its frames") as u32
        })
    }
}
