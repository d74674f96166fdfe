//! The search on points, a frame at a time.

use thresher_layout::{Chunk, Frame, PointFrame, Reason};

use super::search::{FrameResult, Search};
use super::step::{Observer, Step};
use crate::mu3e::budget::Budget;
use crate::mu3e::candidate::KeptFrame;
use crate::mu3e::formulas::method::Formulas;
use crate::mu3e::formulas::pointing::Pointing;
use crate::mu3e::formulas::screen::screen;
use crate::mu3e::formulas::thesis::Thesis;
use crate::mu3e::settings::{Method, Settings};
use crate::mu3e::tally::Tally;

pub(crate) fn select(chunk: &Chunk, settings: &Settings, tally: &mut Tally) -> Vec<KeptFrame> {
    let keep = |(index, frame)| {
        let FrameResult { reason, best } = judge(frame, settings, tally, |_: Step, _| {});
        Some(KeptFrame::new(index, reason?, best))
    };
    chunk.frames().map(Frame::points).enumerate().filter_map(keep).collect()
}

pub fn judge(
    frame: PointFrame,
    settings: &Settings,
    tally: &mut Tally,
    observe: impl Observer,
) -> FrameResult {
    tally.fill_hits(frame.layers.map(<[_]>::len));
    let found = match (screen(frame, settings), settings.selection.method) {
        (Some(reason), _) => Err(reason),
        (None, Method::None) => Ok(FrameResult::default()),
        (None, Method::Pointing) => search::<Pointing>(frame, settings, tally, observe),
        (None, Method::Thesis) => search::<Thesis>(frame, settings, tally, observe),
    };
    found.unwrap_or_else(|reason| FrameResult { reason: Some(reason), best: None })
}

fn search<F: Formulas>(
    frame: PointFrame,
    settings: &Settings,
    tally: &mut Tally,
    mut observe: impl Observer,
) -> Result<FrameResult, Reason> {
    let mut budget = Budget::of(frame.hit_count(), &settings.limits);
    let mut search = Search::<F>::new(frame, None, settings, &mut budget, &mut observe);
    let mut tracks = search.find_tracks(frame.layers.map(|hits| 0..hits.len()), tally)?;
    if F::COMPARES_TRACKS {
        tracks = search.penalised(&tracks, &tracks);
    }
    search.judge((&tracks, &tracks), Vec::new(), tally, &mut Default::default())
}
