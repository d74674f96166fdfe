//! What a selection needs to judge its detector's health. The monitor calls it.

pub mod exposition;
pub mod inspector;
pub mod recent;
pub mod reference;
