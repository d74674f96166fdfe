//! Where each layer is hit, and which parts of it are dead or hot.
//!
//! The station is round, so a place is judged against the others at its z. That needs no reference, and holds at
//! any beam rate. A cell counts frames and not hits, since one looper can hit it dozens of times.

use std::collections::BTreeMap;

use serde::Serialize;

use super::grid::{Grid, Station};
use crate::inspection::recent::Recent;
use crate::problem::{Kind, Part, Severity, Symptom, counted};

const DEAD_ONE_IN: u64 = 5;
/// The roots of the due and the count must differ by this. With no count at all, that takes a due of 30.
const CLEAR_LACK: f64 = 5.45;
const HOT_TIMES: u64 = 4;
const CLEAR_EXCESS: u64 = 30;
/// A cell is hot too if its hot pixels have so many more frames than all its others.
const MIN_HOT_PIXEL_LEAD: u64 = 2;
/// The beam's polarisation favours one end, but by less than this.
const MAX_Z_ASYMMETRY: u64 = 4;
const MAX_NAMED_LADDERS: usize = 6;

const DEAD_REGION: Kind = Kind {
    name: "dead_region",
    severity: Severity::Warning,
    advice: "Check their power and links. If they cannot be mended, take a new reference.",
};
const HOT_REGION: Kind = Kind {
    name: "hot_region",
    severity: Severity::Warning,
    advice: "Mask the pixels in the front end or, on raw hits, with --mask or `thresher calibrate`.",
};

pub(super) const KINDS: [&Kind; 2] = [&DEAD_REGION, &HOT_REGION];

#[derive(Serialize)]
pub(super) struct Map<'a> {
    pub layer: usize,
    #[serde(flatten)]
    grid: &'a Grid,
    counts: Vec<u64>,
    /// These index `counts`.
    pub dead: Vec<usize>,
    pub hot: Vec<usize>,
}

/// What is dead or hot in the reference too is no news, and is not listed.
pub(super) fn maps<'a>(station: &'a Station, recent: &'a Recent) -> Vec<Map<'a>> {
    let mut maps = maps_of(station, &recent.sums.sample.cells);
    let known = recent.reference.iter().flat_map(|reference| maps_of(station, &reference.cells));
    for (map, known) in maps.iter_mut().zip(known) {
        map.dead.retain(|cell| known.dead.binary_search(cell).is_err());
        map.hot.retain(|cell| known.hot.binary_search(cell).is_err());
    }
    maps
}

/// None if the cells are of another station. They may be followed by as many that count the frames of hot pixels.
pub(super) fn maps_of<'a>(station: &'a Station, cells: &[u64]) -> Vec<Map<'a>> {
    let Some((cells, of_hot_pixels)) = cells.split_at_checked(station.cells()) else { return Vec::new() };
    let layers =
        station.layers.iter().enumerate().filter(|_| [0, cells.len()].contains(&of_hot_pixels.len()));
    let map = |(layer, grid): (usize, &'a Grid)| {
        let own = grid.first_cell..grid.first_cell + grid.cells();
        Map::of(layer, grid, &cells[own.clone()], of_hot_pixels.get(own).unwrap_or_default())
    };
    layers.map(map).collect()
}

impl<'a> Map<'a> {
    /// Hot pixels are kept apart, since many of them would raise every cell's due.
    fn of(layer: usize, grid: &'a Grid, counts: &[u64], of_hot_pixels: &[u64]) -> Self {
        let sensors: Vec<_> = (0..counts.len()).map(|cell| grid.sensor_of(cell)).collect();
        let mut sensor_counts: Vec<_> = grid.names.iter().map(|name| name.map(|_| 0)).collect();
        for (&sensor, count) in sensors.iter().zip(counts) {
            sensor_counts[sensor].iter_mut().for_each(|sum| *sum += count);
        }
        let cell_counts: Vec<_> =
            sensors.iter().zip(counts).map(|(&sensor, &count)| grid.names[sensor].map(|_| count)).collect();
        // A whole sensor shows a lack long before its cells do.
        let of_sensors = judge(&sensor_counts, grid.phi_degrees.len());
        let of_cells = judge(&cell_counts, grid.size()[0]);
        let is_dead = |&cell: &usize| [of_cells[cell], of_sensors[sensors[cell]]].contains(&Condition::Dead);
        let of_hot = |cell: usize| of_hot_pixels.get(cell).copied().unwrap_or_default();
        let is_hot = |&cell: &usize| {
            of_cells[cell] == Condition::Hot || of_hot(cell) > counts[cell] + MIN_HOT_PIXEL_LEAD
        };
        let cells = 0..counts.len();
        let (dead, hot) = (cells.clone().filter(is_dead).collect(), cells.clone().filter(is_hot).collect());
        Self { layer, grid, counts: cells.map(|cell| counts[cell] + of_hot(cell)).collect(), dead, hot }
    }

    /// By their places in the grid's names. A third of the cells make a sensor dead.
    pub fn dead_sensors(&self) -> Vec<usize> {
        self.sensors_with(&self.dead, self.grid.cells_a_sensor.iter().product::<usize>() / 3)
    }

    pub fn symptoms(&self) -> impl Iterator<Item = Symptom> {
        let (dead, hot) = (self.dead_sensors(), self.sensors_with(&self.hot, 1));
        let found = [(DEAD_REGION, "dead", &self.dead, dead), (HOT_REGION, "hot", &self.hot, hot)];
        found.into_iter().filter_map(|(kind, word, cells, sensors)| {
            let (layer, count) = (self.layer, counted(sensors.len() as u64, &format!("{word} sensor")));
            let symptom = kind.symptom(format!("layer {layer} has {count}: {}", self.describe(&sensors)));
            let names: Vec<_> = sensors.iter().map(|&sensor| self.grid.names[sensor]).collect();
            let symptom = symptom.of(Part::Layer(layer)).figure("cells", cells.len());
            (!sensors.is_empty()).then(|| symptom.figure("ladders_and_sensors", names))
        })
    }

    /// The sensors that have so many of these cells.
    fn sensors_with(&self, cells: &[usize], least: usize) -> Vec<usize> {
        let mut tally = BTreeMap::<usize, usize>::new();
        cells.iter().for_each(|&cell| *tally.entry(self.grid.sensor_of(cell)).or_default() += 1);
        tally.into_iter().filter(|&(_, cells)| cells >= least).map(|(sensor, _)| sensor).collect()
    }

    /// Such as "ladder 3 (phi 108°), sensors 0 to 2, 5".
    fn describe(&self, sensors: &[usize]) -> String {
        let mut ladders = BTreeMap::<usize, (f32, Vec<usize>)>::new();
        for &place in sensors {
            let Some([ladder, sensor]) = self.grid.names[place] else { continue };
            let phi = self.grid.phi_degrees[place % self.grid.phi_degrees.len()];
            ladders.entry(ladder).or_insert((phi, Vec::new())).1.push(sensor);
        }
        let describe = |(ladder, (phi, numbers)): (&usize, &mut (f32, Vec<usize>))| {
            numbers.sort_unstable();
            let stretches = numbers.chunk_by(|a, b| a + 1 == *b).map(|stretch| match stretch {
                [first, .., last] => format!("{first} to {last}"),
                _ => stretch[0].to_string(),
            });
            let noun = if numbers.len() == 1 { "sensor" } else { "sensors" };
            format!("ladder {ladder} (phi {phi:.0}°), {noun} {}", Vec::from_iter(stretches).join(", "))
        };
        let mut parts: Vec<_> = ladders.iter_mut().take(MAX_NAMED_LADDERS).map(describe).collect();
        parts.extend(
            (ladders.len() > parts.len()).then(|| format!("and more, on {} ladders in all", ladders.len())),
        );
        parts.join("; ")
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Condition {
    Fine,
    Dead,
    Hot,
}

/// `counts` runs ring after ring, and has `None` where there is no sensor.
fn judge(counts: &[Option<u64>], columns: usize) -> Vec<Condition> {
    // The upper quartile stands even if half of a ring is dead.
    let level = |ring: &[Option<u64>]| {
        let mut present: Vec<_> = ring.iter().flatten().copied().collect();
        let place = present.len().saturating_sub(1) * 3 / 4;
        if present.is_empty() { 0 } else { *present.select_nth_unstable(place).1 }
    };
    let levels: Vec<_> = counts.chunks(columns.max(1)).map(level).collect();
    let condition = |(place, count): (usize, &Option<u64>)| {
        // A whole dead ring shows only against its mirror image.
        let due = levels[place / columns].max(levels[levels.len() - 1 - place / columns] / MAX_Z_ASYMMETRY);
        match *count {
            Some(count)
                if count * DEAD_ONE_IN < due && (due as f64).sqrt() - (count as f64).sqrt() > CLEAR_LACK =>
            {
                Condition::Dead
            }
            Some(count) if count > HOT_TIMES * due + CLEAR_EXCESS => Condition::Hot,
            _ => Condition::Fine,
        }
    };
    counts.iter().enumerate().map(condition).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::inspection::recent::Sums;
    use crate::inspection::reference::Reference;

    /// Layer 0 has 48 columns and 24 rows. Its first ladder is number 4.
    const COLUMNS: usize = 48;

    fn texts(count: impl Fn(usize, usize) -> u64, earlier: Option<fn(usize, usize) -> u64>) -> Vec<String> {
        let station = Station::nominal([62.0; 4]);
        let cells = |count: &dyn Fn(usize, usize) -> u64| {
            let mut cells =
                Vec::from_iter((0..24 * COLUMNS).map(|cell| count(cell % COLUMNS, cell / COLUMNS)));
            cells.resize(station.cells(), 0);
            cells
        };
        let mut sums = Sums::default();
        sums.sample.cells = cells(&count);
        let reference = |count| Reference { cells: cells(&count), ..Reference::default() };
        let recent = Recent::new(sums, [0.0; 2], earlier.map(reference).map(Arc::new), true);
        maps(&station, &recent).iter().flat_map(Map::symptoms).map(|symptom| symptom.text).collect()
    }

    #[test]
    fn dead_and_hot_places_are_named_by_ladder_and_sensor() {
        let count = |column, row| match (column, row) {
            (6..12, 0..12 | 20..) => 3,
            (30, 9) => 900,
            _ => 100,
        };
        let dead = "layer 0 has 4 dead sensors: ladder 5 (phi -135°), sensors 0 to 2, 5";
        assert_eq!(texts(count, None), [dead, "layer 0 has 1 hot sensor: ladder 1 (phi 45°), sensor 2"]);
    }

    #[test]
    fn a_dead_half_is_found_whichever_way_it_is_cut() {
        assert!(texts(|column, _| 200 * (column / 24) as u64, None)[0].contains("24 dead sensors"));
        assert!(texts(|_, row| 200 * (row / 12) as u64, None)[0].contains("24 dead sensors"));
    }

    #[test]
    fn what_the_reference_has_dead_too_is_not_listed() {
        let texts =
            texts(|column, _| 100 * u64::from(column >= 12), Some(|column, _| 100 * u64::from(column >= 6)));
        assert_eq!(texts, ["layer 0 has 6 dead sensors: ladder 5 (phi -135°), sensors 0 to 5"]);
    }

    #[test]
    fn few_counts_prove_nothing() {
        assert!(texts(|column, _| u64::from(column >= 6), None).is_empty());
        assert!(texts(|column, row| (column + row) as u64 % 7, None).is_empty());
    }
}
