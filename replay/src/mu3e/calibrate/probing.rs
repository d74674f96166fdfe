//! Tag and probe: three layers give a clean track, and the fourth is asked for its hit.

use std::ptr;

use thresher_layout::LAYERS;

use super::detector::{Detector, Hit, Point, Stretch, Window};
use super::finder::{Finder, Tag};
use super::fit::{Helix, Kinks};

/// A tag must be beyond doubt a positron on its first way out, or its probe's failure means nothing.
pub(super) const TAG_HIT_ERROR_MM: f32 = 0.08;
const MAX_TAG_KINK_SIGMAS: f32 = 2.5;
const MAX_TAG_TIME_SIGMAS: f32 = 2.5;
const MIN_TAG_SLOPE: f32 = 0.3;
const MAX_TAG_MISS_MM: f32 = 5.0;
/// As multiples of layer 3's radius.
const MIN_TAG_RADIUS: f32 = 0.85;
const MAX_TAG_RADIUS: f32 = 2.3;
const END_MARGIN_MM: f32 = 5.0;
/// The rest of a stretch is left once its pairs have met so many third hits. It bounds the time that crowded hits take.
const MAX_TESTS_A_HIT: usize = 24;

/// A probe looks far, to see what is out of place or of time. Only a hit that is nearly right counts as efficient.
const PROBE_HIT_ERROR_MM: f32 = 0.5;
pub(super) const PROBE_REACH_NS: f32 = 256.0;
pub(super) const IN_TIME_NS: f32 = 72.0;
const IN_PLACE_MM: f32 = 0.25;
const MAX_IN_PLACE_CHI2: f32 = 25.0;

/// A hit that makes a track with a tag.
pub(super) struct Probe<'a> {
    pub hit: &'a Hit,
    pub track: [Point; LAYERS],
    pub kinks: Kinks,
    chi2: f32,
    pub late_ns: f32,
}

impl Probe<'_> {
    pub fn is_in_place(&self) -> bool {
        self.chi2 < MAX_IN_PLACE_CHI2
    }

    pub fn is_in_time(&self) -> bool {
        self.late_ns.abs() < IN_TIME_NS
    }

    /// Time counts only a little, since it is to be measured.
    fn cost(&self) -> f32 {
        self.chi2 + (3.0 * self.late_ns / IN_TIME_NS).powi(2).min(MAX_IN_PLACE_CHI2)
    }
}

/// For each tag that crosses the layer, shows the best of its probes; and whether it has its hit there, unless the
/// tag is too doubtful to say.
pub(super) fn each_tag<'s>(
    stretch: &'s Stretch,
    layer: usize,
    detector: &Detector,
    mut visit: impl FnMut(Option<&Probe>, Option<bool>),
) {
    let reach_ns = MAX_TAG_TIME_SIGMAS * detector.time.resolution_ns.hypot(detector.time.step_ns / 2.0);
    let tagger = Finder { detector, hit_error_mm: TAG_HIT_ERROR_MM, reach_ns };
    let prober = Finder { hit_error_mm: PROBE_HIT_ERROR_MM, ..tagger };
    let [mut in_time, mut far] =
        [IN_TIME_NS, PROBE_REACH_NS].map(|reach_ns| Window::new(&stretch.all[layer], reach_ns));
    let mut thirds = Window::new(&stretch.quiet[layer ^ 1], reach_ns);
    let joins = tagger.joins(layer & 2);
    let probe_with = |tag: &Tag, hits: &'s [Hit], probes: &mut Vec<Probe<'s>>| {
        probes.extend(prober.probe(tag, layer, hits).map(|(hit, kinks, _)| Probe {
            chi2: kinks.chi2(IN_PLACE_MM),
            late_ns: hit.ns - tag.ns(),
            track: tag.with(hit, layer).map(|hit| hit.point),
            hit,
            kinks,
        }));
    };
    let mut probes = Vec::new();
    let mut tests_left = MAX_TESTS_A_HIT * stretch.all.iter().map(Vec::len).sum::<usize>();
    tagger.each_pair(stretch, layer, |pair, ns| {
        let thirds = thirds.around(ns);
        tests_left = tests_left.saturating_sub(thirds.len());
        if tests_left == 0 {
            return;
        }
        let is_inside = (IN_TIME_NS..stretch.length_ns - IN_TIME_NS).contains(&ns);
        let is_usable = |tag: &Tag| is_inside && is_clean(tag, layer, detector);
        let Some(tag) = tagger.tags(pair, layer, thirds).find(is_usable) else { return };
        let (near, third) = (in_time.around(tag.ns()), tag.nearest(layer));
        probes.clear();
        probe_with(&tag, near, &mut probes);
        let is_found = probes.iter().any(Probe::is_in_place);

        // The third hit of a chance tag is another particle's, and so has a partner that does not fit the tag.
        let is_partner = |hit: &&Hit| {
            let [inner, outer] = if layer.is_multiple_of(2) { [hit, third] } else { [third, hit] };
            (hit.ns - third.ns).abs() < 2.0 * reach_ns && joins(inner.point, outer.point)
        };
        let is_sure =
            near.iter().filter(is_partner).all(|hit| probes.iter().any(|probe| ptr::eq(probe.hit, hit)));
        if !is_found {
            probe_with(&tag, far.around(tag.ns()), &mut probes);
        }
        let usable = probes.iter().filter(|probe| probe.is_in_place() || probe.is_in_time());
        visit(usable.min_by(|one, other| one.cost().total_cmp(&other.cost())), is_sure.then_some(is_found));
    });
}

fn is_clean(tag: &Tag, probed: usize, detector: &Detector) -> bool {
    let (settings, radii) = (&detector.settings, detector.settings.layer_radius_mm);
    let positron_radius = (tag.curvature * radii[3] * -settings.field_tesla.signum()).recip();
    let z = tag.nearest(probed).point.z + 1.2 * tag.slope * (radii[probed] - radii[probed ^ 1]);
    tag.kink_sigmas < MAX_TAG_KINK_SIGMAS
        && tag.slope.abs() > MIN_TAG_SLOPE
        && (MIN_TAG_RADIUS..MAX_TAG_RADIUS).contains(&positron_radius)
        && z.abs() < settings.layer_half_length_mm[probed] - END_MARGIN_MM
        && Helix::through(tag.hits[0].point, tag.hits[1].point, tag.curvature).miss(Point::zeros(), settings)
            < MAX_TAG_MISS_MM
}
