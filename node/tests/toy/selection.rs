//! A selection to copy from. Three channels send traces of any length, and a frame with a spike is kept.

use serde::{Deserialize, Serialize};
use thresher_kernels::selection::{Counter, Description, Key, Section, SelectionOutput, Selector};
use thresher_layout::{Axis, Chunk, ChunkShape, FrameId, Histogram, KeepReason};

/// A group for each channel. It holds traces, each of which is its length and then its samples.
pub const SHAPE: ChunkShape = ChunkShape::new(3, 1);
/// The selector has a bug that this sample brings out.
pub const POISON: u32 = u32::MAX;

const SPIKE: KeepReason = KeepReason::named("spike");

pub static TOY: Description = Description {
    reasons: &[SPIKE],
    counters: &[Counter { name: "traces", help: "Traces of all channels." }],
    frame_product: Some(|_| 1),
    histograms: |_| {
        let axes = vec![Axis { label: "samples a trace".into(), bins: 8, low: 0.0, high: 8.0 }];
        vec![Histogram { name: "trace_length".into(), axes, counts: vec![0; 10] }]
    },
    ..Description::new::<Settings>(&"toy", SHAPE, SECTIONS, |configuration, _| {
        Box::new(SpikeFinder {
            height: configuration.settings::<Settings>().spike.height,
            heights: Vec::new(),
        })
    })
};

const SECTIONS: &[Section] = &[Section {
    name: "spike",
    doc: &["What is kept."],
    keys: &[Key { name: "height", doc: &["The least."], type_name: "u32", range: Some(1.0..=1000.0) }],
}];

#[derive(Serialize, Deserialize)]
struct Settings {
    spike: Spike,
}

#[derive(Serialize, Deserialize)]
struct Spike {
    height: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self { spike: Spike { height: 990 } }
    }
}

struct SpikeFinder {
    height: u32,
    /// Of the frames of the chunk in hand. They become its product.
    heights: Vec<u32>,
}

impl Selector for SpikeFinder {
    fn select(&mut self, chunk: &Chunk, _: FrameId, output: &mut SelectionOutput) {
        for (place, frame) in chunk.frames().enumerate() {
            let mut highest = 0;
            for mut words in frame.groups() {
                while let Some(&length) = words.split_off_first() {
                    let Some(samples) = words.split_off(..length as usize) else {
                        output.keep(place, KeepReason::DAMAGED);
                        break;
                    };
                    assert!(!samples.contains(&POISON), "the selector has met its poison");
                    highest = samples.iter().fold(highest, |highest, &sample| highest.max(sample));
                    output.count("traces", 1);
                    output.histograms[0].counts[1 + samples.len().min(8)] += 1;
                }
            }
            if highest >= self.height {
                output.keep(place, SPIKE);
                output.describe(place, &[highest]);
            }
            self.heights.push(highest);
        }
        output.product.append(&mut self.heights);
    }
}
