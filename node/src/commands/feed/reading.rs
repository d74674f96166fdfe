//! Reads one file of a watched folder, and sends what is new in it.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::Result;
use thresher_layout::ring::{Descriptor, SlotContent};
use thresher_layout::{Chunk, ChunkShape, ChunkWriter, FrameId, Label};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};
use zerocopy::IntoBytes;

use super::history::Entry;
use super::sender::{Body, NewData, Sender};

pub(super) struct Reading<'s, 'a> {
    sender: &'s mut Sender<'a>,
    name: &'s str,
    is_raw: bool,
    /// Run 0 alone is what a file has that states no run.
    has_runs: bool,
    previous_key: u64,
    /// How often each raw chunk has come in this file.
    occurrences: HashMap<u64, u64>,
    /// The frames so far of a chunk that is to be sent again.
    gathered: ChunkWriter,
    /// What is left of the frame numbers that version 0.1 gave the file, and what it added to the file's own.
    by_name: Option<(Range<u64>, u64)>,
    /// A key for the place of the latest frame, whatever it holds. There is none for the first.
    pub last_place: Option<u64>,
    /// The latest frame that was new and had to take another number.
    renumbered: Option<FrameId>,
    /// One that was played before with other hits.
    pub changed_frame: Option<u64>,
}

impl<'s, 'a> Reading<'s, 'a> {
    pub fn new(
        sender: &'s mut Sender<'a>,
        name: &'s str,
        shape: ChunkShape,
        is_raw: bool,
        has_runs: bool,
    ) -> Self {
        sender.begin_file();
        let by_name = sender.history.played.by_name.get(name).map(|frames| (frames.clone(), 0));
        let (gathered, (previous_key, occurrences, last_place, renumbered, changed_frame)) =
            (ChunkWriter::new(shape), Default::default());
        Self {
            sender,
            name,
            is_raw,
            has_runs,
            previous_key,
            occurrences,
            gathered,
            by_name,
            last_place,
            renumbered,
            changed_frame,
        }
    }

    /// Returns false if the feed had to stop first.
    pub fn take(&mut self, Descriptor { label, holds }: Descriptor, slot: &[u8]) -> Result<bool> {
        let (shape, run) = (self.gathered.shape(), u64::from(label.run));
        let bytes = match holds {
            // The file has changed under our hands, and will be read again.
            SlotContent::Loss { .. } if self.is_raw => return Ok(true),
            SlotContent::Loss { chunks } => {
                return self.take_whole(
                    label,
                    hash([run, chunks, self.previous_key]),
                    Body::Loss { chunks },
                    0,
                );
            }
            SlotContent::Chunk { bytes } => &slot[..bytes as usize],
        };
        let chunk = match Chunk::parse(bytes, shape) {
            // Such as the zeros of a file that has its size before its data.
            Ok(chunk) if chunk.frame_count() == 0 => return Ok(true),
            Ok(chunk) if !self.is_raw => return self.take_frames(label, &chunk),
            parsed => parsed.ok(),
        };
        let content = shape.used_parts(bytes).iter().fold(run, |seed, part| xxh3_64_with_seed(part, seed));
        let occurrence = *self.occurrences.entry(content).and_modify(|count| *count += 1).or_default();
        // Chunks with no hits are alike, and are told apart by what comes before them.
        let is_empty = chunk.as_ref().is_some_and(|chunk| chunk.words().is_empty());
        let key = hash([content, if is_empty { self.previous_key } else { occurrence }]);
        self.take_whole(label, key, Body::Chunk(bytes), chunk.map_or(0, |chunk| chunk.frame_count() as u64))
    }

    fn take_whole(&mut self, label: Label, key: u64, body: Body, frames: u64) -> Result<bool> {
        self.previous_key = key;
        if self.played_by_name(label, frames) == Some(frames) {
            self.sender.history.note(Entry::Keys(vec![key]))?;
        }
        match self.sender.place_in_doubt(key) {
            Some(_) => self.sender.send_again(key, body),
            None if self.is_known(key) => Ok(true),
            None => self.send(label, None, body, &[key], frames),
        }
    }

    fn take_frames(&mut self, label: Label, chunk: &Chunk) -> Result<bool> {
        let (mut keys, mut words) = (Vec::new(), Vec::new());
        for (frame, number) in chunk.frames().zip(label.first_frame..) {
            words.clear();
            frame.pack_into(&mut words);
            // With no run of its own, only what comes before it tells an empty frame from that of another file.
            let context = if !self.has_runs && frame.words().is_empty() { self.previous_key } else { 0 };
            let key = xxh3_64_with_seed(words.as_bytes(), hash([label.run.into(), number, context]));
            self.last_place = (self.previous_key != 0).then(|| hash([number, self.previous_key]));
            if !self.is_known(key) && self.last_place.is_some_and(|place| self.is_known(place)) {
                self.changed_frame = Some(number);
            }
            self.previous_key = key;
            keys.push(key);
        }
        if let Some(played @ 1..) = self.played_by_name(label, keys.len() as u64) {
            self.sender.history.note(Entry::Keys(keys[..played as usize].into()))?;
        }
        let mut start = 0;
        while start < keys.len() {
            let new = keys[start..].iter().take_while(|&&key| !self.is_known(key)).count();
            let first = label.first_frame + start as u64;
            let goes_on = if new == 0 {
                // Frames that are merely numbered like others have no played ones after them.
                let renumbered = self.renumbered.filter(|earlier| earlier.run == label.run);
                self.changed_frame = self.changed_frame.or(renumbered.map(|earlier| earlier.frame));
                self.gather(keys[start], chunk, start)?
            } else {
                let (words, keys) = (chunk.stretch(start..start + new).packed(), &keys[start..][..new]);
                let is_sent =
                    self.send(label, Some(first), Body::Chunk(words.as_bytes()), keys, new as u64)?;
                self.renumbered = (self.sender.shift > 0).then_some(FrameId { run: label.run, frame: first });
                is_sent
            };
            if !goes_on {
                return Ok(false);
            }
            start += new.max(1);
        }
        Ok(true)
    }

    /// A chunk in doubt is put together from its frames, since this file may have them in other chunks.
    fn gather(&mut self, key: u64, chunk: &Chunk, frame: usize) -> Result<bool> {
        let Some((place, frames)) = self.sender.place_in_doubt(key) else { return Ok(true) };
        if place != self.gathered.frame_count() {
            self.gathered.clear();
        }
        if place == self.gathered.frame_count() {
            self.gathered.push(chunk.frame(frame).groups());
        }
        if self.gathered.frame_count() < frames {
            return Ok(true);
        }
        let words = self.gathered.as_chunk().with_note(chunk.note()).packed();
        self.sender.send_again(key, Body::Chunk(words.as_bytes()))
    }

    fn send(
        &mut self,
        label: Label,
        first_frame: Option<u64>,
        body: Body,
        keys: &[u64],
        frames: u64,
    ) -> Result<bool> {
        let run = self.has_runs.then_some(label.run);
        self.sender.send(self.name, NewData { body, keys, frames, run, first_frame })
    }

    fn is_known(&self, key: u64) -> bool {
        self.sender.history.played.keys.contains(&key)
    }

    /// How many frames of this chunk version 0.1 has played. `None` if it did not come as far.
    fn played_by_name(&mut self, label: Label, frames: u64) -> Option<u64> {
        let (left, shift) = self.by_name.as_mut()?;
        if frames > 0 {
            *shift = left.start.saturating_sub(label.first_frame).max(*shift);
            left.start = label.first_frame + *shift + frames;
        }
        Some(left.end.checked_sub(left.start - frames)?.min(frames))
    }
}

fn hash<const N: usize>(words: [u64; N]) -> u64 {
    xxh3_64(words.as_bytes())
}
