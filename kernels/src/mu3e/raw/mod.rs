//! Raw hits: their format, the tables that place them, and what every backend is given and gives back.

mod corrections;
mod hit;
mod line_cuts;
mod mask;
mod output;
mod plan;
pub(crate) mod plots;
mod sensors;
mod tolerances;

pub use hit::{FRAME_NS, GROUPS, RawHit, SHAPE, TOT_VALUES, UNJUDGED_GROUP, hits_of};
pub(crate) use hit::{SortKey, hit_counts};
pub(crate) use line_cuts::LineCuts;
pub use mask::{MASK, Mask};
pub(crate) use output::{FrameSummary, MichelTrack, SearchOutput};
pub use plan::Plan;
pub(crate) use plan::{Fault, MAX_REACH, PixelParams};
pub(crate) use sensors::Placement;
pub use sensors::{Sensor, Sensors};
pub use tolerances::Tolerances;
