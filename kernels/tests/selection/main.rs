//! The selection on every backend, held against the reference and against geometry.

mod agreement;
mod backends;
mod budget;
mod fits;
mod frames;
mod hard_cases;
mod lines;
mod missing_hit;
mod pixels;
mod raw_frames;
mod settings;
mod survey;
mod xenon;
