//! What time stamps add: cuts from the first pair of hits on, and two terms of the score.
//!
//! Times are in ns from whatever origin a backend likes. A hit's is a whole number and a track's a multiple of a
//! quarter, so sums and differences are exact, and no result depends on that origin.

use super::score::softened;
use crate::compute::lane::Lane;
use crate::mu3e::settings::TimeSettings;

/// What follows from the settings in `[time]`.
#[derive(Clone, Copy, Debug, zerocopy::FromZeros)]
pub struct TimeCuts {
    /// Of one hit, with the rounding to a step.
    pub error: f32,
    /// How far a hit may be from the mean of the one, two or three hits before it.
    pub hit_gaps: [f32; 3],
    track_gap: f32,
    track_weight: f32,
    vertex_weight: f32,
}

/// When a track's next hit may be, the ends left out.
#[derive(Clone, Copy)]
pub struct Span<L> {
    pub earliest: L,
    pub latest: L,
}

#[derive(Clone, Copy)]
pub struct TrackTime<L> {
    pub mean: L,
    /// For the four times being one.
    pub chi2: L,
}

impl TimeCuts {
    pub fn of(settings: &TimeSettings) -> Self {
        let TimeSettings { resolution_ns, step_ns, track_weight, vertex_weight, .. } = *settings;
        // Hits of one instant may be a whole step apart, however good the sensor.
        let error = (resolution_ns.squared() + step_ns.squared() / 12.0).sqrt().at_least(step_ns / 2.0);
        let gap = |hits: f32| (settings.hit_sigmas * error * (1.0 + 1.0 / hits).sqrt()).floor() + 0.25;
        let track_gap = settings.track_sigmas * error * 0.5f32.sqrt();
        Self { error, hit_gaps: [1.0, 2.0, 3.0].map(gap), track_gap, track_weight, vertex_weight }
    }

    /// Takes the times of a track's first one, two or three hits. No hit is further from the first than the second
    /// may be, which bounds the frames that a search must see.
    #[inline(always)]
    pub fn span_after<L: Lane, const N: usize>(&self, times: [L; N]) -> Span<L> {
        let (first, widest) = (times[0], self.hit_gaps[0]);
        if N == 1 {
            return Span { earliest: first - widest, latest: first + widest };
        }
        let mut lead = times[1] - first;
        for &time in &times[2..] {
            lead = lead + (time - first);
        }
        let lead = if N == 2 { lead * 0.5 } else { lead.fma(1.0 / N as f32, 0.5).floor() };
        let gap = self.hit_gaps[N - 1];
        Span {
            earliest: first + (lead - gap).at_least(-widest),
            latest: first + (lead + gap).at_most(widest),
        }
    }

    #[inline(always)]
    pub fn track_time<L: Lane>(&self, [a, b, c, d]: [L; 4]) -> TrackTime<L> {
        let (b, c, d) = (b - a, c - a, d - a);
        let lead = (b + c + d) * 0.25;
        let squares = lead.squared().fma(-4.0, b.fma(b, c.fma(c, d.squared())));
        TrackTime { mean: a + lead, chi2: squares * self.error.squared().inverse() }
    }

    /// Of a track that lacks a hit, which is taken to be at the mean of the others.
    #[inline(always)]
    pub fn short_track_time<L: Lane>(&self, [a, b, c]: [L; 3]) -> TrackTime<L> {
        self.track_time([a, b, c, a + ((b - a) + (c - a)).fma(1.0 / 3.0, 0.5).floor()])
    }

    /// Takes the times of a track's hits, of which one may be missing.
    pub fn time_of_hits(&self, times: [Option<f32>; 4]) -> TrackTime<f32> {
        match times {
            [Some(a), Some(b), Some(c), Some(d)] => self.track_time([a, b, c, d]),
            _ => {
                let mut times = times.into_iter().flatten();
                self.short_track_time(std::array::from_fn(|_| times.next().expect("only one is missing")))
            }
        }
    }

    /// When the hits of a third track may be, given the times of two.
    #[inline(always)]
    pub fn span_around<L: Lane>(&self, [one, other]: [L; 2]) -> Span<L> {
        let middle = (other - one).fma(0.5, one);
        Span { earliest: middle - self.hit_gaps[2], latest: middle + self.hit_gaps[2] }
    }

    /// Takes two tracks' times.
    #[inline(always)]
    pub fn coincide<L: Lane>(&self, one: L, other: L) -> L::Mask {
        (one - other).abs().less(one.constant(self.track_gap))
    }

    /// For three tracks' times being one.
    #[inline(always)]
    pub fn vertex_chi2<L: Lane>(&self, [one, other, electron]: [L; 3]) -> L {
        let (one, other) = (one - electron, other - electron);
        one.fma(one - other, other.squared()) * (8.0 / 3.0 / self.error.squared())
    }

    /// A track's penalty, with the term for its times added.
    #[inline(always)]
    pub fn penalise_track<L: Lane>(&self, penalty: L, chi2: L) -> L {
        time_term(chi2).fma(self.track_weight, penalty)
    }

    /// A candidate's score, with the term for its tracks' times added.
    #[inline(always)]
    pub fn penalise_vertex<L: Lane>(&self, score: L, times: [L; 3]) -> L {
        time_term(self.vertex_chi2(times)).fma(self.vertex_weight, score)
    }
}

/// The errors of times are nearly Gaussian, so it softens only far out.
#[inline(always)]
pub fn time_term<L: Lane>(chi2: L) -> L {
    softened(chi2, 20.0)
}

impl<L: Lane> Span<L> {
    #[inline(always)]
    pub fn holds(&self, time: L) -> L::Mask {
        self.earliest.less(time) & time.less(self.latest)
    }
}
