//! What goes into a search, and how it can end.

use std::ops::Range;

use thresher_layout::{Chunk, Reason};

/// The items of one frame, by layer.
#[derive(Clone, Copy)]
pub struct Event<'a, const WORDS: usize> {
    /// It may hold those of other frames too.
    pub items: &'a [[u32; WORDS]],
    /// Where each layer starts among them, and where the last one ends.
    pub starts: &'a [u32],
}

pub type Points<'a> = Event<'a, 3>;

impl<'a, const WORDS: usize> Event<'a, WORDS> {
    pub fn of(chunk: &'a Chunk, frame: usize) -> Self {
        let layers = chunk.shape().groups();
        Self { items: chunk.words().as_chunks().0, starts: &chunk.starts()[layers * frame..][..=layers] }
    }

    pub fn layers(self) -> usize {
        self.starts.len() - 1
    }

    pub fn hits(self) -> usize {
        self.span(0..self.layers()).len()
    }

    pub fn fullest_layer(self) -> u32 {
        self.starts.array_windows().map(|[start, end]| end - start).max().unwrap_or(0)
    }

    pub fn span(self, layers: Range<usize>) -> Range<usize> {
        self.starts[layers.start] as usize..self.starts[layers.end] as usize
    }

    pub fn layer(self, layer: usize) -> &'a [[u32; WORDS]] {
        &self.items[self.span(layer..layer + 1)]
    }

    /// The layers of each station, from the last station to the first.
    pub fn stations(self, layers_per_station: u32) -> impl Iterator<Item = Range<usize>> {
        let (layers, each) = (self.layers(), layers_per_station as usize);
        (0..layers).step_by(each).rev().map(move |first| first..layers.min(first + each))
    }
}

/// How many hits were repeats of others, or why the event has no tracks.
pub type SearchResult = Result<u32, Reason>;
