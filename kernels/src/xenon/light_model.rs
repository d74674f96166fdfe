//! The top array as the search for a position reads it.

use super::channels::{Channel, Channels};
use super::formulas::light::{Bounds, LOG_UNIT, Sensor, distance_squared};
use super::response::{KNOTS, Response};
use super::settings::{Method, PositionSettings};

/// No response is taken to be darker than this share of the brightest, which keeps every sum finite.
const MIN_LIGHT_SHARE: f64 = 1e-8;

/// As the struct of that name in `rules.cuh`.
#[derive(Clone, Copy, zerocopy::IntoBytes, zerocopy::Immutable)]
#[repr(C)]
pub(super) struct Search {
    pub method: Method,
    pub rounds: u32,
    pub spacing_mm: f32,
    pub shrink: f32,
    pub reach_squared: f32,
    /// The responses have been divided by it.
    pub brightest: f32,
    pub bounds: Bounds<f32>,
}

#[derive(Clone)]
pub(super) struct LightModel {
    /// See [`Channels::sensors`].
    pub sensors: Vec<Sensor<f32>>,
    pub search: Search,
}

impl LightModel {
    /// The error says how the responses and the table differ.
    pub fn new(
        settings: &PositionSettings,
        responses: &[Response],
        channels: &Channels,
    ) -> Result<Self, String> {
        let pitch = channels.pitch_mm();
        let rough = [Response::rough(channels.sensors().map(|channel| channel.id).collect(), pitch)];
        let responses = if responses.is_empty() { &rough } else { responses };
        let lights =
            channels.sensors().map(|channel| light_of(channel, responses)).collect::<Result<Vec<_>, _>>()?;
        let brightest =
            lights.iter().flat_map(|(_, light)| light).fold(MIN_LIGHT_SHARE, |most, &light| most.max(light));
        let sensor = |(channel, (width, light)): (&Channel, &(f32, [f64; _]))| {
            let logs = light.map(|light| (light / brightest).max(MIN_LIGHT_SHARE).ln() / f64::from(LOG_UNIT));
            let powers = Response::powers(logs).map(|term| term as f32);
            Sensor { x: channel.x, y: channel.y, width_squared: width * width, powers }
        };
        let search = Search {
            method: settings.method,
            rounds: if settings.method == Method::Centroid { 0 } else { settings.rounds },
            spacing_mm: if settings.spacing_mm == 0.0 { pitch / 2.0 } else { settings.spacing_mm },
            shrink: settings.shrink,
            reach_squared: settings.reach_mm * settings.reach_mm,
            brightest: brightest as f32,
            bounds: bounds(channels, settings.margin_pitches * pitch),
        };
        Ok(Self { sensors: channels.sensors().zip(&lights).map(sensor).collect(), search })
    }
}

/// The width of a channel's response, and its light at the knots.
fn light_of(channel: &Channel, responses: &[Response]) -> Result<(f32, [f64; KNOTS]), String> {
    let place_in = |response: &Response| response.channels.iter().position(|&id| id == channel.id);
    let mut own = responses.iter().filter_map(|response| Some((response, place_in(response)?)));
    let (Some((response, place)), None) = (own.next(), own.next()) else {
        return Err(format!(
            "top channel {} must have exactly one: is it for another channel table? Run `thresher tune` again",
            channel.id
        ));
    };
    if ![0, response.channels.len()].contains(&response.efficiency.len()) {
        return Err(format!(
            "that of channel {} needs an efficiency for each of its channels, or none",
            channel.id
        ));
    }
    let efficiency = f64::from(response.efficiency.get(place).copied().unwrap_or(1.0));
    Ok((response.width_mm, response.light_phe.map(|light| f64::from(light) * efficiency)))
}

fn bounds(channels: &Channels, margin: f32) -> Bounds<f32> {
    let places = channels.top().map(|channel| [channel.x, channel.y]);
    let extent = |axis: usize| {
        let along = places.clone().map(|place| place[axis]);
        [along.clone().reduce(f32::min), along.reduce(f32::max)].map(Option::unwrap_or_default)
    };
    let extents = [extent(0), extent(1)];
    let centre = extents.map(|[low, high]| (low + high) / 2.0);
    let radius = places.map(|place| distance_squared(centre, place)).fold(0.0, f32::max).sqrt();
    // The corner of a square array lies further out than its sides.
    let radius = radius + margin * std::f32::consts::SQRT_2;
    let half_sides = extents.map(|[low, high]| (high - low) / 2.0 + margin);
    Bounds { centre, half_sides, radius_squared: radius * radius }
}
