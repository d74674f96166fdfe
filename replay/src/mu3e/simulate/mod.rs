//! The built-in fast simulation of the central station, for the demo, tests and load.
//!
//! It has helices with loopers, scattering, ionisation loss, knock-on electrons, flat ladders, pixels and
//! noise. It has no photons and no tails in scattering, so it is too kind: published figures come from Geant4 frames.
//! A frame depends only on the conditions and its number.

mod crossing;
mod decay;
mod detector;
mod faults;
mod raw_sample;
mod sample;
mod simulation;
mod stream;
mod track;

pub use decay::Particle;
pub use detector::Dead;
pub use faults::Faults;
pub use raw_sample::RawSample;
pub use sample::Sample;
pub use simulation::{Conditions, Event, Origin, Simulation};
pub use stream::{RawFrame, SignalDecay};
