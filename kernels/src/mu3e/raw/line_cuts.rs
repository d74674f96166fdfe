//! The cuts of the trigger lines, in the form that the backends evaluate.

use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::output::FrameSummary;
use crate::mu3e::formulas::lines::{TrackWindow, VertexWindow};
use crate::mu3e::settings::lines::MAX_OF_A_KIND;
use crate::mu3e::settings::{Line, LineKind, PixelSettings};

impl Line {
    fn track_window(&self, positron_turn: f32) -> TrackWindow<f32> {
        let [momentum, tan_dip, _] = self.ranges();
        let turn = self.charge.unwrap_or(0) as f32 * positron_turn;
        TrackWindow { momentum, tan_dip, max_chi2: self.max_chi2.unwrap_or(f32::MAX), turn }
    }

    fn vertex_window(&self, threshold: f32) -> VertexWindow<f32> {
        let [.., missing_energy] = self.ranges();
        VertexWindow { missing_energy, max_score: self.max_score.unwrap_or(threshold) }
    }
}

/// As `LineCuts` in `timed.cuh`.
#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(crate) struct LineCuts {
    pub michel: TrackWindow<f32>,
    track_count: u32,
    tracks: [TrackWindow<f32>; MAX_OF_A_KIND],
    vertex_count: u32,
    vertices: [VertexWindow<f32>; MAX_OF_A_KIND],
}

impl LineCuts {
    /// Also gives each line's flag in a [`FrameSummary`], which is empty if the backends do not evaluate it.
    pub fn of(settings: &PixelSettings, lines: &[Line]) -> (Self, Vec<FrameSummary>) {
        let (michel, turn) = (&settings.michel, settings.space.detector.positron_turn());
        let momentum = [michel.min_momentum_mev, michel.max_momentum_mev];
        let michel = TrackWindow {
            momentum,
            tan_dip: [michel.min_tan_dip, f32::MAX],
            max_chi2: michel.max_chi2,
            turn,
        };
        let mut cuts = Self { michel, ..Self::default() };
        let flag = |line: &Line| match line.kind {
            LineKind::Track => {
                cuts.tracks[cuts.track_count as usize] = line.track_window(turn);
                cuts.track_count += 1;
                FrameSummary::of_track_line(cuts.track_count as usize - 1)
            }
            LineKind::MissingEnergy => {
                cuts.vertices[cuts.vertex_count as usize] =
                    line.vertex_window(settings.space.score.threshold);
                cuts.vertex_count += 1;
                FrameSummary::of_vertex_line(cuts.vertex_count as usize - 1)
            }
            _ => FrameSummary::default(),
        };
        let flags = lines.iter().map(flag).collect();
        (cuts, flags)
    }

    #[inline(always)]
    pub fn of_tracks(&self) -> impl Iterator<Item = (FrameSummary, &TrackWindow<f32>)> {
        (0..).map(FrameSummary::of_track_line).zip(&self.tracks[..self.track_count as usize])
    }

    #[inline(always)]
    pub fn of_vertices(&self) -> impl Iterator<Item = (FrameSummary, &VertexWindow<f32>)> {
        (0..).map(FrameSummary::of_vertex_line).zip(&self.vertices[..self.vertex_count as usize])
    }
}
