//! The stages of the search, as `thresher profile` times them.

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Stage {
    Load,
    Pairs,
    Windows,
    Triplets,
    Seeds,
    OuterHits,
    TrackFit,
    Rivals,
    Histograms,
    /// Its rows are electrons.
    Penalties,
    /// Only for raw hits. Its rows are the pairs of tracks that leave a massless particle.
    MissingHits,
    Couples,
    Triples,
    VertexFit,
}

impl Stage {
    pub fn name(self) -> &'static str {
        <Self as strum::VariantNames>::VARIANTS[self as usize]
    }
}

impl From<Stage> for usize {
    fn from(stage: Stage) -> Self {
        stage as usize
    }
}
