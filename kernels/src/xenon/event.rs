//! What a frame's pulses amount to, and the product: for each frame that has pulses, its event and then its pulses.

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::plan::NONE;
use super::pulse::{Kind, Pulse};
use super::settings::Keys;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
#[repr(u16)]
pub enum Class {
    Quiet,
    #[strum(serialize = "s1_only")]
    S1Only,
    #[strum(serialize = "s2_only")]
    S2Only,
    SingleScatter,
    MultipleScatter,
    /// It has such a pulse, and neither an S1 nor a scatter.
    SingleElectron,
}

const IS_VETOED: u16 = 1;
/// Two words follow the event: the ns from the run's start to the frame's.
const HAS_TIME: u16 = 2;
/// An S2 is so many times as wide as an S1, at least.
const MIN_WIDTH_RATIO: f32 = 4.0;

/// Recordings hold it for ever.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Event {
    /// The frame's place in its chunk.
    pub place: u32,
    pub pulses: u32,
    class: u16,
    flags: u16,
    /// The S2s that count.
    pub scatters: u32,
    /// The places among its pulses of its S1 and of its largest scatter, or all ones.
    s1: u32,
    s2: u32,
}

impl Event {
    pub(super) fn of(place: usize, pulses: &[Pulse], keys: &Keys) -> Self {
        let (settings, time_ns) = (&keys.events, |pulse: &Pulse| pulse.time_ns(keys.pods.sample_ns));
        let of_kind = |kind| pulses.iter().enumerate().filter(move |(_, pulse)| pulse.kind() == kind);
        let s2s = pulses.iter().enumerate().filter(|(_, pulse)| pulse.kind().is_s2());
        let by_area = |(_, one): &(usize, &Pulse), (_, other): &(usize, &Pulse)| {
            one.area_phe.total_cmp(&other.area_phe)
        };
        let s2 = s2s.clone().max_by(by_area).filter(|(_, s2)| s2.area_phe >= settings.min_s2_phe);
        let least =
            s2.map_or(f32::INFINITY, |(_, s2)| settings.min_s2_phe.max(settings.min_s2_share * s2.area_phe));
        let scatters = s2s.clone().filter(|(_, s2)| s2.area_phe >= least);
        let first_ns = scatters.clone().next().map(|(_, first)| time_ns(first));
        let drifts = 0.0..=1e3 * f64::from(settings.max_drift_us);
        let in_time = |s1: &Pulse| first_ns.is_none_or(|first_ns| drifts.contains(&(first_ns - time_ns(s1))));
        let s1 = of_kind(Kind::S1).filter(|(_, s1)| in_time(s1)).max_by(by_area);
        let is_vetoed = s1.is_some_and(|(_, s1)| {
            let is_near = |veto: &Pulse| (time_ns(veto) - time_ns(s1)).abs() <= settings.veto_ns.into();
            of_kind(Kind::Veto).any(|(_, veto)| veto.area_phe >= settings.min_veto_phe && is_near(veto))
        });
        let scatters = scatters.count() as u32;
        let class = match (s1, scatters) {
            (None, 0) if of_kind(Kind::SingleElectron).next().is_some() => Class::SingleElectron,
            (None, 0) => Class::Quiet,
            (Some(_), 0) => Class::S1Only,
            (None, _) => Class::S2Only,
            (Some(_), 1) => Class::SingleScatter,
            (Some(_), _) => Class::MultipleScatter,
        };
        let [s1, s2] = [s1, s2].map(|found| found.map_or(NONE, |(place, _)| place as u32));
        let (place, pulses) = (place as u32, pulses.len() as u32);
        Self { place, pulses, class: class as u16, flags: IS_VETOED * u16::from(is_vetoed), scatters, s1, s2 }
    }

    pub fn class(&self) -> Class {
        let all = [
            Class::Quiet,
            Class::S1Only,
            Class::S2Only,
            Class::SingleScatter,
            Class::MultipleScatter,
            Class::SingleElectron,
        ];
        all.get(usize::from(self.class)).copied().unwrap_or(Class::Quiet)
    }

    /// A veto has seen light at the time of its S1.
    pub fn is_vetoed(&self) -> bool {
        self.flags & IS_VETOED != 0
    }

    pub fn s1<'a>(&self, pulses: &'a [Pulse]) -> Option<&'a Pulse> {
        pulses.get(self.s1 as usize)
    }

    pub fn s2<'a>(&self, pulses: &'a [Pulse]) -> Option<&'a Pulse> {
        pulses.get(self.s2 as usize)
    }

    /// From the frame's start to the S1, or else to the largest scatter or the first pulse.
    pub fn time_ns(&self, pulses: &[Pulse], sample_ns: f32) -> u64 {
        let first = self.s1(pulses).or(self.s2(pulses)).or(pulses.first());
        first.map_or(0, |pulse| pulse.time_ns(sample_ns).round() as u64)
    }

    /// The time from the event's S1 to an S2 that follows it.
    pub fn drift_ns(&self, pulses: &[Pulse], s2: &Pulse, sample_ns: f32) -> Option<f64> {
        let drift = s2.time_ns(sample_ns) - self.s1(pulses)?.time_ns(sample_ns);
        (drift > 0.0 && s2.kind().is_s2()).then_some(drift)
    }

    /// Whether it looks like an S1 and an S2 that have got one name, as with a wrong time between samples.
    pub(super) fn is_misnamed(&self, pulses: &[Pulse], keys: &Keys) -> bool {
        let named = pulses.iter().filter(|it| {
            (it.kind() == Kind::S1 || it.kind().is_s2()) && it.area_phe >= keys.kinds.min_s2_phe
        });
        let Some(largest) = named.clone().max_by(|one, other| one.area_phe.total_cmp(&other.area_phe)) else {
            return false;
        };
        let is_like_its_s1 = |it: &Pulse| {
            it.start < largest.start
                && it.kind().is_s2() == largest.kind().is_s2()
                && MIN_WIDTH_RATIO * it.width_ns() < largest.width_ns()
        };
        matches!(self.class(), Class::S1Only | Class::S2Only)
            && largest.area_phe >= keys.events.min_s2_phe
            && named.clone().any(is_like_its_s1)
    }

    pub(super) fn append_to(mut self, frame_ns: Option<u64>, pulses: &[Pulse], product: &mut Vec<u32>) {
        self.flags |= HAS_TIME * u16::from(frame_ns.is_some());
        for bytes in [self.as_bytes(), frame_ns.as_slice().as_bytes(), pulses.as_bytes()] {
            product.extend_from_slice(<[u32]>::ref_from_bytes(bytes).unwrap_or_default());
        }
    }
}

/// An event, its pulses, and its frame's time if that has one.
pub type StoredEvent<'a> = (&'a Event, &'a [Pulse], Option<u64>);

/// `None` if it is no such product.
pub fn events_in(product: &[u32]) -> Option<Vec<StoredEvent<'_>>> {
    let (mut rest, mut events) = (product.as_bytes(), Vec::new());
    while !rest.is_empty() {
        let (event, mut after) = Event::ref_from_prefix(rest).ok()?;
        let time = after.split_off(..usize::from(event.flags & HAS_TIME != 0) * size_of::<u64>())?;
        let (pulses, after) = <[Pulse]>::ref_from_prefix_with_elems(after, event.pulses as usize).ok()?;
        events.push((event, pulses, u64::read_from_bytes(time).ok()));
        rest = after;
    }
    Some(events)
}
