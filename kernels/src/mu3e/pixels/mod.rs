//! Mu3e on raw pixel hits with time stamps.
//!
//! It is the search on points, with cuts in time at every step and no regard for where frames end. A track belongs
//! to the frame of its hit in layer 0, and a vertex to that of its electron, so each is found once.
//!
//! ```text
//! chunk -> mask -> a backend -> Searched -> Decisions -> storage -> findings
//! ```

mod candidate;
mod decisions;
mod description;
mod hit;
mod keys;
mod lines;
mod locate;
mod mask;
mod plan;
pub(crate) mod plots;
pub mod reference;
mod searched;
mod selector;
mod sensors;
mod settings;
mod storage;

pub use candidate::{Annotation, TimedCandidate};
pub use decisions::{LINE, LIVE_FRAMES, MICHEL_TRACKS};
pub use description::{PIXELS, SENSORS, line_names};
pub use hit::{FRAME_NS, GROUPS, RawHit, SHAPE, UNJUDGED_GROUP, hits_of};
pub(crate) use hit::{SortKey, hit_counts};
pub use keys::{MichelSettings, TargetSettings, TimeSettings};
pub(crate) use lines::LineCuts;
pub use lines::{Line, LineKind, line_counters};
pub use mask::{MASK, Mask};
pub use plan::Plan;
pub(crate) use plan::{Extras, MAX_REACH};
pub(crate) use searched::{Note, Searched};
pub use selector::NEIGHBOUR;
pub(crate) use sensors::Placement;
pub use sensors::{Sensor, Sensors};
pub use settings::PixelSettings;
