//! A candidate whose hits may lie in several frames.

use serde::{Deserialize, Serialize};
use thresher_layout::LAYERS;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::survey::bounded;
use crate::mu3e::candidate::Candidate;
use crate::mu3e::raw::{Plan, Tolerances};
use crate::mu3e::settings::Method;

/// It is stored with the frame that holds its mean time. Recordings hold these bytes, so the layout is fixed.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Serialize,
    Deserialize,
    FromBytes,
    IntoBytes,
    Immutable,
    KnownLayout,
)]
#[repr(C)]
pub struct TimedCandidate {
    /// Each hit is given by its place in its layer of its own frame.
    #[serde(flatten)]
    pub vertex: Candidate,
    /// The mean of its tracks' times, from the start of the frame that it is stored with.
    pub time_ns: f32,
    /// For the three tracks' times being one: two degrees of freedom.
    pub time_chi2: f32,
    /// For each track and layer, the hit's frame less the frame that the candidate is stored with. It is 0
    /// for a missing hit.
    pub frames: [[i32; LAYERS]; 3],
    /// That of a missing hit is [`crate::mu3e::candidate::NO_HIT`].
    pub pixel_ids: [[u32; LAYERS]; 3],
}

/// What is stored with a frame beside its hits: a candidate if it has one, a word for the lines, and two for the survey.
/// Revision 1 had no survey, and no word unless a line kept the frame.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Annotation {
    pub candidate: Option<TimedCandidate>,
    /// A bit for each line, in the order of [`super::line_names`].
    pub lines: u32,
    /// Those that its chunk was searched with, and the plan's calibration. There are none without a search.
    pub survey: Option<(Tolerances, u32)>,
}

impl Annotation {
    pub(super) fn new(candidate: Option<TimedCandidate>, lines: u32, plan: &Plan) -> Self {
        let is_searched = plan.space.selection.method != Method::None;
        Self { candidate, lines, survey: is_searched.then_some((plan.tolerances, plan.calibration)) }
    }

    pub fn of(words: &[u32]) -> Self {
        let candidate =
            TimedCandidate::read_from_prefix(words.as_bytes()).ok().map(|(candidate, _)| candidate);
        let rest = &words[candidate.map_or(0, |it| size_of_val(&it) / size_of::<u32>())..];
        let survey = match *rest {
            [_, tolerances, calibration, ..] => Some((zerocopy::transmute!(tolerances), calibration)),
            _ => None,
        };
        Self { candidate, lines: rest.first().copied().unwrap_or(0), survey }
    }

    /// `None` unless they were measured with the plan's sensors, time-walk and target.
    pub fn tolerances_for(&self, plan: &Plan) -> Option<Tolerances> {
        self.survey
            .filter(|&(_, calibration)| calibration == plan.calibration)
            .map(|(tolerances, _)| bounded(tolerances, plan))
    }

    pub(super) fn words(&self) -> Vec<u32> {
        let bytes = self.candidate.as_ref().map_or(&[][..], IntoBytes::as_bytes);
        let candidate = bytes.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word));
        let survey =
            self.survey.map(|(tolerances, calibration)| [zerocopy::transmute!(tolerances), calibration]);
        candidate.chain([self.lines]).chain(survey.into_iter().flatten()).collect()
    }
}
