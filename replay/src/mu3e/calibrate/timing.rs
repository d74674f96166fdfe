//! Fits each sensor's time offset and the time-walk, so that the four hits of a track come at one time.

use std::array;

use nalgebra::{DVector, Matrix3x4, Vector1, Vector4};
use thresher_kernels::mu3e::pixels::TOT_VALUES;
use thresher_layout::LAYERS;
use xxhash_rust::xxh3::xxh3_64;

use super::detector::{Detector, LADDERS, ladder_of};
use super::finder::Track;
use super::fit::MEDIAN_CHI2;
use super::least_squares::{Class, Equations, Fit, errors, median};

/// A sensor or a time over threshold with fewer tracks gets no constant of its own.
const MIN_TRACKS: u32 = 8;
/// Smaller offsets are left to the fit, which finds them better.
const MIN_COARSE_NS: f32 = 20.0;
const PRIOR: Class = Class::new(20.0, 0.05);
/// For a sensor that starts from a coarse offset, which may be off by a step or two however well the others agree.
const COARSE_PRIOR: Class = Class::new(20.0, 8.0);

/// Its nodes are the sensors, and then the times over threshold.
pub(super) struct Timing {
    /// What is believed, with what the coincidences have added: the middle of each node's prior.
    start_ns: DVector<f64>,
    believed_ns: DVector<f64>,
    fit: Fit<1>,
    equations: Equations<1>,
    /// Of a hit's time, in the latest tracks.
    pub error_ns: f32,
}

/// For each sensor, and for each time over threshold. What is not determined has no error.
pub(super) struct TimeErrors {
    pub offsets_ns: Vec<Option<f32>>,
    pub walk_ns: Vec<Option<f32>>,
}

impl Timing {
    /// `coarse_ns` is what the coincidences give. A sensor without follows its ladder.
    pub fn new(believed: &Detector, coarse_ns: &[Option<f32>]) -> Self {
        let ladders = Vec::from_iter(believed.sensors.iter().map(|sensor| ladder_of(sensor.id)));
        let of_ladder = |ladder| {
            median(
                coarse_ns.iter().zip(&ladders).filter(|&(_, &own)| own == ladder).filter_map(|(ns, _)| *ns),
            )
        };
        let of_ladders: [_; LADDERS] = array::from_fn(of_ladder);
        let coarse_ns = coarse_ns
            .iter()
            .zip(&ladders)
            .map(|(own, &ladder)| own.or(of_ladders[ladder]).filter(|ns| ns.abs() > MIN_COARSE_NS));
        let nodes = ladders.len() + TOT_VALUES;
        let column = |values: Vec<f32>| DVector::from_vec(values).cast::<f64>().resize_vertically(nodes, 0.0);
        let believed_ns = column(
            believed.sensors.iter().map(|sensor| sensor.time_offset_ns).chain(believed.walk_ns).collect(),
        );

        let shares = (0..nodes)
            .map(|node| Vec::from_iter(ladders.get(node).map(|&ladder| (ladder, Vector1::new(1.0)))));
        let of_sensors = coarse_ns.clone().map(|coarse| if coarse.is_some() { 3 } else { 1 });
        let class_of = [vec![0; LADDERS], of_sensors.collect(), vec![2; TOT_VALUES]].concat();
        Self {
            start_ns: &believed_ns + column(coarse_ns.map(Option::unwrap_or_default).collect()),
            believed_ns,
            fit: Fit::new(shares.collect(), vec![PRIOR, PRIOR, PRIOR, COARSE_PRIOR], class_of),
            equations: Equations::new(nodes),
            error_ns: f32::NAN,
        }
    }

    pub fn apply(&self, detector: &mut Detector) {
        set(detector, &(&self.start_ns + self.fit.constants(&self.fit.parameters)));
    }

    pub fn improve(&mut self, tracks: &[Track], detector: &mut Detector) {
        // Three differences of four times that are independent, and have one time's variance.
        let [half, root] = [0.5, 0.5f32.sqrt()];
        let differences =
            Matrix3x4::new(root, -root, 0.0, 0.0, 0.0, 0.0, root, -root, half, half, -half, -half);
        let spread = |track: &Track| differences * Vector4::from(track.map(|stamp| detector.time(stamp)));
        let typical = median(tracks.iter().map(|track| spread(track).norm_squared())).unwrap_or_default();
        self.error_ns = (typical / MEDIAN_CHI2).sqrt().max(detector.time.step_ns / 2.0);

        let sensors = detector.sensors.len();
        self.equations = Equations::new(sensors + TOT_VALUES);
        for (number, track) in (0u64..).zip(tracks) {
            let terms: [_; 2 * LAYERS] = array::from_fn(|term| {
                let (layer, stamp) = (term % LAYERS, track[term % LAYERS]);
                let node = if term < LAYERS { stamp.sensor.into() } else { sensors + usize::from(stamp.tot) };
                (node, differences.column(layer) / -self.error_ns)
            });
            self.equations.add(spread(track) / self.error_ns, &terms, xxh3_64(&number.to_le_bytes()));
        }
        self.fit.improve(&self.equations, 2);
        self.apply(detector);
    }

    /// Gives the detector its last constants.
    pub fn conclude(self, detector: &mut Detector) -> TimeErrors {
        let (sensors, tracks) = (detector.sensors.len(), &self.equations.tracks);
        let mut parameters = self.fit.parameters.clone();
        let mut of_ladders = [0; LADDERS];
        for (sensor, tracks) in detector.sensors.iter().zip(tracks) {
            of_ladders[ladder_of(sensor.id)] += tracks;
        }
        for (parameter, _) in parameters
            .iter_mut()
            .zip(of_ladders.iter().chain(tracks))
            .filter(|&(_, &tracks)| tracks < MIN_TRACKS)
        {
            *parameter = 0.0;
        }
        let is_known = |node: usize| tracks[node] >= MIN_TRACKS;
        let has_moved = |node: usize| {
            detector
                .sensors
                .get(node)
                .map_or(is_known(node), |sensor| of_ladders[ladder_of(sensor.id)] >= MIN_TRACKS)
        };

        // Tracks cannot see a delay of all hits. So the median sensor stays as it was, and so does the mean walk.
        let levelled = |changes: DVector<f64>| {
            let offset = median((0..sensors).filter(|&node| is_known(node)).map(|node| changes[node] as f32));
            let walks = (sensors..changes.len()).map(|node| (changes[node], f64::from(tracks[node])));
            let (walk, hits) =
                walks.fold((0.0, 0.0), |(sum, all), (walk, hits)| (sum + walk * hits, all + hits));
            let common = |node| if node < sensors { offset.unwrap_or_default().into() } else { walk / hits };
            changes.map_with_location(
                |node, _, change| if has_moved(node) { change - common(node) } else { 0.0 },
            )
        };
        let changes = levelled(&self.start_ns - &self.believed_ns + self.fit.constants(&parameters));
        let errors = errors(
            self.fit.deviations(&self.equations).iter().map(|draw| levelled(self.fit.constants(draw))),
        );
        let mut offsets_ns = Vec::from_iter(
            (0..tracks.len()).map(|node| Some(errors.as_ref()?[node]).filter(|_| is_known(node))),
        );
        set(detector, &(&self.believed_ns + changes.map(|ns| (ns * 100.0).round() / 100.0)));
        TimeErrors { walk_ns: offsets_ns.split_off(sensors), offsets_ns }
    }
}

fn set(detector: &mut Detector, nodes_ns: &DVector<f64>) {
    let offsets = detector.sensors.iter_mut().map(|sensor| &mut sensor.time_offset_ns);
    offsets
        .chain(&mut detector.walk_ns)
        .zip(nodes_ns.iter())
        .for_each(|(constant, &ns)| *constant = ns as f32);
}
