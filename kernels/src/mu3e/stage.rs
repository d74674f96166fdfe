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
    Couples,
    Triples,
    VertexFit,
}

impl From<Stage> for usize {
    fn from(stage: Stage) -> Self {
        stage as usize
    }
}
