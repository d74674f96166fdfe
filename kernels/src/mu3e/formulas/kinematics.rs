//! How well three tracks obey the conservation of momentum and energy, given their errors.
//!
//! A four-hit track has its direction to about 1 % and its momentum to about 6 %. So the sum of three
//! momenta is known far better across the decay plane than within it, and a cut on its plain length
//! wastes most of what the tracks tell.

use super::combine::VertexInput;
use super::geometry::Point;
use super::muon::MUON_MASS_MEV;
use super::vertex_fit::{Symmetric, Vertex, momentum_sum};
use crate::compute::lane::Lane;
use crate::mu3e::settings::DetectorSettings;

pub struct Kinematics<L> {
    /// For a momentum sum of zero: three degrees of freedom.
    pub momentum_chi2: L,
    /// For the muon mass, once the momenta have been made to balance: one degree of freedom.
    pub energy_chi2: L,
}

#[inline(always)]
pub fn kinematics<L: Lane>(
    input: &VertexInput<L>,
    vertex: &Vertex<L>,
    detector: &DetectorSettings,
) -> Kinematics<L> {
    let zero = vertex.chi2.constant(0.0);
    // Moving the vertex along the tracks turns them, which changes the sum of their momenta.
    let turning = vertex.variance * (detector.mev_per_mm().squared() / 3.0);
    let mut covariance = Symmetric { diagonal: Point::new(turning, turning, zero), ..Symmetric::zero(zero) };
    let (mut with_energy, mut energy_variance, mut energy) = (Point::new(zero, zero, zero), zero, zero);
    for (helix, &chord) in input.helices.iter().zip(&input.chords) {
        // The inner hits pin the direction of their chord, so an error in momentum lies along it.
        let inverse_chord = chord.norm2().sqrt().inverse();
        let direction = chord * inverse_chord;
        let along = helix.relative_variance * helix.momentum.squared();
        let pixels = (helix.momentum * inverse_chord * detector.hit_error_mm).squared();
        let across = helix.secant2().sqrt().fma(detector.scattering_mev[0].squared(), pixels);
        covariance.add(across, along - across, direction);
        with_energy = with_energy + direction * along;
        energy_variance = energy_variance + along;
        energy = energy + helix.momentum;
    }

    let momentum = momentum_sum(&input.helices, vertex.point.xy, detector);
    let stiffness = covariance.inverse();
    let lever = stiffness.times(with_energy);
    let excess = energy - MUON_MASS_MEV - lever.dot(momentum);
    Kinematics {
        momentum_chi2: momentum.dot(stiffness.times(momentum)).abs(),
        energy_chi2: excess.squared() / (energy_variance - lever.dot(with_energy)).abs(),
    }
}
