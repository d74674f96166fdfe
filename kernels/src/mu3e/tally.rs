//! The histograms that every backend fills, as one flat list of counts.

use strum::{EnumCount, EnumIter, IntoEnumIterator, IntoStaticStr};
use thresher_layout::histogram::VERDICT;
use thresher_layout::{Axis, Histogram, LAYERS};

use crate::compute::lane::Lane;
use crate::mu3e::candidate::Candidate;
use crate::mu3e::formulas::geometry::Point;
use crate::mu3e::formulas::helix::Helix;
use crate::mu3e::formulas::vertex_fit::VertexSums;
use crate::mu3e::settings::DetectorSettings;

/// A histogram. Its name in recordings and metrics is the variant's, in snake case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Plot {
    HitsLayer0,
    HitsLayer1,
    HitsLayer2,
    HitsLayer3,
    Seeds,
    Tracks,
    PositronMomentum,
    ElectronMomentum,
    TrackRadius,
    TrackTanDip,
    TrackChi2,
    VertexChi2,
    VertexTargetDistance,
    VertexEnergy,
    VertexMomentum,
    Verdict,
}

/// Every histogram has this many bins, and an underflow and an overflow bin.
pub const BINS: usize = 64;
pub const SLOTS_PER_PLOT: usize = BINS + 2;
pub const SLOTS: usize = Plot::COUNT * SLOTS_PER_PLOT;

impl Plot {
    pub const HITS: [Self; LAYERS] = [Self::HitsLayer0, Self::HitsLayer1, Self::HitsLayer2, Self::HitsLayer3];

    /// The label, the lower edge and the width of a bin.
    #[inline(always)]
    pub const fn axis(self) -> (&'static str, f32, f32) {
        match self {
            Self::HitsLayer0 => ("hits in layer 0, a frame", 0.0, 1.0),
            Self::HitsLayer1 => ("hits in layer 1, a frame", 0.0, 1.0),
            Self::HitsLayer2 => ("hits in layer 2, a frame", 0.0, 2.0),
            Self::HitsLayer3 => ("hits in layer 3, a frame", 0.0, 2.0),
            Self::Seeds => ("seeds a frame", 0.0, 2.0),
            Self::Tracks => ("tracks a frame", 0.0, 1.0),
            Self::PositronMomentum => ("positron momentum / MeV", 0.0, 1.0),
            Self::ElectronMomentum => ("electron momentum / MeV", 0.0, 1.0),
            Self::TrackRadius => ("transverse radius / mm", 0.0, 4.0),
            Self::TrackTanDip => ("tan(dip)", -4.0, 0.125),
            Self::TrackChi2 => ("track chi2", 0.0, 1.0),
            Self::VertexChi2 => ("vertex chi2", 0.0, 8.0),
            Self::VertexTargetDistance => ("distance from the target / mm", -16.0, 0.5),
            Self::VertexEnergy => ("sum of energies / MeV", 74.0, 1.0),
            Self::VertexMomentum => ("length of the sum of momenta / MeV", 0.0, 0.5),
            Self::Verdict => ("verdict: 0 dropped, then the reasons in order", 0.0, 1.0),
        }
    }

    /// The place of `value` among all slots: a whole number, still as a lane. NaN underflows.
    #[inline(always)]
    pub(crate) fn slot<L: Lane>(self, value: L) -> L {
        slot_of(self as usize, self.axis(), value)
    }
}

/// A histogram that only raw hits fill. Their slots follow those of every [`Plot`].
#[derive(Clone, Copy, EnumCount, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum PixelPlot {
    TrackTimeChi2,
    TrackLogChi2,
    VertexTimeChi2,
    VertexLogChi2,
    VertexScore,
    VertexMissingEnergy,
    VertexX,
    VertexY,
    VertexZ,
    TargetZ,
}

pub(crate) const ALL_SLOTS: usize = SLOTS + PixelPlot::COUNT * SLOTS_PER_PLOT;

impl PixelPlot {
    /// The label, the lower edge and the width of a bin.
    #[inline(always)]
    pub const fn axis(self) -> (&'static str, f32, f32) {
        match self {
            Self::TrackTimeChi2 => ("chi2 of a track's four times", 0.0, 0.5),
            Self::TrackLogChi2 => ("log(1 + track chi2)", 0.0, 0.125),
            Self::VertexTimeChi2 => ("chi2 of the three tracks' times", 0.0, 0.5),
            Self::VertexLogChi2 => ("log(1 + vertex chi2)", 0.0, 0.125),
            Self::VertexScore => ("score", 0.0, 1.0),
            Self::VertexMissingEnergy => ("muon mass less the sum of energies / MeV", -64.0, 2.0),
            Self::VertexX => ("vertex x / mm", -32.0, 1.0),
            Self::VertexY => ("vertex y / mm", -32.0, 1.0),
            Self::VertexZ => ("vertex z / mm", -64.0, 2.0),
            Self::TargetZ => ("z of a target with the vertex on its surface / mm", -16.0, 0.5),
        }
    }

    #[inline(always)]
    pub(crate) fn slot<L: Lane>(self, value: L) -> L {
        slot_of(Plot::COUNT + self as usize, self.axis(), value)
    }
}

#[inline(always)]
fn slot_of<L: Lane>(plot: usize, (_, low, width): (&str, f32, f32), value: L) -> L {
    // Widths are powers of two, so bin edges are exact.
    let bin = value.fma(1.0 / width, -low / width).at_least(-1.0).at_most(BINS as f32);
    bin.floor() + (plot * SLOTS_PER_PLOT + 1) as f32
}

/// The four slots that a track fills.
#[inline(always)]
pub(crate) fn track_slots<L: Lane>(helix: &Helix<L>, detector: &DetectorSettings) -> [L; 4] {
    let momentum = Plot::PositronMomentum.slot(helix.momentum);
    [
        L::select(helix.is_electron(detector), momentum + SLOTS_PER_PLOT as f32, momentum),
        Plot::TrackRadius.slot(helix.radius.abs()),
        Plot::TrackTanDip.slot(helix.tan_dip),
        Plot::TrackChi2.slot(helix.chi2),
    ]
}

/// The four slots that a frame's best candidate fills.
#[inline(always)]
pub(crate) fn vertex_slots<L: Lane>(chi2: L, sums: &VertexSums<L>) -> [L; 4] {
    [
        Plot::VertexChi2.slot(chi2),
        Plot::VertexTargetDistance.slot(sums.target_distance),
        Plot::VertexEnergy.slot(sums.energy),
        Plot::VertexMomentum.slot(sums.momentum.norm2().sqrt()),
    ]
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tally {
    pub(crate) slots: Box<[u64; ALL_SLOTS]>,
}

impl Default for Tally {
    fn default() -> Self {
        Self { slots: Box::new([0; ALL_SLOTS]) }
    }
}

impl Tally {
    pub fn add(&mut self, other: &Self) {
        self.slots.iter_mut().zip(other.slots.iter()).for_each(|(sum, count)| *sum += count);
    }

    pub(crate) fn subtract(&mut self, part: &Self) {
        self.slots.iter_mut().zip(part.slots.iter()).for_each(|(sum, count)| *sum -= count);
    }

    /// Takes a count for each slot.
    pub(crate) fn add_counts(&mut self, counts: &[u32]) {
        self.slots.iter_mut().zip(counts).for_each(|(sum, &count)| *sum += u64::from(count));
    }

    pub fn clear(&mut self) {
        self.slots.fill(0);
    }

    /// The underflow, the bins and the overflow.
    pub fn counts(&self, plot: Plot) -> &[u64] {
        &self.slots[plot as usize * SLOTS_PER_PLOT..][..SLOTS_PER_PLOT]
    }

    pub fn entries(&self, plot: Plot) -> u64 {
        self.counts(plot).iter().sum()
    }

    pub fn histograms(&self) -> Vec<Histogram> {
        Plot::iter().map(|plot| self.histogram(plot as usize, plot.into(), plot.axis())).collect()
    }

    pub(crate) fn pixel_histograms(&self) -> impl Iterator<Item = Histogram> {
        PixelPlot::iter().map(|plot| self.histogram(Plot::COUNT + plot as usize, plot.into(), plot.axis()))
    }

    fn histogram(&self, plot: usize, name: &str, (label, low, width): (&str, f32, f32)) -> Histogram {
        let axis = Axis { label: label.into(), bins: BINS as u32, low, high: low + width * BINS as f32 };
        let counts = self.slots[plot * SLOTS_PER_PLOT..][..SLOTS_PER_PLOT].to_vec();
        Histogram { name: name.into(), axes: vec![axis], counts }
    }

    /// The counts of those histograms that have its plots' names and sizes.
    pub fn of(histograms: &[Histogram]) -> Self {
        let mut tally = Self::default();
        for (plot, counts) in Plot::iter().zip(tally.slots.chunks_mut(SLOTS_PER_PLOT)) {
            let fits = |histogram: &&Histogram| {
                histogram.name == <&str>::from(plot) && histogram.counts.len() == counts.len()
            };
            if let Some(histogram) = histograms.iter().find(fits) {
                counts.copy_from_slice(&histogram.counts);
            }
        }
        tally
    }

    /// Fills those of `histograms` that have its plots' names. The verdicts are not the selection's to count.
    pub(crate) fn copy_to(&self, histograms: &mut [Histogram]) {
        let names = Plot::iter().map(<&str>::from).chain(PixelPlot::iter().map(<&str>::from));
        for (name, counts) in
            names.zip(self.slots.chunks(SLOTS_PER_PLOT)).filter(|(name, _)| *name != VERDICT)
        {
            if let Some(histogram) = histograms.iter_mut().find(|histogram| histogram.name == name) {
                histogram.counts.copy_from_slice(counts);
            }
        }
    }

    #[inline(always)]
    pub(crate) fn fill<const N: usize>(&mut self, slots: [f32; N]) {
        for slot in slots {
            self.slots[slot as usize] += 1;
        }
    }

    /// For the plots whose axis starts at 0 and has bins of a whole width.
    #[inline(always)]
    pub(crate) fn fill_count(&mut self, plot: Plot, count: usize) {
        let bin = (count / plot.axis().2 as usize).min(BINS);
        self.slots[plot as usize * SLOTS_PER_PLOT + 1 + bin] += 1;
    }

    #[inline(always)]
    pub(crate) fn fill_hits(&mut self, counts: [usize; LAYERS]) {
        for (plot, count) in Plot::HITS.into_iter().zip(counts) {
            self.fill_count(plot, count);
        }
    }

    #[inline(always)]
    pub(crate) fn fill_track(&mut self, helix: &Helix<f32>, detector: &DetectorSettings) {
        self.fill(track_slots(helix, detector));
    }

    #[inline(always)]
    pub(crate) fn fill_vertex(&mut self, best: &Candidate) {
        let [px, py, pz] = best.momentum_mev;
        let (target_distance, energy) = (best.target_distance_mm, best.energy_mev);
        self.fill(vertex_slots(
            best.chi2,
            &VertexSums { target_distance, energy, momentum: Point::new(px, py, pz) },
        ));
    }
}
