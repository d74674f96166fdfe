//! The selections that bring an inspector and a script. Nothing else in the monitor names one.

use std::sync::Arc;

use thresher_kernels::selection::Configuration;

use super::inspector::{Inspector, Plain};
use super::mu3e::Mu3e;

pub(super) const SCRIPTS: &[&str] = &[
    include_str!("../../web/mu3e/lines.js"),
    include_str!("../../web/mu3e/maps.js"),
    include_str!("../../web/mu3e/event.js"),
    include_str!("../../web/mu3e/validation.js"),
    include_str!("../../web/tracking/event.js"),
    include_str!("../../web/xenon/plane.js"),
    include_str!("../../web/xenon/event.js"),
    include_str!("../../web/xenon/channels.js"),
];

pub(super) fn inspector_for(configuration: &Configuration) -> Arc<dyn Inspector> {
    match crate::selections::kit(configuration.description()) {
        Some(kit) => kit.inspector(configuration),
        None if matches!(configuration.description().name, "mu3e" | "pixels") => {
            Arc::new(Mu3e::new(configuration))
        }
        None => Arc::new(Plain),
    }
}
