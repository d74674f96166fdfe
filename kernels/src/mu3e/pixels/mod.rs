//! Mu3e on raw pixel hits with time stamps.
//!
//! It is the search on points, with cuts in time at every step and no regard for where frames end. A track belongs
//! to the frame of its hit in layer 0, and a vertex to that of its electron, so each is found once.
//!
//! ```text
//! chunk -> corrections -> survey -> a backend -> SearchOutput -> Decisions -> storage -> findings
//! ```

mod candidate;
mod decisions;
mod description;
mod line_tracks;
mod locate;
mod mistimed_hit;
mod searcher;
mod selector;
mod storage;
mod survey;

pub use super::raw::{
    FRAME_NS, GROUPS, MASK, Mask, Plan, RawHit, SHAPE, Sensor, Sensors, TOT_VALUES, Tolerances,
    UNJUDGED_GROUP, hits_of,
};
pub use super::settings::{Line, LineKind, PixelSettings, line_counters};
pub use candidate::{Annotation, TimedCandidate};
pub use decisions::{LINE, LIVE_FRAMES, MICHEL_TRACKS, WIDENED_FRAMES};
pub use description::{PIXELS, SENSORS, line_names};
pub use line_tracks::LineTrack;
pub use selector::NEIGHBOUR;
