//! A continuous beam of raw hits: each decay has a time, each hit an error, and frames are cut whatever lies across.

use std::collections::VecDeque;

use rand::RngExt;
use thresher_kernels::mu3e::pixels::{FRAME_NS, GROUPS, RawHit, Sensor, Sensors};
use zerocopy::{FromBytes, IntoBytes};

use super::decay::Particle;
use super::detector::Pixel;
use super::simulation::{Decays, Fired, Simulation};
use crate::parallel::on_all_cores;
use crate::random::normal;

const STAMP_NS: u64 = 8;
/// Signal decays lie so many frames apart, or a multiple, so that none is stored thanks to another.
const SIGNAL_EVERY: u64 = 8;
/// No stamp is early by more frames than this: eight errors at the worst resolution, and the greatest offsets.
const LEAD_FRAMES: u64 = 40;

/// The hits that were stamped within 64 ns.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RawFrame {
    /// Each in the order of time. The unjudged group is empty.
    pub groups: [Vec<RawHit>; GROUPS],
    /// The signal decay that happened in it.
    pub signal: Option<SignalDecay>,
}

impl RawFrame {
    /// As a chunk takes them.
    pub fn words(&self) -> [&[u32]; GROUPS] {
        self.groups.each_ref().map(|hits| <[u32]>::ref_from_bytes(hits.as_bytes()).expect("hits are words"))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct SignalDecay {
    /// From its frame's start.
    pub time_ns: f64,
    /// Two positrons and then the electron.
    pub particles: [Particle; 3],
    /// Those of their first way out, each with its particle's place and its frame.
    pub hits: Vec<(usize, u64, RawHit)>,
}

impl Simulation {
    /// The table that the detector's crew would have.
    pub fn sensors(&self) -> Sensors {
        Sensors::new(self.table(Self::position, 0.0)).expect("each is there once")
    }

    /// The right one.
    pub fn true_sensors(&self) -> Vec<Sensor> {
        self.table(Self::true_position, 1.0)
    }

    fn table(&self, position: fn(&Self, Pixel) -> [f64; 3], share_of_offsets: f64) -> Vec<Sensor> {
        let sensor = |first: Pixel| {
            let [centre, next_column, next_row] =
                [first, first.moved(1, 0), first.moved(0, 1)].map(|it| position(self, it));
            let [column, row] =
                [next_column, next_row].map(|next| [0, 1, 2].map(|axis| next[axis] - centre[axis]));
            let corner = [0, 1, 2].map(|axis| centre[axis] - (row[axis] + column[axis]) / 2.0);
            let [corner, row, column] = [corner, row, column].map(|vector| vector.map(|part| part as f32));
            let mut sensor =
                Sensor::new((first.id().expect("it is on its sensor") >> 16) as u16, corner, row, column);
            sensor.time_offset_ns = (share_of_offsets * self.sensor(first).late_ns) as f32;
            sensor
        };
        Pixel::corners().map(sensor).collect()
    }

    /// The first so many frames of raw hits, in order. At most one in eight holds a signal decay.
    pub fn stream(&self, frames: u64) -> impl Iterator<Item = RawFrame> {
        let mut decays =
            on_all_cores(frames, move |frame| self.stamped(frame, frames)).zip(0u64..).peekable();
        let mut coming = VecDeque::<RawFrame>::new();
        (0..frames).map(move |next| {
            while let Some(((hits, signal), frame)) =
                decays.next_if(|(_, frame)| *frame <= next + LEAD_FRAMES)
            {
                let last = hits.iter().map(|&(frame, _)| frame).fold(frame, u64::max);
                coming.resize(coming.len().max((last - next) as usize + 1), RawFrame::default());
                coming[(frame - next) as usize].signal = signal;
                for (frame, hit) in hits {
                    coming[frame.saturating_sub(next) as usize].groups[RawHit::group_of(hit.pixel_id)]
                        .push(hit);
                }
            }
            let mut frame = coming.pop_front().expect("its own decays have come");
            frame.groups.iter_mut().for_each(|hits| hits.sort_by_key(|hit| hit.time_ns()));
            frame
        })
    }

    /// The hits of one frame's decays, each with the frame that it is stamped in, and its signal.
    fn stamped(&self, frame: u64, frames: u64) -> (Vec<(u64, RawHit)>, Option<SignalDecay>) {
        let random = &mut self.random(frame);
        let may_hold_signal = frame % SIGNAL_EVERY == SIGNAL_EVERY / 2 && frame + 2 < frames;
        let share = if may_hold_signal { self.conditions.signal_share * SIGNAL_EVERY as f64 } else { 0.0 };
        let Decays { count, particles, fired } = self.decays(share.min(1.0), random);
        let starts: Vec<f64> = (0..count).map(|_| random.random_range(0.0..FRAME_NS.into())).collect();

        let places: Vec<_> = (0..particles.len()).filter(|&place| particles[place].signal).collect();
        let mut signal = <[usize; 3]>::try_from(&places[..])
            .map(|places| SignalDecay {
                time_ns: 0.0,
                particles: places.map(|place| particles[place]),
                hits: Vec::new(),
            })
            .ok();
        let stamp = |Fired { pixel, origin, decay, flight_ns }| {
            let error = self.conditions.resolution_ns * normal(random);
            let (over_threshold, walk) = self.conditions.faults.draw_walk(random);
            let late = walk + self.sensor(pixel).late_ns;
            let ticks = ((starts[decay] + flight_ns + error + late) / STAMP_NS as f64).floor() as i64;
            let ns = (frame * u64::from(FRAME_NS)).checked_add_signed(ticks * STAMP_NS as i64)?;
            let frame = Some(ns / u64::from(FRAME_NS)).filter(|&frame| frame < frames)?;
            let hit = RawHit {
                pixel_id: pixel.id()?,
                word: (ns % u64::from(FRAME_NS)) as u32 | over_threshold << 8,
            };
            let track = places.iter().position(|&place| Some(place) == origin.particle);
            if let (Some(signal), Some(track), 0) = (&mut signal, track, origin.leg) {
                signal.time_ns = starts[decay];
                signal.hits.push((track, frame, hit));
            }
            Some((frame, hit))
        };
        (fired.into_iter().filter_map(stamp).collect(), signal)
    }
}
