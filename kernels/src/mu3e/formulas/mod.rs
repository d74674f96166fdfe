//! The mathematics of the selection, written once over [`Lane`]. The CUDA formulas are generated from
//! it. docs/selection.md derives it.
//!
//! Lengths are in mm and momenta in MeV. A curvature or radius is positive for a track that turns
//! anticlockwise seen from +z. `a`, `b`, `c` and `d` are a track's hits in layers 0 to 3.

pub mod combine;
pub mod geometry;
pub mod grid;
pub mod helix;
pub mod kinematics;
pub mod lines;
pub mod looper;
pub mod method;
pub mod missing_hit;
pub mod muon;
pub mod pointing;
pub mod score;
pub mod screen;
pub mod seed;
pub mod thesis;
pub mod timing;
pub mod triplet_fit;
pub mod vertex_fit;
