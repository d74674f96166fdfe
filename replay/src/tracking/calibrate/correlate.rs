//! A first alignment of planes in a beam, before any track can be found.
//!
//! The beam is nearly parallel, so the hits of one particle in two planes differ by the planes' offset. Among all
//! pairs of hits of one event, these make a peak.

use std::collections::HashMap;

use super::rigid::{Motion, RigidFit, Xy};

const MAX_PAIRS: usize = 30_000;
/// The peak is sought in windows of two cells by two. A beam that spreads more needs larger ones.
const CELLS_MM: [f64; 3] = [0.1, 0.4, 1.6];
const TURN_STEP_RAD: f64 = 0.01;
const TURN_STEPS: i32 = 10;
/// The excess of the peak over its surroundings, in standard deviations.
const MIN_SIGNIFICANCE: f64 = 3.5;

/// The motion that carries a plane onto another. `events` gives the hits in the one and in the other.
pub fn correlate<'a>(events: impl Iterator<Item = (&'a [Xy], &'a [Xy])>) -> Option<Motion> {
    let pairs =
        events.flat_map(|(from, to)| from.iter().flat_map(move |&from| to.iter().map(move |&to| (from, to))));
    let pairs = Vec::from_iter(pairs.take(MAX_PAIRS));
    // The least turn goes first, and keeps a tie.
    let turns =
        (0..=2 * TURN_STEPS).map(|step| TURN_STEP_RAD * f64::from((step + 1) / 2 * (1 - step % 2 * 2)));
    let peaks = CELLS_MM.into_iter().flat_map(|cell| turns.clone().map(move |turn| (cell, turn)));
    let peaks = peaks.filter_map(|(cell, turn)| Some((peak(&pairs, turn, cell)?, cell)));
    let ((significance, mut motion), cell) =
        peaks.reduce(|best, next| if next.0.0 > best.0.0 { next } else { best })?;
    for _ in 0..5 {
        let mut fit = RigidFit::default();
        for (from, to) in pairs.iter().map(|&(from, to)| (motion.apply(from), to)) {
            if (from[0] - to[0]).hypot(from[1] - to[1]) < 2.0 * cell {
                fit.add(from, to);
            }
        }
        motion = motion.then(Some(fit).filter(|fit| fit.pairs > 0.0)?.motion());
    }
    (significance >= MIN_SIGNIFICANCE).then_some(motion)
}

/// The fullest window, with how far it stands over the ring of cells around it.
fn peak(pairs: &[(Xy, Xy)], turn: f64, cell_mm: f64) -> Option<(f64, Motion)> {
    let (turned, mut counts) = (Motion { shift: [0.0; 2], turn }, HashMap::<[i32; 2], u32>::new());
    let [cos, sin] = turned.apply([1.0, 0.0]);
    for &([x, y], to) in pairs {
        let offset = [to[0] - (cos * x - sin * y), to[1] - (sin * x + cos * y)];
        *counts.entry(offset.map(|mm| (mm / cell_mm).floor() as i32)).or_default() += 1;
    }
    // Of the square with this half side around a corner of cells.
    let around = |[x, y]: [i32; 2], half: i32| {
        let cells = (-half..half).flat_map(|dx| (-half..half).map(move |dy| [x + dx, y + dy]));
        cells.filter_map(|cell| counts.get(&cell)).sum::<u32>()
    };
    let fullest = counts.values().max()?;
    let full = counts.iter().filter(|&(_, count)| 2 * count > *fullest);
    let corners = full.flat_map(|(&[x, y], _)| [[x, y], [x + 1, y], [x, y + 1], [x + 1, y + 1]]);
    let (inside, corner) = corners.map(|corner| (around(corner, 1), corner)).max()?;
    let background = f64::from(around(corner, 3) - inside) / 8.0;
    let significance = (f64::from(inside) - background) / (f64::from(inside) + background).sqrt();
    Some((significance, Motion { shift: corner.map(|cells| f64::from(cells) * cell_mm), turn }))
}
