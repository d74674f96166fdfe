//! The simulated beams that the tests of the model share.

mod calibration;
mod data;
mod evidence;
mod flow;
mod masks;
mod trackers;
mod xenon;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use thresher_kernels::mu3e::pixels::{PixelSettings, Sensors};
use thresher_kernels::mu3e::points::POINTS;
use thresher_kernels::selection::Configuration;
use thresher_layout::Hit;
use thresher_replay::mu3e::simulate::{Conditions, Simulation};

use super::Reading;
use super::stand::{Frame, Sample, TestRig};

/// Of the promised 30 s, Prometheus needs 5 to scrape and 5 to evaluate.
const PROMISED_SECONDS: u32 = 18;
const SAMPLE_FRAMES: usize = 50_000;

struct Beam {
    configuration: Configuration,
    /// Only raw hits have them.
    sensors: Option<Sensors>,
    frames: Vec<Frame>,
    good: Sample,
}

impl Beam {
    fn new(is_raw: bool, rate: f64, frames: usize) -> Self {
        let signal_share = if rate > 0.0 { 1e-3 } else { 0.0 };
        let simulation = Simulation::new(Conditions { rate, signal_share, ..Conditions::default() }).unwrap();
        let points = |number| {
            let words = |hits: Vec<Hit>| {
                hits.iter().flat_map(|hit| [hit.x, hit.y, hit.z]).map(f32::to_bits).collect()
            };
            Vec::from(simulation.event(number).layers.map(words))
        };
        let sensors = is_raw.then(|| simulation.sensors());
        let (configuration, frames): (_, Vec<Frame>) = match &sensors {
            Some(sensors) => (
                PixelSettings::default().configuration(sensors),
                simulation.stream(frames as u64).map(|frame| frame.words().map(Vec::from).into()).collect(),
            ),
            None => {
                (Configuration::preset(&POINTS, "default").unwrap(), (0..frames as u64).map(points).collect())
            }
        };
        Self { good: Sample::judge(&frames, &configuration), configuration, sensors, frames }
    }

    /// After two million good frames.
    fn running(&self) -> TestRig {
        let mut stand = TestRig::new(&self.configuration, false, None);
        assert_eq!(stand.play(Some(&self.good), 70), kinds([]));
        stand
    }

    /// `change` gets each frame with its number.
    fn changed(&self, change: impl Fn(usize, &mut Frame)) -> Sample {
        let mut frames = self.frames.clone();
        frames.iter_mut().enumerate().for_each(|(number, frame)| change(number, frame));
        Sample::judge(&frames, &self.configuration)
    }

    /// Without the hits of a layer at the phi, in degrees, and the z for which `is_dead`.
    fn without(&self, layer: usize, is_dead: impl Fn(f32, f32) -> bool) -> Sample {
        let words = self.configuration.description().shape.item_words();
        let is_alive = |hit: &&[u32]| {
            let [x, y, z] = match &self.sensors {
                Some(sensors) => sensors.position(hit[0]).unwrap(),
                None => [0, 1, 2].map(|axis| f32::from_bits(hit[axis])),
            };
            !is_dead(y.atan2(x).to_degrees(), z)
        };
        self.changed(|_, frame| {
            frame[layer] = frame[layer].chunks(words).filter(is_alive).flatten().copied().collect()
        })
    }

    fn with_setting(&self, setting: &str) -> (Configuration, Sample) {
        let mut configuration = self.configuration.clone();
        configuration.set(setting).unwrap();
        let sample = Sample::judge(&self.frames, &configuration);
        (configuration, sample)
    }
}

static BEAMS: LazyLock<[Beam; 2]> =
    LazyLock::new(|| [false, true].map(|is_raw| Beam::new(is_raw, 1e8, SAMPLE_FRAMES)));

fn kinds<const N: usize>(names: [&str; N]) -> BTreeSet<String> {
    names.map(String::from).into()
}

/// `during` is the feed while the fault lasts, and `edit` what else it changes in each reading.
fn assert_follows(
    stand: &mut TestRig,
    (good, during): (&Sample, Option<&Sample>),
    edit: impl Fn(&mut Reading, bool),
    expected: &BTreeSet<String>,
) {
    let (mut raised, known) = (BTreeSet::new(), stand.health.problems().len());
    for (is_faulty, feed, wanted) in [(true, during, expected), (false, Some(good), &kinds([]))] {
        for second in 1..=PROMISED_SECONDS + 4 {
            edit(&mut stand.reading, is_faulty);
            let lasting = stand.second(feed);
            assert!(
                second < PROMISED_SECONDS || lasting == *wanted,
                "{second} s: {:#?}",
                stand.health.problems()
            );
            raised.extend(lasting);
        }
    }
    assert_eq!(raised, *expected);
    assert_eq!(stand.health.problems().len() - known, expected.len(), "each begins and ends once");
}
