//! What any selection computes with: lanes, SIMD vectors and their lists, declared settings, the GPU, and
//! the tracer that writes formulas for it.

pub mod fixed;
pub mod gpu;
pub mod lane;
pub mod pages;
pub mod profile;
pub mod queue;
pub mod schema;
pub mod simd;
pub mod trace;
