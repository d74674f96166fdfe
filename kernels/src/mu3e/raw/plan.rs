//! All that the search needs of the settings and the sensors, worked out once.

use thresher_layout::{Chunk, LAYERS};
use zerocopy::FromZeros;

use super::hit::{FRAME_NS, RawHit, hit_counts, hits_of};
use super::line_cuts::LineCuts;
use super::mask::{Mask, MaskIndex};
use super::output::FrameSummary;
use super::sensors::{Placement, SENSOR_IDS, Sensors};
use crate::compute::lane::Lane;
use crate::mu3e::formulas::geometry::Point;
use crate::mu3e::formulas::timing::{Span, TimeCuts};
use crate::mu3e::settings::{Line, LineKind, PixelSettings, Settings, lines};

/// The greatest [`PixelParams::reach`] that the backends have room for.
pub(crate) const MAX_REACH: usize = 4;

const MISS_MEV_PER_MM: f32 = 6.0;

pub struct Plan {
    pub settings: PixelSettings,
    /// What the stages go by. Their seeds allow for a target off the axis, and their threshold for every line.
    pub space: Settings,
    pub(crate) params: PixelParams,
    /// Each with its flag in a frame's summary.
    pub(crate) lines: Vec<(Line, FrameSummary)>,
    pub(crate) mask: MaskIndex,
    /// By sensor id. That of an unknown sensor is NaN.
    pub(crate) placements: Box<[Placement<[f32; 4]>; SENSOR_IDS]>,
}

/// What the stages need for raw hits, beyond the settings that points have.
#[derive(Clone, Copy, FromZeros)]
pub(crate) struct PixelParams {
    pub timing: TimeCuts,
    /// A track's hits lie within so many frames of its hit in layer 0.
    pub reach: usize,
    /// The least and the greatest of the sensors' time offsets.
    pub offsets: [f32; 2],
    /// Hits are placed with its z taken off. Its x and y are taken off for the track fit, as the search for seeds
    /// needs the layers to lie around the axis.
    pub target: [f32; 3],
    pub lines: LineCuts,
}

impl PixelParams {
    pub fn of(settings: &PixelSettings, offsets: [f32; 2], lines: LineCuts) -> Self {
        let timing = TimeCuts::of(&settings.time);
        let reach = ((timing.hit_gaps[0] + offsets[1] - offsets[0]) / FRAME_NS as f32).ceil() as usize;
        Self { timing, reach, offsets, target: settings.target.centre_mm, lines }
    }

    /// When the hits of a frame's tracks may be, from its start.
    pub fn span_of_frame(&self) -> Span<f32> {
        let ([least, greatest], gap) = (self.offsets, self.timing.hit_gaps[0]);
        Span { earliest: -greatest - gap, latest: (FRAME_NS - 1) as f32 - least + gap }
    }

    /// A placed hit, as the track fit takes it.
    #[inline(always)]
    pub fn around_target<L: Lane>(&self, hit: Point<L>) -> Point<L> {
        Point::new(hit.xy.x - self.target[0], hit.xy.y - self.target[1], hit.z)
    }
}

/// Why a frame is damaged. Each is also the name of a counter.
#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
pub(crate) enum Fault {
    #[strum(to_string = "wrong_layer_frames")]
    WrongLayer,
    #[strum(to_string = "unknown_sensor_frames")]
    UnknownSensor,
    #[strum(to_string = "late_stamp_frames")]
    LateStamp,
}

impl Plan {
    /// The settings must have passed their checks.
    pub fn new(settings: PixelSettings, sensors: &Sensors, mask: Mask) -> Self {
        let [x, y, z] = settings.target.centre_mm;
        let unknown = Placement { origin: [f32::NAN; 4], row: [0.0; 4], column: [0.0; 4] };
        let mut placements: Box<[_; SENSOR_IDS]> =
            vec![unknown; SENSOR_IDS].try_into().ok().expect("it has that length");
        for sensor in sensors.iter() {
            let placement = &mut placements[usize::from(sensor.id)];
            *placement = sensor.placement();
            placement.origin[2] -= z;
        }
        let offsets = sensors.iter().map(|sensor| sensor.time_offset_ns.round());
        let offsets = [offsets.clone().fold(f32::MAX, f32::min), offsets.fold(f32::MIN, f32::max)];

        let lines = lines::with_signal(&settings.line);
        let (cuts, flags) = LineCuts::of(&settings, &lines);
        let (mut space, aside) = (settings.space, (x * x + y * y).sqrt());
        space.seed.max_axis_z_mm += aside;
        space.seed.target_margin_mm += aside;
        space.seed.path_margin_mm += aside;
        // The layers may have moved with it, and a seed aims at where layer 3 should be.
        space.track.max_miss_mev += MISS_MEV_PER_MM * aside;
        let of_signal = lines.iter().filter(|line| line.kind == LineKind::Signal);
        let thresholds = of_signal.map(|line| line.max_score.unwrap_or(settings.space.score.threshold));
        space.score.threshold = thresholds.fold(0.0, f32::max);

        let (params, lines) =
            (PixelParams::of(&settings, offsets, cuts), lines.into_iter().zip(flags).collect());
        Self { settings, space, params, lines, mask: MaskIndex::of(mask), placements }
    }

    /// The words of the chunk without its masked hits, or `None` if there is no mask.
    pub fn unmasked(&self, chunk: &Chunk) -> Option<Vec<u32>> {
        self.mask.apply(chunk)
    }

    pub fn timing(&self) -> &TimeCuts {
        &self.params.timing
    }

    /// A frame's verdict depends on no frame further away than this.
    pub fn horizon(&self) -> usize {
        self.params.reach + 2
    }

    /// x, y, z, and the corrected time from the start of its frame.
    pub(crate) fn place(&self, layer: usize, hit: RawHit) -> [f32; 4] {
        let placements = self.placements_of(layer);
        placements[usize::from(hit.sensor()) % placements.len()].place(hit)
    }

    /// By the sensor's number within the layer.
    #[inline(always)]
    pub(crate) fn placements_of(&self, layer: usize) -> &[Placement<[f32; 4]>; SENSOR_IDS / LAYERS] {
        &self.placements.as_chunks().0[layer]
    }

    /// The hits of each layer that the search sees, which are none if a layer has too many.
    #[inline(always)]
    pub(crate) fn searched_counts(&self, chunk: &Chunk, frame: usize) -> Option<[usize; LAYERS]> {
        let most = self.space.limits.hits_per_layer as usize;
        Some(hit_counts(chunk, frame)).filter(|counts| counts.iter().all(|&count| count <= most))
    }

    pub(crate) fn fault_of(&self, chunk: &Chunk, frame: usize) -> Option<Fault> {
        let layers = chunk.frame(frame).groups().take(LAYERS).enumerate();
        let mut hits = layers.flat_map(|(layer, words)| hits_of(words).iter().map(move |&hit| (layer, hit)));
        hits.find_map(|(layer, hit)| {
            if hit.layer() != Some(layer) {
                Some(Fault::WrongLayer)
            } else if self.placements[usize::from(hit.sensor())].origin[0].is_nan() {
                Some(Fault::UnknownSensor)
            } else {
                (hit.time_ns() >= FRAME_NS).then_some(Fault::LateStamp)
            }
        })
    }
}
