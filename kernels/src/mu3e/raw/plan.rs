//! All that the search needs of the settings and the sensors, worked out once.

use std::sync::Arc;

use thresher_layout::{Chunk, LAYERS};
use xxhash_rust::xxh3::xxh3_64;
use zerocopy::FromZeros;

use super::corrections::Corrections;
use super::hit::{FRAME_NS, RawHit, hit_counts, hits_of};
use super::line_cuts::LineCuts;
use super::mask::Mask;
use super::output::FrameSummary;
use super::sensors::{Placement, SENSOR_IDS, Sensors};
use super::tolerances::Tolerances;
use crate::compute::lane::Lane;
use crate::mu3e::formulas::geometry::Point;
use crate::mu3e::formulas::timing::{Span, TimeCuts};
use crate::mu3e::settings::{Line, LineKind, PixelSettings, Settings, lines};

/// The greatest [`PixelParams::reach`] that the backends have room for.
pub(crate) const MAX_REACH: usize = 4;

const MISS_MEV_PER_MM: f32 = 6.0;

#[derive(Clone)]
pub struct Plan {
    /// As they were given, but that the target counts from `axis`.
    given: Arc<PixelSettings>,
    pub tolerances: Tolerances,
    /// Those given, widened for the tolerances.
    pub settings: PixelSettings,
    /// The x and y of the layers' own axis. The search needs them to lie around it, so hits are placed from there.
    pub axis: [f32; 2],
    /// What the stages go by. Their seeds allow for a target off the axis, and their threshold for every line.
    pub space: Settings,
    pub(crate) params: PixelParams,
    /// Each with its flag in a frame's summary.
    pub(crate) lines: Vec<(Line, FrameSummary)>,
    pub corrections: Arc<Corrections>,
    /// By sensor id. That of an unknown sensor is NaN.
    pub(crate) placements: Arc<[Placement<[f32; 4]>; SENSOR_IDS]>,
    /// A hash of the constants that `calibrate` finds. Tolerances that were measured with others mean nothing.
    pub(crate) calibration: u32,
}

/// What the stages need for raw hits, beyond the settings that points have.
#[derive(Clone, Copy, FromZeros)]
pub(crate) struct PixelParams {
    pub timing: TimeCuts,
    /// A track's hits lie within so many frames of its hit in layer 0.
    pub reach: usize,
    /// Hits are placed with its z taken off. Its x and y are taken off for the track fit, as the search for seeds
    /// needs the layers to lie around the axis.
    pub target: [f32; 3],
    pub lines: LineCuts,
}

impl PixelParams {
    pub fn of(settings: &PixelSettings, lines: LineCuts) -> Self {
        let timing = TimeCuts::of(&settings.time);
        let reach = (timing.hit_gaps[0] / FRAME_NS as f32).ceil() as usize;
        Self { timing, reach, target: settings.target.centre_mm, lines }
    }

    /// When the hits of a frame's tracks may be, from its start.
    pub fn span_of_frame(&self) -> Span<f32> {
        let gap = self.timing.hit_gaps[0];
        Span { earliest: -gap, latest: (FRAME_NS - 1) as f32 + gap }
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
    pub fn new(mut settings: PixelSettings, sensors: &Sensors, mask: Mask) -> Self {
        let ([x, y, z], axis) =
            (settings.target.centre_mm, sensors.axis(settings.space.detector.layer_radius_mm));
        // A target that nobody has measured is where it was mounted: in the middle of the layers.
        let [x, y] = if [x, y] == [0.0; 2] { [x, y] } else { [x - axis[0], y - axis[1]] };
        settings.target.centre_mm = [x, y, z];
        let unknown = Placement { origin: [f32::NAN; 4], row: [0.0; 4], column: [0.0; 4] };
        let mut placements: Box<[_; SENSOR_IDS]> =
            vec![unknown; SENSOR_IDS].try_into().ok().expect("it has that length");
        for sensor in sensors.iter() {
            let placement = &mut placements[usize::from(sensor.id)];
            *placement = sensor.placement();
            placement.origin.iter_mut().zip([axis[0], axis[1], z]).for_each(|(part, middle)| *part -= middle);
        }
        let constants = serde_json::to_vec(&(sensors, settings.time.walk_ns, settings.target));
        let given = Self {
            given: Arc::new(settings.clone()),
            tolerances: Tolerances::default(),
            axis,
            space: settings.space,
            params: PixelParams::new_zeroed(),
            lines: Vec::new(),
            corrections: Arc::new(Corrections::new(sensors, settings.time.walk_ns, mask)),
            placements: placements.into(),
            calibration: xxh3_64(&constants.expect("they are numbers")) as u32,
            settings,
        };
        given.widened(Tolerances::default())
    }

    /// The plan for a chunk whose tracks have shown these.
    pub fn widened(&self, tolerances: Tolerances) -> Self {
        let settings = self.given.widened(tolerances);
        let [x, y, _] = settings.target.centre_mm;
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

        let (params, lines) = (PixelParams::of(&settings, cuts), lines.into_iter().zip(flags).collect());
        Self { tolerances, settings, space, params, lines, ..self.clone() }
    }

    pub fn timing(&self) -> &TimeCuts {
        &self.params.timing
    }

    /// A frame's verdict depends on no frame further away than this.
    pub fn horizon(&self) -> usize {
        self.params.reach + 2
    }

    /// x, y, z, and the time from the start of its frame.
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
