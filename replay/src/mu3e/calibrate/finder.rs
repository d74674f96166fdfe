//! Finds tracks on a detector whose places and times may be far out.
//!
//! The selection must find every track, quickly. Measuring needs only clean ones, but with windows of any width and
//! with any one layer left out. So three hits make a *tag*, and the fourth layer is *probed* for the track's last hit.

use std::collections::HashSet;
use std::ops::Range;

use thresher_layout::LAYERS;

use super::detector::{Detector, Hit, Point, Stamp, Stretch, Window};
use super::fit::{Kinks, arc, curvature, scattering};

/// A chord is at most so many times the gap between its layers.
const MAX_SLANT: f32 = 1.7;
const MAX_SLOPE: f32 = 2.8;
/// A pair's line may pass the axis this far beyond the target's tip.
const POINTING_MARGIN_MM: f32 = 12.0;
/// Of tracks that are worth aligning with, as multiples of layer 3's.
const RADII: Range<f32> = 0.65..5.0;
const MAX_KINK_SIGMAS: f32 = 4.5;
const MAX_CHI2: f32 = 40.0;
/// It bounds the time that crafted hits can take. A beam of four times the nominal rate stays under it.
const MAX_HITS_IN_TIME: usize = 160;
const MAX_PROBED_HITS: usize = 16;

pub(super) type Track = [Stamp; LAYERS];

#[derive(Clone, Copy)]
pub(super) struct Finder<'a> {
    pub detector: &'a Detector,
    /// How far a hit may be from where the table puts it, r.m.s.
    pub hit_error_mm: f32,
    /// How far apart two hits of a tag may be.
    pub reach_ns: f32,
}

pub(super) struct Tag {
    /// From the inside out.
    pub hits: [Hit; 3],
    pub curvature: f32,
    pub slope: f32,
    /// The change of its slope, over that change's error.
    pub kink_sigmas: f32,
}

impl Tag {
    pub fn ns(&self) -> f32 {
        self.hits.iter().map(|hit| hit.ns).sum::<f32>() / 3.0
    }

    /// The hit next to the layer that is probed.
    pub fn nearest(&self, probed: usize) -> &Hit {
        &self.hits[if probed < 2 { 0 } else { 2 }]
    }

    pub fn with<'a>(&'a self, probe: &'a Hit, probed: usize) -> [&'a Hit; LAYERS] {
        std::array::from_fn(|layer| {
            if layer == probed { probe } else { &self.hits[layer - usize::from(layer > probed)] }
        })
    }
}

impl Finder<'_> {
    fn max_chord2(&self, one: usize, other: usize) -> f32 {
        let radii = self.detector.settings.layer_radius_mm;
        (MAX_SLANT * (radii[one] - radii[other]).abs() + 1.0 + 2.0 * self.hit_error_mm).powi(2)
    }

    /// Says of two points, in this layer and the next, whether a track from the target could join them.
    pub fn joins(&self, layer: usize) -> impl Fn(Point, Point) -> bool + use<> {
        let (settings, max_chord2) = (&self.detector.settings, self.max_chord2(layer, layer + 1));
        let (radius, slack) = (settings.layer_radius_mm[layer], 3.0 * self.hit_error_mm);
        let max_z = settings.target_half_length_mm + POINTING_MARGIN_MM;
        move |inner, outer| {
            let step = outer - inner;
            let chord2 = step.xy().norm_squared();
            chord2 < max_chord2 && {
                let chord = chord2.sqrt();
                (step.z.abs() < MAX_SLOPE * chord + slack)
                    & ((inner.z * chord - step.z * radius).abs() < max_z * chord + slack * radius)
            }
        }
    }

    /// Shows each pair of hits that could be a track's, on the side away from the layer that is probed.
    pub fn each_pair(&self, stretch: &Stretch, probed: usize, mut visit: impl FnMut([Hit; 2], f32)) {
        let paired = if probed < 2 { 2 } else { 0 };
        let (joins, mut partners) =
            (self.joins(paired), Window::new(&stretch.quiet[paired + 1], self.reach_ns));
        for inner in &stretch.quiet[paired] {
            for outer in
                bounded(partners.around(inner.ns)).iter().filter(|outer| joins(inner.point, outer.point))
            {
                visit([*inner, *outer], 0.5 * (inner.ns + outer.ns));
            }
        }
    }

    /// Those that a pair makes with `hits`, which are of the third layer that is not probed.
    pub fn tags(self, [inner, outer]: [Hit; 2], probed: usize, hits: &[Hit]) -> impl Iterator<Item = Tag> {
        let (from, layer, to) =
            if probed < 2 { (inner.point, 2, outer.point) } else { (outer.point, 1, inner.point) };
        let (max_chord2, slope) =
            (self.max_chord2(probed ^ 1, layer), (from.z - to.z) / (from - to).xy().norm());
        // It only saves time: the cut on the kink is tighter.
        let slack = (0.12 + 1.5 * self.hit_error_mm) * (1.0 + slope.abs());
        let is_near = move |hit: &&Hit| {
            let step = hit.point - from;
            let chord2 = step.xy().norm_squared();
            (chord2 < max_chord2) & ((step.z - slope * chord2.sqrt()).powi(2) < slack * slack * chord2)
        };
        let in_order = move |&hit| if probed < 2 { [hit, inner, outer] } else { [inner, outer, hit] };
        bounded(hits).iter().filter(is_near).filter_map(move |hit| self.tag(in_order(hit), probed))
    }

    fn tag(&self, hits: [Hit; 3], probed: usize) -> Option<Tag> {
        let (settings, points) = (&self.detector.settings, hits.map(|hit| hit.point));
        let (steps, curvature) = ([points[1] - points[0], points[2] - points[1]], curvature(points));
        let is_outward = steps[0].xy().dot(&steps[1].xy()) > 0.0;
        // Hit errors can straighten a track.
        let slack = 2e-3 * self.hit_error_mm * settings.layer_radius_mm[3];
        let bend = curvature.abs() * settings.layer_radius_mm[3];
        if !(is_outward && bend * RADII.start < 1.0 + slack && (bend + slack) * RADII.end > 1.0) {
            return None;
        }
        let paths = steps.map(|step| arc(step.xy().norm(), curvature));
        let slope = (points[2].z - points[0].z) / (paths[0] + paths[1]);
        let secant2 = 1.0 + slope * slope;
        let scattered = scattering(curvature, slope, settings)[usize::from(probed < 2)] * secant2;
        let displaced = 2.0 * (self.hit_error_mm * (paths[0].recip() + paths[1].recip())).powi(2);
        let kink_sigmas = (steps[1].z / paths[1] - steps[0].z / paths[0]).abs()
            / ((scattered + displaced) * secant2).sqrt();
        (kink_sigmas < MAX_KINK_SIGMAS).then_some(Tag { hits, curvature, slope, kink_sigmas })
    }

    /// Those of `hits` that make a track with the tag, each with its fit and its chi2.
    pub fn probe<'h>(
        self,
        tag: &Tag,
        probed: usize,
        hits: &'h [Hit],
    ) -> impl Iterator<Item = (&'h Hit, Kinks, f32)> {
        let (from, max_chord2) = (tag.nearest(probed).point, self.max_chord2(probed, probed ^ 1));
        let rise = if probed.is_multiple_of(2) { -tag.slope } else { tag.slope };
        let max_miss = (1.0 + 6.0 * self.hit_error_mm) * (1.0 + tag.slope.abs());
        let is_near = move |hit: &&Hit| {
            let step = hit.point - from;
            step.xy().norm_squared() < max_chord2 && (step.z - rise * step.xy().norm()).abs() < max_miss
        };
        hits.iter().filter(is_near).take(MAX_PROBED_HITS).filter_map(move |hit| {
            let kinks = Kinks::of(tag.with(hit, probed).map(|hit| hit.point), &self.detector.settings);
            let chi2 = kinks.chi2(self.hit_error_mm);
            (chi2 < MAX_CHI2).then_some((hit, kinks, chi2))
        })
    }

    /// No two share a hit: the better fit has it.
    pub fn tracks(&self, stretch: &Stretch) -> Vec<Track> {
        let [mut probes, mut thirds] = [0, 1].map(|layer| Window::new(&stretch.quiet[layer], self.reach_ns));
        let mut found = Vec::new();
        self.each_pair(stretch, 0, |pair, ns| {
            for tag in self.tags(pair, 0, thirds.around(ns)) {
                let fits = self.probe(&tag, 0, probes.around(tag.ns()));
                found.extend(fits.map(|(hit, _, chi2)| (chi2, tag.with(hit, 0).map(|hit| hit.stamp))));
            }
        });
        found.sort_by(|one, other| one.0.total_cmp(&other.0));
        let mut used = HashSet::<_, foldhash::fast::FixedState>::default();
        let is_free = |track: &Track| {
            let keys = track.map(|Stamp { sensor, pixel, ns, .. }| (sensor, pixel, ns));
            keys.iter().all(|key| !used.contains(key)) && keys.into_iter().all(|key| used.insert(key))
        };
        found.into_iter().map(|(_, track)| track).filter(is_free).collect()
    }
}

fn bounded(hits: &[Hit]) -> &[Hit] {
    if hits.len() > MAX_HITS_IN_TIME { &[] } else { hits }
}
