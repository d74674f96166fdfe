//! How well three tracks obey the conservation of momentum and energy, given their errors.
//!
//! A four-hit track has its direction to about 1 % and its momentum to about 6 %. So the sum of three
//! momenta is known far better across the decay plane than within it, and a cut on its plain length
//! wastes most of what the tracks tell.

use super::MUON_MASS_MEV;
use super::geometry::Point;
use super::score::Contender;
use super::vertex_fit::{Symmetric, momentum_sum};
use crate::lane::Lane;
use crate::settings::DetectorSettings;

pub struct Kinematics {
    /// For a momentum sum of zero: three degrees of freedom.
    pub momentum_chi2: f32,
    /// For the muon mass, once the momenta have been made to balance: one degree of freedom.
    pub energy_chi2: f32,
    pub excess: f32,
    pub variance: f32,
    pub volume: f32,
}

#[inline(always)]
pub fn kinematics(contender: &Contender, detector: &DetectorSettings) -> Kinematics {
    let vertex = &contender.vertex;
    let helices = contender.helices();
    // Moving the vertex along the tracks turns them, which changes the sum of their momenta.
    let turning = vertex.variance * detector.mev_per_mm().squared() / 3.0;
    let mut covariance = Symmetric { diagonal: Point::new(turning, turning, 0.0), off: Point::default() };
    let (mut with_energy, mut energy_variance, mut energy) = (Point::default(), 0.0, 0.0);
    for track in &contender.tracks {
        let helix = &track.helix;
        let [a, b] =
            [0, 1].map(|layer| Point::from(contender.frame.layers[layer][track.hits[layer] as usize]));
        // The inner hits pin the direction of their chord, so an error in momentum lies along it.
        let chord2 = (b - a).norm2();
        let direction = (b - a) * chord2.sqrt().inverse();
        let along = helix.relative_variance * helix.momentum.squared();
        let scattering = detector.scattering_mev[0].squared() * helix.secant2().sqrt();
        let across = scattering + (helix.momentum * detector.hit_error_mm).squared() / chord2;
        covariance.add(across, along - across, direction);
        with_energy = with_energy + direction * along;
        energy_variance += along;
        energy += helix.momentum;
    }

    let momentum = momentum_sum(&helices, vertex.point.xy, detector);
    let stiffness = covariance.inverse();
    let lever = stiffness.times(with_energy);
    let excess = energy - MUON_MASS_MEV - lever.dot(momentum);
    let variance = (energy_variance - lever.dot(with_energy)).abs();
    Kinematics {
        momentum_chi2: momentum.dot(stiffness.times(momentum)).abs(),
        energy_chi2: excess.squared() / variance,
        excess,
        variance,
        volume: covariance.trace(),
    }
}
