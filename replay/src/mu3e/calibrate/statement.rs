//! Puts what was measured into settings, tables and words.

use anyhow::{Context, Result, anyhow};
use thresher_kernels::mu3e::pixels::{MASK, Mask, PixelSettings, SENSORS, Sensors};
use thresher_kernels::mu3e::settings::DetectorSettings;
use thresher_layout::LAYERS;

use super::detector::Detector;
use super::procedure::{self, Outcome};
use super::quality::Quality;
use crate::calibration::{Calibration, CalibrationJob, Constant};
use crate::mu3e::import::{mask_csv, sensors_csv};

/// The greatest that the selection takes.
pub(crate) const MAX_RESOLUTION_NS: f32 = 32.0;
/// A turn or a shift of a layer is named if it is so many errors.
const CLEAR_SIGMAS: f32 = 4.0;
const MAX_NAMED: usize = 12;

/// `mask` is the one to be written.
pub fn calibrate(job: &CalibrationJob, mask: &Mask) -> Result<Calibration> {
    let mut settings: PixelSettings = job.configuration.settings();
    let sensors: Sensors = job.configuration.table(SENSORS)?.context("there is no sensor table")?;
    let believed = Detector::new(&sensors, mask, &settings);
    let outcome = procedure::run(&believed, job.chunks()?)?;

    let mut calibration = Calibration::of(job.configuration.clone());
    let Outcome { frames, tracks, .. } = outcome;
    calibration.findings.push(format!("{tracks} tracks were found in {frames} frames."));
    let [before, after] =
        outcome.qualities.each_ref().map(|sums| Quality::of(sums).expect("they are its sums"));
    state_settings(&mut calibration, &mut settings, &outcome, [before, after]);
    state_times(&mut calibration, &believed, &outcome);
    state_places(&mut calibration, &believed, &outcome);

    let pictures = before.histograms().into_iter().zip(after.histograms()).map(<[_; 2]>::from);
    calibration.pictures = pictures.chain([outcome.target_misses]).collect();
    settings.time.walk_ns = outcome.detector.walk_ns;
    let sensors = Sensors::new(outcome.detector.sensors)
        .map_err(|why| anyhow!("the sensor table cannot be written: {why}"))?;
    calibration.configuration = settings.configuration(&sensors);
    calibration.tables = vec![(SENSORS, sensors_csv(&sensors)), (MASK, mask_csv(mask))];
    Ok(calibration)
}

fn state_settings(
    calibration: &mut Calibration,
    settings: &mut PixelSettings,
    outcome: &Outcome,
    qualities: [&Quality; 2],
) {
    let Calibration { findings, undetermined, constants, .. } = calibration;
    let mut set = |id: &str, name, setting: &mut f32, measured: Option<(f32, f32)>| {
        let (before, after) =
            (*setting, measured.map_or(*setting, |(value, _)| (value * 100.0).round() / 100.0 + 0.0));
        *setting = after;
        constants.push(Constant {
            part: "setting",
            id: id.into(),
            name,
            before,
            after,
            error: measured.map(|(_, error)| error),
        });
    };
    let from = |before: Option<f64>, digits: usize| {
        before.map_or(String::new(), |before| format!(", where it was {before:.digits$}"))
    };

    let [before, after] = qualities.map(|quality| quality.time_resolution_ns(settings.time.step_ns));
    let measured = after.map(|after| ((after.value as f32).min(MAX_RESOLUTION_NS), after.error as f32));
    set("time", "resolution_ns", &mut settings.time.resolution_ns, measured);
    match after {
        Some(after) => findings.push(format!(
            "The time resolution is {:.1} ns{}.",
            after.value,
            from(before.map(|it| it.value), 1)
        )),
        None => undetermined.push("the time resolution, which is left as it was.".into()),
    }

    let [before, after] = qualities.map(Quality::hit_error_mm);
    let measured = after.zip(qualities[1].least_hit_error_mm(1.0));
    // The fits allow for so much without being told.
    let usual = DetectorSettings::default().hit_error_mm;
    let beyond = |error: f32| (error * error - usual * usual).max(0.0).sqrt();
    let measured = measured.map(|(value, least)| (beyond(value as f32), (value - least) as f32));
    set("detector", "misalignment_mm", &mut settings.space.detector.misalignment_mm, measured);
    match after {
        Some(after) => {
            findings.push(format!("The error of a hit's place is {after:.3} mm{}.", from(before, 3)))
        }
        None => undetermined.push("the error of a hit's place, which is left as it was.".into()),
    }

    for (axis, name) in ["centre_x_mm", "centre_y_mm", "centre_z_mm"].into_iter().enumerate() {
        // It is measured against the layers, and shares their error.
        let of_layer = outcome.places[axis].error.unwrap_or_default();
        let measured = outcome.target.map(|[centre, errors]| (centre[axis], errors[axis].hypot(of_layer)));
        set("target", name, &mut settings.target.centre_mm[axis], measured);
    }
    match (outcome.target, settings.target.centre_mm) {
        (Some(_), [x, y, z]) => {
            findings.push(format!("The target's centre is at x = {x}, y = {y} and z = {z} mm."))
        }
        (None, _) => undetermined.push("the target's centre, which is left as it was.".into()),
    }

    let efficiencies = (0..LAYERS)
        .map(|layer| Some(format!("{:.1}", 100.0 * qualities[1].efficiencies[layer].share()?.value)));
    if let Some(each) = efficiencies.collect::<Option<Vec<_>>>() {
        findings.push(format!(
            "The layers' hit efficiencies are {} %, with gaps and dead sensors.",
            each.join(", ")
        ));
    }
}

fn state_times(
    calibration: &mut Calibration,
    believed: &Detector,
    Outcome { detector, time_errors, .. }: &Outcome,
) {
    let constant = |(part, name), id: usize, [before, after]: [f32; 2], &error| Constant {
        part,
        id: id.to_string(),
        name,
        before,
        after,
        error,
    };
    let walk = Vec::from_iter(time_errors.walk_ns.iter().enumerate().map(|(tot, error)| {
        constant(
            ("time over threshold", "walk_ns"),
            tot,
            [believed.walk_ns[tot], detector.walk_ns[tot]],
            error,
        )
    }));
    let offsets =
        Vec::from_iter(believed.sensors.iter().zip(&detector.sensors).zip(&time_errors.offsets_ns).map(
            |((before, after), error)| {
                constant(
                    ("sensor", "time_offset_ns"),
                    before.id.into(),
                    [before.time_offset_ns, after.time_offset_ns],
                    error,
                )
            },
        ));

    let known = Vec::from_iter(walk.iter().filter(|walk| walk.error.is_some()));
    match known[..] {
        [] => calibration.undetermined.push("the time-walk, which is left as it was.".into()),
        [_] => calibration
            .undetermined
            .push("the time-walk, as the hits have only one time over threshold.".into()),
        [shortest, .., longest] => calibration.findings.push(format!(
            "The time-walk is {:.1} ns at a time over threshold of {}, and {:.1} ns at {}.",
            shortest.after, shortest.id, longest.after, longest.id
        )),
    }
    calibration.findings.extend(changes("The sensors' time offsets", offsets.iter(), "ns", 1));
    let unknown = offsets
        .iter()
        .zip(&believed.sensors)
        .filter(|(offset, sensor)| offset.error.is_none() && !believed.is_masked(sensor));
    calibration.undetermined.extend(lacking(
        "time offset",
        "sensor",
        unknown.map(|(offset, _)| offset),
        "its ladder",
    ));
    calibration.constants.extend(walk.into_iter().chain(offsets));
}

fn state_places(calibration: &mut Calibration, believed: &Detector, Outcome { places, .. }: &Outcome) {
    let of = |part: &'static str| places.iter().filter(move |constant| constant.part == part);
    for Constant { id, name, after, error, .. } in of("layer") {
        if let Some(error) = error.filter(|error| after.abs() > CLEAR_SIGMAS * error) {
            calibration
                .findings
                .push(format!("Layer {id} is corrected by {name} = {after:.3} +- {error:.3}."));
        }
    }
    calibration.findings.extend(changes("The ladders' places on their layers", of("ladder"), "mm", 3));
    calibration.findings.extend(changes("In all, the sensors' places", of("sensor"), "mm", 3));
    if of("layer").any(|constant| constant.error.is_none()) {
        calibration
            .undetermined
            .push("the places of layers, ladders and sensors, which are left as they were.".into());
    } else {
        let ladders = of("ladder").step_by(3).filter(|place| place.error.is_none());
        calibration.undetermined.extend(lacking("place", "ladder", ladders, "its layer"));
        let sensors = of("sensor").step_by(3).zip(&believed.sensors);
        let sensors = sensors.filter(|(place, sensor)| place.error.is_none() && !believed.is_masked(sensor));
        calibration.undetermined.extend(lacking(
            "place",
            "sensor",
            sensors.map(|(place, _)| place),
            "its ladder",
        ));
    }
    calibration.constants.extend_from_slice(places);
}

/// `None` if none is determined.
fn changes<'a>(
    what: &str,
    constants: impl Iterator<Item = &'a Constant>,
    unit: &str,
    digits: usize,
) -> Option<String> {
    let (changes, errors): (Vec<_>, Vec<_>) =
        constants.filter_map(|it| Some(((it.after - it.before).abs(), it.error?))).unzip();
    let most = changes.iter().copied().reduce(f32::max)?;
    let [change, error] = [changes, errors]
        .map(|values| (values.iter().map(|value| value * value).sum::<f32>() / values.len() as f32).sqrt());
    Some(format!(
        "{what} change by {change:.digits$} {unit} r.m.s. and {most:.digits$} at most, with errors of {error:.digits$}."
    ))
}

fn lacking<'a>(
    what: &str,
    part: &str,
    constants: impl Iterator<Item = &'a Constant>,
    whole: &str,
) -> Option<String> {
    let ids = Vec::from_iter(constants.map(|constant| &constant.id[..]));
    let (count, named) = (ids.len(), ids[..ids.len().min(MAX_NAMED)].join(", "));
    let (plural, more) = (if count == 1 { "" } else { "s" }, if count > MAX_NAMED { ", ..." } else { "" });
    (count > 0).then(|| {
        format!("the {what} of {count} {part}{plural} with too few tracks ({named}{more}). Each is left as it was, but for any change of {whole}.")
    })
}
