//! The selection on raw hits, as the node sees it.

use super::decisions::{LINE, LIVE_FRAMES, MICHEL_TRACKS, WIDENED_FRAMES};
use super::selector::{NEIGHBOUR, PixelSelector};
use crate::mu3e::formulas::geometry::Point;
use crate::mu3e::formulas::screen::Shell;
use crate::mu3e::points::POINTS;
use crate::mu3e::raw::{MASK, MAX_REACH, Mask, Plan, SHAPE, Sensors};
use crate::mu3e::settings::pixels::{PixelSettings, SECTIONS};
use crate::mu3e::settings::{Method, lines};
use crate::mu3e::tally::Tally;
use crate::selection::{Configuration, Counter, Description, SettingsError, Table, TableKind, to_table};

/// The name of the table that holds the [`Sensors`].
pub const SENSORS: &str = "sensors";

pub static PIXELS: Description = Description {
    revision: 2,
    bytes_lost_at_edges: 350,
    reasons: &[LINE, NEIGHBOUR],
    counters: &[
        Counter { name: LIVE_FRAMES, help: "Frames of 64 ns that were searched to the end" },
        Counter {
            name: WIDENED_FRAMES,
            help: "Those of them that were searched with wider cuts than the settings give",
        },
        Counter { name: MICHEL_TRACKS, help: "Positrons from the target in those frames, each counted once" },
        Counter { name: "wrong_layer_frames", help: "Damaged frames with a hit in another layer's group" },
        Counter {
            name: "unknown_sensor_frames",
            help: "Damaged frames with a sensor that the sensor table lacks",
        },
        Counter { name: "late_stamp_frames", help: "Damaged frames with a time stamp past the frame's end" },
    ],
    histograms: |_| {
        let blank = Tally::default();
        blank.histograms().into_iter().chain(blank.pixel_histograms()).collect()
    },
    preset: |_| without_thesis(&PixelSettings::default()),
    retype: |table| Ok(without_thesis(&table.try_into()?)),
    check,
    uses: |configuration, section, key| {
        matches!(section, "time" | "line") || (POINTS.uses)(configuration, section, key)
    },
    tables: &[TableKind { name: SENSORS, required: true }, TableKind { name: MASK, required: false }],
    ptx: Some(crate::mu3e::cuda::PTX),
    joins_stretches: true,
    ..Description::new::<PixelSettings>(&"pixels", SHAPE, SECTIONS, |configuration, device| {
        Box::new(PixelSelector::new(Plan::of(configuration).expect("it has been checked"), device))
    })
};

fn without_thesis(settings: &PixelSettings) -> Table {
    let mut table = to_table(settings);
    table.remove("thesis");
    table
}

impl PixelSettings {
    pub fn without_tables(&self) -> Configuration {
        Configuration::of(&PIXELS, &without_thesis(self))
    }

    pub fn configuration(&self, sensors: &Sensors) -> Configuration {
        let mut configuration = self.without_tables();
        configuration.attach(SENSORS, sensors);
        configuration
    }
}

impl Plan {
    /// `None` without a sensor table.
    pub fn of(configuration: &Configuration) -> Option<Self> {
        let mask = configuration.table(MASK).ok()?.unwrap_or_default();
        Some(Self::new(configuration.settings(), &configuration.table(SENSORS).ok()??, mask))
    }
}

/// In the order of their bits in an [`super::Annotation`]. Another selection has none.
pub fn line_names(configuration: &Configuration) -> Vec<String> {
    let settings =
        (configuration.description().name == PIXELS.name).then(|| configuration.settings::<PixelSettings>());
    settings.iter().flat_map(|settings| lines::with_signal(&settings.line)).map(|line| line.name).collect()
}

fn check(configuration: &Configuration) -> Result<(), SettingsError> {
    let settings: PixelSettings = configuration.settings();
    if settings.space.selection.method == Method::Thesis {
        return configuration
            .refuse("selection.method", "that method knows no times: use --preset thesis on points");
    }
    settings.space.check_together(configuration)?;
    lines::check(&settings.line).or_else(|why| configuration.refuse("[[line]]", &why))?;
    configuration.table::<Mask>(MASK)?;
    let Some(sensors) = configuration.table::<Sensors>(SENSORS)? else { return Ok(()) };
    if Plan::new(settings.clone(), &sensors, Mask::default()).params.reach > MAX_REACH {
        let why = format!("with this resolution, a track could reach past {MAX_REACH} frames");
        return configuration.refuse("time.hit_sigmas", &why);
    }
    let [axis_x, axis_y] = sensors.axis(settings.space.detector.layer_radius_mm);
    for sensor in sensors.iter() {
        let ([x, y, z], layer) = (sensor.position(0x8080), sensor.layer());
        let [x, y] = [x - axis_x, y - axis_y];
        if !Shell::of(layer, &settings.space.detector).holds(Point::new(x, y, z)) {
            let (id, radius) = (sensor.id, x.hypot(y));
            let why = format!(
                "the middle of sensor {id} is at radius {radius:.1} and z {z:.1}, which is not on layer {layer}: is the \
                 table in mm, and do detector.layer_radius_mm and detector.layer_half_length_mm describe it?"
            );
            return Err(SettingsError::BadValue { name: SENSORS.into(), value: "this table".into(), why });
        }
    }
    Ok(())
}
