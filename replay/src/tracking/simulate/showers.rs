//! Piles up showers that Geant4 has made (benches/geant4/make-showers), each turned and moved at random.

use std::f64::consts::TAU;
use std::sync::LazyLock;

use anyhow::Result;
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::readout::{Readout, point_words};
use crate::random::Random;
use crate::table::{Expected, Table};
use crate::tracking::truth::Particle;

const SHOWERS_AN_EVENT: f64 = 10.0;
/// Showers start within so far of the z axis, in x and in y.
const HALF_WIDTH_MM: f64 = 50.0;
const PIXEL_MM: f64 = 0.1;
const SPACING_MM: f64 = 10.0;
/// A particle is findable if it crosses so many consecutive planes with so much momentum.
const FINDABLE: (usize, f32) = (4, 20.0);
/// Of those in the library. Some leave no hit, and so have no row.
const SHOWERS: usize = 2000;
/// The particles of a shower are numbered below this.
const NUMBERS_A_SHOWER: u64 = 100_000;

struct Crossing {
    layer: usize,
    at: [f64; 2],
    momentum_mev: f32,
}

type Shower = Vec<(Particle, Vec<Crossing>)>;

static LIBRARY: LazyLock<Vec<Shower>> =
    LazyLock::new(|| read(include_bytes!("showers.csv.gz")).expect("it is sound"));

fn read(packed: &[u8]) -> Result<Vec<Shower>> {
    let table = Table::open("the showers".into(), packed, &Expected { keys: &["shower"], headless: None })?;
    let mut library = Vec::from_iter((0..SHOWERS).map(|_| Shower::new()));
    table.for_each_row(|row| {
        let numbers: Vec<f64> =
            (0..10).map(|column| row.number(column, "a number")).collect::<Result<_>>()?;
        let [shower, number, parent, photon, pdg, layer, x, y, momentum, eta] = numbers[..] else {
            unreachable!()
        };
        let (shower, momentum_mev) = (&mut library[shower as usize], momentum as f32);
        let [number, parent, photon] = [number, parent, photon].map(|number| number as u64);
        let place = shower.iter().position(|(particle, _)| particle.number == number).unwrap_or_else(|| {
            let (pdg, eta) = (pdg as i32, eta as f32);
            shower.push((
                Particle { number, pdg, momentum_mev, eta, parent, photon, ..Particle::default() },
                Vec::new(),
            ));
            shower.len() - 1
        });
        shower[place].1.push(Crossing { layer: layer as usize, at: [x, y], momentum_mev });
        Ok(())
    })?;
    for (particle, crossings) in library.iter_mut().flatten() {
        particle.is_reconstructible = crossings.windows(FINDABLE.0).any(|some| {
            (some[0].layer..).zip(some).all(|(layer, it)| it.layer == layer && it.momentum_mev >= FINDABLE.1)
        });
    }
    Ok(library)
}

pub fn fill(readout: &mut Readout, occupancy: f64, random: &mut Random) {
    for shower in 0..(occupancy * SHOWERS_AN_EVENT).round() as u64 {
        let [x0, y0] = [(); 2].map(|()| random.random_range(-HALF_WIDTH_MM..HALF_WIDTH_MM));
        let (sin, cos) = random.random_range(0.0..TAU).sin_cos();
        let renumber = |number| if number == 0 { 0 } else { shower * NUMBERS_A_SHOWER + number };
        for (particle, crossings) in LIBRARY.choose(random).expect("it has showers") {
            for &Crossing { layer, at: [x, y], .. } in crossings {
                let words = pixel_at([x0 + cos * x - sin * y, y0 + sin * x + cos * y], layer);
                readout.fired.push((layer, words, Some(readout.particles.len())));
            }
            let [number, parent, photon] = [particle.number, particle.parent, particle.photon].map(renumber);
            readout.particles.push(Particle { number, parent, photon, ..particle.clone() });
        }
    }
}

pub fn noise(layer: usize, random: &mut Random) -> [u32; 3] {
    pixel_at([(); 2].map(|()| random.random_range(-HALF_WIDTH_MM..HALF_WIDTH_MM)), layer)
}

fn pixel_at(place: [f64; 2], layer: usize) -> [u32; 3] {
    let [x, y] = place.map(|mm| ((mm / PIXEL_MM).floor() + 0.5) * PIXEL_MM);
    point_words([x, y, SPACING_MM * layer as f64])
}
