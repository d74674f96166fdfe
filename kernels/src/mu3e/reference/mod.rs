//! The algorithm in plain loops, one combination at a time.
//!
//! The other backends must match it bit for bit, counts and histograms included, so any pruning goes in
//! here first. It tells an observer what became of every combination.

mod search;

use thresher_layout::{Chunk, Frame, LAYERS, PointFrame, Reason};

use crate::mu3e::budget::Budget;
use crate::mu3e::candidate::{Candidate, Kept};
use crate::mu3e::cut::{Cut, Ending};
use crate::mu3e::formulas::helix::Helix;
use crate::mu3e::formulas::pointing::Pointing;
use crate::mu3e::formulas::score::TrackTerms;
use crate::mu3e::formulas::screen::screen;
use crate::mu3e::formulas::thesis::Thesis;
use crate::mu3e::formulas::vertex_fit::Vertex;
use crate::mu3e::formulas::{Contender, Formulas};
use crate::mu3e::settings::{Method, Settings};
use crate::mu3e::tally::Tally;
pub(crate) use search::{Search, Times};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Track {
    /// The place of each hit among the frame's hits in that layer.
    pub hits: [u32; LAYERS],
    pub helix: Helix<f32>,
    /// What its penalty is made of.
    pub terms: TrackTerms<f32>,
}

/// A triple after its fit.
pub struct Fitted<'a> {
    pub tracks: &'a [Track; 3],
    pub contender: Contender<f32>,
    pub vertex: Vertex<f32>,
    pub score: f32,
}

/// A combination that the selection looked at. Hits are given by their place in their layer.
#[derive(Clone, Copy)]
pub enum Step<'a> {
    Pair([u32; 2]),
    Seed([u32; 3]),
    Track(&'a Track),
    /// A positron and an electron.
    Couple([&'a Track; 2]),
    /// Two positrons and an electron, before the vertex fit.
    Triple(&'a [Track; 3]),
    Vertex(&'a Fitted<'a>),
}

/// Hears of each step, with the cut that ended it or `None` if it went on.
pub trait Observer: FnMut(Step, Option<Cut>) {}
impl<T: FnMut(Step, Option<Cut>)> Observer for T {}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Judgement {
    /// `None` drops the frame, unless the prescale chooses it.
    pub reason: Option<Reason>,
    /// The best candidate that passed the vertex cuts, whatever its score.
    pub best: Option<Candidate>,
}

pub(crate) fn select(chunk: &Chunk, settings: &Settings, tally: &mut Tally) -> Vec<Kept> {
    let keep = |(index, frame)| {
        let Judgement { reason, best } = judge(frame, settings, tally, |_: Step, _| {});
        Some(Kept::new(index, reason?, best))
    };
    chunk.frames().map(Frame::points).enumerate().filter_map(keep).collect()
}

pub fn judge(frame: PointFrame, settings: &Settings, tally: &mut Tally, observe: impl Observer) -> Judgement {
    tally.fill_hits(frame.layers.map(<[_]>::len));
    let found = match (screen(frame, settings), settings.selection.method) {
        (Some(reason), _) => Err(reason),
        (None, Method::None) => Ok(Judgement::default()),
        (None, Method::Pointing) => search::<Pointing>(frame, settings, tally, observe),
        (None, Method::Thesis) => search::<Thesis>(frame, settings, tally, observe),
    };
    found.unwrap_or_else(|reason| Judgement { reason: Some(reason), best: None })
}

fn search<F: Formulas>(
    frame: PointFrame,
    settings: &Settings,
    tally: &mut Tally,
    mut observe: impl Observer,
) -> Result<Judgement, Reason> {
    let mut budget = Budget::of(frame.hit_count(), &settings.limits);
    let mut observe = |step: Step, ending: Option<Ending>| observe(step, ending.and_then(Ending::cut));
    let mut search = Search::<F>::new(frame, None, settings, &mut budget, &mut observe);
    let mut tracks = search.find_tracks(frame.layers.map(|hits| 0..hits.len()), tally)?;
    if F::COMPARES_TRACKS {
        tracks = search.penalised(&tracks, &tracks);
    }
    search.judge(&tracks, &tracks, tally, &mut Default::default())
}
