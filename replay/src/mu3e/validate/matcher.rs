//! Points and raw hits have truth of different kinds, and so are held against it in different ways.

use thresher_kernels::mu3e::candidate::Candidate;

use super::decays::Decay;
use super::fate::Fate;
use super::report::Tracks;
use super::sample::TrueChunk;

pub trait Matcher {
    /// Counts the tracks that the reference finds, and gives each decay's fate. That of a kept one means nothing.
    fn follow(&mut self, chunk: &TrueChunk, is_kept: &dyn Fn(&Decay) -> bool) -> Vec<Fate>;

    /// The candidate in `words`, which are stored with `frame`, if it is made of the decay's own three tracks.
    fn true_candidate(
        &self,
        chunk: &TrueChunk,
        decay: &Decay,
        frame: u64,
        words: &[u32],
    ) -> Option<Candidate>;

    fn tracks(&self) -> Tracks;

    /// The error of a time stamp, as the signal's hits show it.
    fn time_resolution_ns(&self) -> Option<f32> {
        None
    }
}
