//! The monitor of a xenon detector: waveforms to pulses, positions and events.
//!
//! ```text
//! frame -> index ----> describe PODs -> sum -> find pulses -> measure -> locate ---> events, histograms, product
//!           (host)     |------------------- a backend, in one go ----------------|              (host)
//! ```
//!
//! A POD is a stretch of one channel's samples. Samples become whole numbers of a small unit as they are read, so
//! their sums are exact in any order. [`analyse`] states the steps, and docs/xenon.md explains them.

mod analyse;
mod baseline;
mod channels;
pub mod counters;
mod cpu;
mod cuda;
mod description;
mod details;
mod event;
mod finder;
mod formulas;
mod index;
mod light_model;
mod locator;
mod measure;
mod plan;
pub mod plots;
mod pod;
mod pulse;
mod reference;
mod response;
mod selector;
mod settings;
mod split;

pub use channels::{Array, CHANNELS, Channel, Channels, Detector, LowGain, Readout};
pub use description::XENON;
pub use details::{FrameDetails, PodDetails, Waveform};
pub use event::{Class, Event, StoredEvent, events_in};
pub use locator::Locator;
pub use plan::Plan;
pub use pod::{LAST_SAMPLE, Pod, SHAPE, append_frame_time, frame_time_in, pods_in};
pub use pulse::{FIXED_TIMES_NS, FRACTIONS, Kind, Position, Pulse};
pub use response::{KNOTS, Response};
pub use settings::{AlarmSettings, Keys, Method, Polarity, XenonSettings};
