//! Which particle made which hits, and the CSV file that says so: a row for each hit of each particle.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use anyhow::{Result, ensure};
use thresher_kernels::tracking::HitId;
use thresher_layout::FrameId;

use super::Detector;
use crate::import::{EXPECTED, FRAME_NAMES, open_table};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Particle {
    /// Its own, within the event.
    pub number: u64,
    pub pdg: i32,
    /// NaN where it is not known, as is the pseudorapidity.
    pub momentum_mev: f32,
    pub eta: f32,
    pub is_reconstructible: bool,
    pub is_long: bool,
    /// In a shower: the nearest charged particle that it stems from, and the photon that made it. 0 is none.
    pub parent: u64,
    pub photon: u64,
    pub hits: Vec<HitId>,
}

pub fn write_header(detector: Detector, out: &mut impl Write) -> Result<()> {
    let of_showers = if detector == Detector::Calorimeter { ",parent,photon" } else { "" };
    Ok(writeln!(out, "frame,particle,layer,hit,pdg,p,eta,reconstructible,long{of_showers}")?)
}

pub fn write(detector: Detector, frame: u64, particles: &[Particle], out: &mut impl Write) -> Result<()> {
    for particle @ Particle { number, pdg, momentum_mev, eta, parent, photon, .. } in particles {
        let [reconstructible, long] = [particle.is_reconstructible, particle.is_long].map(u8::from);
        let mut rest = format!("{pdg},{momentum_mev},{eta},{reconstructible},{long}");
        if detector == Detector::Calorimeter {
            rest += &format!(",{parent},{photon}");
        }
        particle
            .hits
            .iter()
            .try_for_each(|hit| writeln!(out, "{frame},{number},{},{},{rest}", hit.layer(), hit.place()))?;
    }
    Ok(())
}

/// What is said of a particle is taken from its first row.
pub fn read(path: &Path, detector: Detector) -> Result<BTreeMap<FrameId, Vec<Particle>>> {
    let table = open_table(path, &EXPECTED)?;
    let (run, frame) = (table.find_run_column()?, table.any_column(FRAME_NAMES)?);
    let [number, layer, hit, reconstructible] =
        ["particle", "layer", "hit", "reconstructible"].map(|name| table.column(name));
    let (number, layer, hit, reconstructible) = (number?, layer?, hit?, reconstructible?);
    let [pdg, momentum, eta, long, parent, photon] =
        ["pdg", "p", "eta", "long", "parent", "photon"].map(|name| table.find_column(name));
    let (pdg, momentum, eta, long, parent, photon) = (pdg?, momentum?, eta?, long?, parent?, photon?);
    let is_like_pdg = |name: &str| pdg.is_none() && (name.contains("pdg") || name.contains("pid"));
    let like_pdg = table.unused_columns(is_like_pdg);
    let last_layer = detector.description().shape.groups() as u64 - 1;

    let mut events = BTreeMap::<FrameId, BTreeMap<u64, Particle>>::new();
    table.for_each_row(|row| {
        row.refuse_unused(&like_pdg, |_| true, "electrons would count. Name it `pdg`")?;
        let given = |column: Option<usize>| column.filter(|&column| !row.is_blank(column));
        let real = |column| given(column).map_or(Ok(f64::NAN), |column| row.number(column, "a number"));
        let whole = |column| given(column).map_or(Ok(0), |column| row.whole(column, u64::MAX));
        let run = run.read(&row)?;
        let particle = Particle {
            number: row.whole(number, u64::MAX)?,
            pdg: real(pdg)? as i32,
            momentum_mev: given(momentum).map_or(Ok(f32::NAN), |column| row.large_number(column))?,
            eta: real(eta)? as f32,
            is_reconstructible: row.flag(reconstructible)?,
            is_long: given(long).map_or(Ok(false), |long| row.flag(long))?,
            parent: whole(parent)?,
            photon: whole(photon)?,
            hits: Vec::new(),
        };
        let hit =
            HitId::new(row.whole(layer, last_layer)? as usize, row.whole(hit, u16::MAX.into())? as usize);
        let event = events.entry(FrameId { run, frame: row.whole(frame, u64::MAX)? }).or_default();
        event.entry(particle.number).or_insert(particle).hits.push(hit);
        Ok(())
    })?;
    ensure!(!events.is_empty(), "{} has no rows", path.display());
    Ok(events.into_iter().map(|(id, particles)| (id, particles.into_values().collect())).collect())
}
