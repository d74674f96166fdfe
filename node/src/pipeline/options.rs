//! What a pipeline runs, and with which options.

use std::num::NonZeroU64;

use thresher_kernels::selection::Selector;

use crate::filter::Filter;
use crate::status::Status;
use crate::stop::Stop;

pub(crate) struct Pipeline<'a> {
    pub filter: &'a Filter,
    pub status: &'a Status,
    pub stop: &'a Stop,
    /// Store one chunk in so many whole.
    pub record_every: Option<NonZeroU64>,
    /// Drop every frame unseen, to time the pipeline alone.
    pub skip_selection: bool,
    /// Judge nothing, and pass every chunk on.
    pub pass_only: bool,
    /// Gives the selectors, in place of the filter's devices.
    pub remote_selector: Option<&'a (dyn Fn() -> Box<dyn Selector> + Sync)>,
}

impl<'a> Pipeline<'a> {
    pub fn new(filter: &'a Filter, status: &'a Status, stop: &'a Stop) -> Self {
        Self {
            filter,
            status,
            stop,
            record_every: None,
            skip_selection: false,
            pass_only: false,
            remote_selector: None,
        }
    }

    pub(super) fn selector(&self, worker: usize) -> Box<dyn Selector> {
        self.remote_selector.map_or_else(|| self.filter.selector(worker), |selector| selector())
    }
}
