//! The histograms. They are filled on the host from the product, whatever the backend.

use thresher_layout::{Axis, Chunk, Histogram};

use super::product::tracks_in;
use crate::selection::Configuration;

const BINS: u32 = 50;

/// In the order of the histograms.
#[derive(Clone, Copy)]
enum Plot {
    HitsByLayer,
    EventHits,
    EventTracks,
    TrackHits,
    TrackSlope,
    TrackZ,
}

pub(super) struct Plots {
    axes: [(&'static str, Axis); 6],
    /// For each axis, its bins in one unit.
    scales: [f32; 6],
}

impl Plots {
    pub fn of(configuration: &Configuration) -> Self {
        let description = configuration.description();
        let layers = description.shape.groups() as u32;
        let (max_hits, max_tracks, [low_z, high_z]) = match description.name {
            "calorimeter" => (500.0, 50.0, [-5.0, 95.0]),
            "velo" => (10_000.0, 1000.0, [-250.0, 250.0]),
            _ => (5000.0, 250.0, [-250.0, 250.0]),
        };
        let axis = |label: &str, bins, low, high| Axis { label: label.into(), bins, low, high };
        let axes = [
            ("hits_by_layer", axis("layer", layers, 0.0, layers as f32)),
            ("event_hits", axis("hits in an event", BINS, 0.0, max_hits)),
            ("event_tracks", axis("tracks in an event", BINS, 0.0, max_tracks)),
            (
                "track_hits",
                axis("hits on a track", layers.div_ceil(2).max(10), 0.0, layers.div_ceil(2).max(10) as f32),
            ),
            ("track_slope", axis("a track's slope against the z axis", BINS, 0.0, 1.0)),
            ("track_z", axis("z at which a track is stated / mm", BINS, low_z, high_z)),
        ];
        Self { scales: axes.each_ref().map(|(_, axis)| axis.bins as f32 / (axis.high - axis.low)), axes }
    }

    pub fn blank(&self) -> Vec<Histogram> {
        let blank = |(name, axis): &(&str, Axis)| Histogram {
            name: (*name).into(),
            axes: vec![axis.clone()],
            counts: vec![0; axis.bins as usize + 2],
        };
        self.axes.iter().map(blank).collect()
    }

    /// Returns the frame's hits.
    pub fn fill_hits(&self, chunk: &Chunk, frame: usize, histograms: &mut [Histogram]) -> u64 {
        let layers = chunk.shape().groups();
        let starts = &chunk.starts()[layers * frame..][..=layers];
        let counts = &mut histograms[Plot::HitsByLayer as usize].counts[1..];
        for (count, [start, end]) in counts.iter_mut().zip(starts.array_windows()) {
            *count += u64::from(end - start);
        }
        let hits = starts[layers] - starts[0];
        self.fill(Plot::EventHits, hits as f32, histograms);
        hits.into()
    }

    /// Takes the tracks of one event, and returns their number.
    pub fn fill_tracks(&self, tracks: &[u32], histograms: &mut [Histogram]) -> u32 {
        let mut count = 0;
        for head in tracks_in(tracks).map(|track| track.head) {
            let [tx, ty] = head.slopes;
            self.fill(Plot::TrackHits, head.hits as f32, histograms);
            self.fill(Plot::TrackSlope, (tx * tx + ty * ty).sqrt(), histograms);
            self.fill(Plot::TrackZ, head.point_mm[2], histograms);
            count += 1;
        }
        self.fill(Plot::EventTracks, count as f32, histograms);
        count
    }

    #[inline(always)]
    fn fill(&self, plot: Plot, value: f32, histograms: &mut [Histogram]) {
        let (_, axis) = &self.axes[plot as usize];
        let slot = ((value - axis.low) * self.scales[plot as usize] + 1.0) as u32;
        histograms[plot as usize].counts[slot.min(axis.bins + 1) as usize] += 1;
    }
}
