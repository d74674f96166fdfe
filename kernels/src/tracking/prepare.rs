//! Makes of a detector's hits the stations that the search expects, on the host and for all backends.
//!
//! Masked hits go, and the others are aligned. Stations without hits are stepped over. Where each layer is a plane,
//! the planes are put in the order of z, and those at one z become one station.

use thresher_layout::{Chunk, ChunkShape, ChunkWriter, Frame};

use super::product::{HitId, TRACK_HEAD_WORDS};
use super::tables::{Alignment, Correction, Mask, MaskedPoint};

/// Planes that are nearer in z lie side by side: no two sensors are so thin.
const SAME_PLANE_MM: f32 = 0.1;

#[derive(Clone, Default)]
struct Layer {
    is_masked: bool,
    /// Both are sorted: the points by x.
    strips: Vec<u32>,
    points: Vec<MaskedPoint>,
    max_reach: f32,
    correction: Option<Correction>,
    /// The hits that are left of the frame in hand, and what the frame calls them.
    words: Vec<u32>,
    ids: Vec<HitId>,
}

impl Layer {
    fn masks(&self, hit: &[u32]) -> bool {
        let is_near = |x: f32, y: f32| {
            let first = self.points.partition_point(|it| it.x < x - self.max_reach);
            let mut near = self.points[first..].iter().take_while(|it| it.x <= x + self.max_reach);
            near.any(|it| it.hides(x, y))
        };
        self.is_masked
            || match *hit {
                [x, y, _] => is_near(f32::from_bits(x), f32::from_bits(y)),
                _ => self.strips.binary_search(&hit[0]).is_ok(),
            }
    }

    fn take(&mut self, number: usize, words: &[u32], item_words: usize) {
        self.words.clear();
        self.ids.clear();
        let correct = self.correction.map(|it| it.apply());
        // A layer with more hits than ids stays too full to be searched.
        let is_too_full = words.len() / item_words > 1 << u16::BITS;
        for (place, hit) in words.chunks_exact(item_words).enumerate() {
            if is_too_full || !self.masks(hit) {
                match (&correct, hit) {
                    (Some(correct), &[x, y, z]) => {
                        self.words.extend(correct([x, y, z].map(f32::from_bits)).map(f32::to_bits))
                    }
                    _ => self.words.extend(hit),
                }
                self.ids.push(HitId::new(number, place));
            }
        }
    }
}

pub(super) struct Preparer {
    layers: Vec<Layer>,
    has_tables: bool,
    /// `None` for strips, whose layers are fixed.
    layers_per_station: Option<usize>,
    /// Of the frame in hand, in order: each station's z, where that counts, and its first layer.
    stations: Vec<(f32, usize)>,
    groups: Vec<Vec<u32>>,
    prepared: ChunkWriter,
    /// For each prepared hit.
    ids: Vec<HitId>,
}

impl Preparer {
    /// The tables may name no layer that the shape lacks.
    pub fn new(shape: ChunkShape, layers_per_station: Option<u32>, mask: Mask, alignment: Alignment) -> Self {
        let (mut layers, has_tables) =
            (vec![Layer::default(); shape.groups()], mask != Mask::default() || !alignment.0.is_empty());
        mask.layers.into_iter().for_each(|layer| layers[usize::from(layer)].is_masked = true);
        mask.strips.into_iter().for_each(|(layer, strip)| layers[usize::from(layer)].strips.push(strip));
        mask.points.into_iter().for_each(|point| layers[usize::from(point.layer)].points.push(point));
        alignment.0.into_iter().for_each(|it| layers[usize::from(it.layer)].correction = Some(it));
        for layer in &mut layers {
            layer.strips.sort_unstable();
            layer.points.sort_by(|one, other| one.x.total_cmp(&other.x));
            layer.max_reach = layer.points.iter().fold(0.0, |most, it| it.reach.max(most));
        }
        Self {
            layers,
            has_tables,
            layers_per_station: layers_per_station.map(|layers| layers as usize),
            stations: Vec::new(),
            groups: vec![Vec::new(); shape.groups()],
            prepared: ChunkWriter::new(shape),
            ids: Vec::new(),
        }
    }

    /// `None` if the chunk is fit to be searched as it is. Otherwise also the id that each hit had.
    pub fn prepare(&mut self, chunk: &Chunk) -> Option<(Chunk<'_>, &[HitId])> {
        if !self.has_tables && chunk.frames().all(|frame| self.is_in_order(frame)) {
            return None;
        }
        self.prepared.clear();
        self.ids.clear();
        for frame in chunk.frames() {
            for (number, (layer, words)) in self.layers.iter_mut().zip(frame.groups()).enumerate() {
                layer.take(number, words, chunk.shape().item_words());
            }
            self.push_frame();
        }
        Some((self.prepared.as_chunk(), &self.ids))
    }

    fn is_in_order(&mut self, frame: Frame) -> bool {
        let Some(each) = self.layers_per_station else { return true };
        list_stations(&mut self.stations, each, self.layers.len(), |layer| frame.group(layer));
        self.stations.array_windows().all(|&[(z, layer), (next_z, next)]| {
            next == layer + each && (each > 1 || next_z - z >= SAME_PLANE_MM)
        })
    }

    fn push_frame(&mut self) {
        let (layers, each) = (&self.layers, self.layers_per_station.unwrap_or(self.layers.len()));
        list_stations(&mut self.stations, each, layers.len(), |layer| &layers[layer].words);
        // The empty stations at the start stay, as a shower that begins later has not entered the detector.
        let first_group = self.stations.first().map_or(0, |&(_, layer)| layer);
        self.stations.sort_by(|one, other| one.0.total_cmp(&other.0));
        self.groups.iter_mut().for_each(Vec::clear);
        let joined = self.stations.chunk_by(|one, next| each == 1 && next.0 - one.0 < SAME_PLANE_MM);
        for (groups, stations) in self.groups[first_group..].chunks_mut(each).zip(joined) {
            for &(_, first) in stations {
                for (group, layer) in groups.iter_mut().zip(&layers[first..]) {
                    group.extend(&layer.words);
                    self.ids.extend(&layer.ids);
                }
            }
        }
        self.prepared.push(self.groups.iter().map(Vec::as_slice));
    }
}

/// Those with hits, in the order of their layers.
fn list_stations<'a>(
    stations: &mut Vec<(f32, usize)>,
    each: usize,
    layers: usize,
    words: impl Fn(usize) -> &'a [u32],
) {
    stations.clear();
    for first in (0..layers).step_by(each) {
        if (first..layers.min(first + each)).any(|layer| !words(layer).is_empty()) {
            let points = if each == 1 { words(first).as_chunks::<3>().0 } else { &[] };
            let sum: f32 = points.iter().map(|&[.., z]| f32::from_bits(z)).sum();
            stations.push((sum / points.len().max(1) as f32, first));
        }
    }
}

/// Makes a frame's tracks name their hits as the detector sent them. `starts` are those of its prepared layers.
pub(super) fn restore_ids(mut tracks: &mut [u32], starts: &[u32], ids: &[HitId]) {
    while let Some(&mut [.., hits]) = tracks.split_off_mut(..TRACK_HEAD_WORDS) {
        for word in tracks.split_off_mut(..hits as usize).expect("a track is whole") {
            *word = ids[starts[HitId(*word).layer()] as usize + HitId(*word).place()].0;
        }
    }
}
