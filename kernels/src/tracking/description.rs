//! The selections, as the node sees them.

use thresher_layout::ChunkShape;

use super::cuda::{PointKernel, StripKernel};
use super::plots::Plots;
use super::rules::MAX_STATIONS;
use super::selector::{COUNTERS, TrackSelector};
use super::settings::{SECTIONS, Settings};
use super::showers::{self, ShowerSettings, Tree};
use super::strips::geometry::SENSORS;
use super::{cpu, cuda, reference, strips};
use crate::selection::{Configuration, Description, Device, SettingsError};

pub static VELO: Description = Description {
    counters: COUNTERS,
    frame_product: Some(|product| product[0] as usize),
    ptx: Some(cuda::POINTS_PTX),
    histograms: |configuration| Plots::of(configuration).blank(),
    check,
    ..Description::new::<Settings>(
        &"velo",
        ChunkShape::new(MAX_STATIONS as u16, 3),
        SECTIONS,
        |configuration, device| Box::new(selector_of_points(configuration, configuration.settings(), device)),
    )
};

pub static CALORIMETER: Description = Description {
    counters: COUNTERS,
    frame_product: Some(|product| product[0] as usize),
    ptx: Some(cuda::POINTS_PTX),
    histograms: |configuration| Plots::of(configuration).blank(),
    check,
    ..Description::new::<ShowerSettings>(
        &"calorimeter",
        ChunkShape::new(9, 3),
        showers::SECTIONS,
        |configuration, device| {
            let ShowerSettings { search, tree } = configuration.settings();
            Box::new(selector_of_points(configuration, search, device).with_tree(Tree::new(tree, &search)))
        },
    )
};

pub static VELO_STRIPS: Description = Description {
    counters: COUNTERS,
    frame_product: Some(|product| product[0] as usize),
    ptx: Some(cuda::STRIPS_PTX),
    histograms: |configuration| Plots::of(configuration).blank(),
    check: check_strips,
    ..Description::new::<strips::settings::Settings>(
        &"velo-strips",
        ChunkShape::new(SENSORS as u16, 1),
        strips::settings::SECTIONS,
        |configuration, device| Box::new(selector_of_strips(configuration, device)),
    )
};

fn selector_of_strips(configuration: &Configuration, device: Device) -> TrackSelector {
    let settings = configuration.settings();
    let search = match device {
        Device::Reference => strips::searcher(settings, None),
        Device::Cpu(simd) => strips::searcher(settings, Some(simd)),
        Device::Cuda(gpu, simd) => {
            cuda::searcher(gpu, StripKernel::new(settings), strips::searcher(settings, Some(simd)))
        }
    };
    TrackSelector::new(Plots::of(configuration), search)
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
    TrackSelector::new(Plots::of(configuration), search)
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
    Ok(())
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
    Ok(())
}
