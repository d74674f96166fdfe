//! The selections, as the node sees them.

use thresher_layout::ChunkShape;

use super::cuda::{PointKernel, StripKernel};
use super::plots::Plots;
use super::prepare::Preparer;
use super::rules::MAX_STATIONS;
use super::selector::{COUNTERS, Searcher, TrackSelector};
use super::settings::{SECTIONS, Settings};
use super::showers::{self, ShowerSettings, Tree};
use super::strips::geometry::{SENSORS, STRIPS};
use super::tables::{ALIGNMENT, Alignment, MASK, Mask};
use super::{cpu, cuda, reference, strips};
use crate::selection::{Configuration, Description, Device, SettingsError, TableKind};

const TABLES: &[TableKind] =
    &[TableKind { name: MASK, required: false }, TableKind { name: ALIGNMENT, required: false }];
/// Up to here, the series of [`super::Correction`] is exact to a microradian.
const MAX_TURN_RAD: f32 = 0.4;

pub static VELO: Description = of_points(Description::new::<Settings>(
    &"velo",
    ChunkShape::new(MAX_STATIONS as u16, 3),
    SECTIONS,
    |configuration, device| Box::new(selector_of_points(configuration, configuration.settings(), device)),
));

pub static CALORIMETER: Description = of_points(Description::new::<ShowerSettings>(
    &"calorimeter",
    ChunkShape::new(9, 3),
    showers::SECTIONS,
    |configuration, device| {
        let ShowerSettings { search, tree } = configuration.settings();
        Box::new(TrackSelector {
            tree: Some(Tree::new(tree, &search)),
            ..selector_of_points(configuration, search, device)
        })
    },
));

pub static VELO_STRIPS: Description = Description {
    ptx: Some(cuda::STRIPS_PTX),
    check: check_strips,
    tables: TABLES.split_at(1).0,
    ..of_tracks(Description::new::<strips::settings::Settings>(
        &"velo-strips",
        ChunkShape::new(SENSORS as u16, 1),
        strips::settings::SECTIONS,
        |configuration, device| Box::new(selector_of_strips(configuration, device)),
    ))
};

const fn of_tracks(base: Description) -> Description {
    Description {
        counters: COUNTERS,
        frame_product: Some(|product| product[0] as usize),
        histograms: |configuration| Plots::of(configuration).blank(),
        ..base
    }
}

const fn of_points(base: Description) -> Description {
    Description { revision: 2, tables: TABLES, ptx: Some(cuda::POINTS_PTX), check, ..of_tracks(base) }
}

fn selector_of_strips(configuration: &Configuration, device: Device) -> TrackSelector {
    let settings = configuration.settings();
    let search = match device {
        Device::Reference => strips::searcher(settings, None),
        Device::Cpu(simd) => strips::searcher(settings, Some(simd)),
        Device::Cuda(gpu, simd) => {
            cuda::searcher(gpu, StripKernel::new(settings), strips::searcher(settings, Some(simd)))
        }
    };
    selector(configuration, None, search)
}

fn selector_of_points(configuration: &Configuration, settings: Settings, device: Device) -> TrackSelector {
    let search = match device {
        Device::Reference => reference::searcher(settings),
        Device::Cpu(simd) => cpu::searcher(settings, simd),
        Device::Cuda(gpu, simd) => {
            let kernel = PointKernel { settings, layers: configuration.description().shape.groups() };
            cuda::searcher(gpu, kernel, cpu::searcher(settings, simd))
        }
    };
    selector(configuration, Some(settings), search)
}

fn selector(configuration: &Configuration, settings: Option<Settings>, search: Searcher) -> TrackSelector {
    let (mask, alignment) = tables_of(configuration).expect("they have been checked");
    let layers_per_station = settings.map(|it| it.detector.layers_per_station);
    let preparer = Preparer::new(configuration.description().shape, layers_per_station, mask, alignment);
    TrackSelector { preparer, search, settings, tree: None, plots: Plots::of(configuration) }
}

fn tables_of(configuration: &Configuration) -> Result<(Mask, Alignment), SettingsError> {
    let (mask, alignment): (Mask, Alignment) =
        (configuration.table(MASK)?.unwrap_or_default(), configuration.table(ALIGNMENT)?.unwrap_or_default());
    let (shape, Mask { layers, strips, points }) = (configuration.description().shape, &mask);
    let masked =
        layers.iter().copied().chain(strips.iter().map(|it| it.0)).chain(points.iter().map(|it| it.layer));
    for (table, last) in [(MASK, masked.max()), (ALIGNMENT, alignment.0.iter().map(|it| it.layer).max())] {
        if let Some(layer) = last.filter(|&layer| usize::from(layer) >= shape.groups()) {
            configuration
                .refuse(table, &format!("it names layer {layer}, and the last is {}", shape.groups() - 1))?;
        }
    }
    match shape.item_words() {
        1 if !points.is_empty() => configuration.refuse(MASK, "this selection has strips, and no points")?,
        3 if !strips.is_empty() => configuration.refuse(MASK, "this selection has points, and no strips")?,
        _ if strips.iter().any(|it| it.1 as usize >= STRIPS) => {
            configuration.refuse(MASK, "a strip is past the last")?
        }
        _ => {}
    }
    if alignment.0.iter().any(|it| it.turn_rad.abs() > MAX_TURN_RAD) {
        configuration.refuse(ALIGNMENT, &format!("a turn is in rad, and may be {MAX_TURN_RAD} at most"))?;
    }
    Ok((mask, alignment))
}

fn check(configuration: &Configuration) -> Result<(), SettingsError> {
    // The search's own sections are a part of these settings too.
    let detector = configuration.settings::<ShowerSettings>().search.detector;
    for (name, [inner, outer]) in
        [("detector.radii_mm", detector.radii_mm), ("detector.covered_radii_mm", detector.covered_radii_mm)]
    {
        if inner > outer {
            configuration.refuse(name, "the smaller comes first")?;
        }
    }
    tables_of(configuration).map(drop)
}

fn check_strips(configuration: &Configuration) -> Result<(), SettingsError> {
    let detector = configuration.settings::<strips::settings::Settings>().detector;
    let [inner, outer] = detector.radii_mm;
    if detector.station_z_mm.array_windows().any(|[z, next]| z + 1.0 > *next) {
        configuration.refuse("detector.station_z_mm", "each must be 1 mm beyond the one before, at least")?;
    }
    if inner >= outer {
        configuration.refuse("detector.radii_mm", "the smaller comes first")?;
    }
    if !(inner..=outer).contains(&detector.phi_boundary_mm) {
        configuration.refuse("detector.phi_boundary_mm", "it must lie within detector.radii_mm")?;
    }
    if detector.stereo_mm.iter().any(|stereo| stereo.abs() >= inner) {
        configuration.refuse("detector.stereo_mm", "a strip must pass inside the inner radius")?;
    }
    tables_of(configuration).map(drop)
}
