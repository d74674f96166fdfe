//! Checks the hits, puts them into their zones, and looks up where they lie.

use std::ops::Range;

use thresher_layout::Reason;

use super::geometry::{Geometry, SENSORS, STRIPS, ZONE_STRIPS, ZONES, zone_of};
use super::scan::Pairs;
use super::settings::Settings;
use crate::compute::simd::MAX_LANES;
use crate::tracking::event::{Event, SearchResult};
use crate::tracking::product::HitId;

/// By sensor, then by zone, then in the input's order.
#[derive(Default)]
pub struct Hits {
    /// An R hit's radius and z, and a phi hit's direction. Those of a repeat are NaN, so no track takes it.
    pub values: Pairs,
    pub ids: Vec<HitId>,
    /// It is on a track of four R hits or more.
    pub is_used: Vec<bool>,
    starts: Vec<usize>,
}

/// The limit on zones cannot be met by a sensor with more.
pub fn check_size(event: Event<1>, settings: &Settings) -> Result<(), Reason> {
    let fits = event.fullest_layer() <= ZONES as u32 * settings.limits.hits_per_zone;
    if fits { Ok(()) } else { Err(Reason::TooManyHits) }
}

impl Hits {
    #[inline(always)]
    pub fn zone(&self, sensor: usize, zone: usize) -> Range<usize> {
        self.starts[ZONES * sensor + zone]..self.starts[ZONES * sensor + zone + 1]
    }

    #[inline(always)]
    pub fn value(&self, hit: usize) -> [f32; 2] {
        [f32::from_bits(self.values[0][hit]), f32::from_bits(self.values[1][hit])]
    }

    #[inline(always)]
    pub fn module(&self, hit: u16) -> usize {
        self.ids[usize::from(hit)].layer() / 2
    }

    pub fn sort(&mut self, event: Event<1>, geometry: &Geometry, settings: &Settings) -> SearchResult {
        check_size(event, settings)?;
        if event.items[event.span(0..SENSORS)].iter().fold(0, |most, &[strip]| strip.max(most))
            >= STRIPS as u32
        {
            return Err(Reason::Damaged);
        }
        self.values.iter_mut().for_each(|column| column.resize(event.hits() + MAX_LANES, 0));
        self.ids.resize(event.hits(), HitId::default());
        self.is_used.clear();
        self.is_used.resize(event.hits(), false);
        self.starts.clear();
        let (mut end, mut repeats) = (0, 0);
        for sensor in 0..SENSORS {
            let strips = event.layer(sensor).iter().map(|&[strip]| strip as usize);
            let (mut next, mut seen) = ([0; ZONES], [0_u64; STRIPS / 64]);
            strips.clone().for_each(|strip| next[zone_of(sensor, strip)] += 1);
            for next in &mut next {
                if *next > settings.limits.hits_per_zone as usize {
                    return Err(Reason::TooManyHits);
                }
                self.starts.push(end);
                end += std::mem::replace(next, end);
            }
            for (place, strip) in strips.enumerate() {
                let (next, bit) = (&mut next[zone_of(sensor, strip)], 1 << (strip % 64));
                let is_repeat = seen[strip / 64] & bit != 0;
                let value = match sensor % 2 {
                    _ if is_repeat => [f32::NAN; 2],
                    0 => [geometry.radii[strip % ZONE_STRIPS], geometry.z[sensor / 2]],
                    _ => geometry.direction(sensor / 2, strip),
                };
                [self.values[0][*next], self.values[1][*next]] = value.map(f32::to_bits);
                self.ids[*next] = HitId::new(sensor, place);
                seen[strip / 64] |= bit;
                *next += 1;
                repeats += u32::from(is_repeat);
            }
        }
        self.starts.push(end);
        Ok(repeats)
    }
}
