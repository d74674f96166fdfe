//! The chunk parser against the writer, and against bytes from anywhere.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use thresher_layout::chunk::to_words;
use thresher_layout::{BrokenChunk, Chunk, ChunkShape, ChunkWriter, Hit, LAYERS, PointFrame};
use zerocopy::IntoBytes;

fn frames() -> impl Strategy<Value = Vec<[Vec<Hit>; LAYERS]>> {
    let hit = prop::array::uniform3(-200.0_f32..200.0).prop_map(|[x, y, z]| Hit { x, y, z });
    vec(prop::array::uniform4(vec(hit, 0..4)), 0..6)
}

fn writer_of(frames: &[[Vec<Hit>; LAYERS]]) -> ChunkWriter {
    let mut writer = ChunkWriter::new(ChunkShape::POINTS);
    frames.iter().for_each(|layers| writer.push(PointFrame::of(layers)));
    writer
}

/// A view that was accepted must account for each of its hits once.
fn check_view(words: &[u32]) {
    if let Ok(chunk) = Chunk::parse(words.as_bytes(), ChunkShape::POINTS) {
        assert_eq!(
            chunk.frames().map(|frame| frame.points().hit_count()).sum::<usize>(),
            chunk.points().len()
        );
        assert!(chunk.frame_bytes() + 8 <= words.as_bytes().len());
    }
}

fn why_broken(words: &[u32]) -> BrokenChunk {
    Chunk::parse(words.as_bytes(), ChunkShape::POINTS).unwrap_err()
}

#[test]
fn hits_run_forward_and_the_table_backward() {
    let hit = Hit { x: 1.0, y: 2.0, z: 3.0 };
    let writer = writer_of(&[[vec![hit], vec![], vec![hit], vec![]]]);
    let [x, y, z] = [1.0_f32, 2.0, 3.0].map(f32::to_bits);
    assert_eq!(writer.packed(), [x, y, z, x, y, z, 2, 2, 1, 1, 0, 1]);
}

#[test]
fn every_way_that_a_table_can_be_broken_has_a_name() {
    assert_eq!(why_broken(&[]), BrokenChunk::NotWords { bytes: 0 });
    assert_eq!(why_broken(&[u32::MAX; 64]), BrokenChunk::TooManyFrames { frames: u32::MAX });
    assert_eq!(why_broken(&[0, 0, 0, 0, 1]), BrokenChunk::TooManyFrames { frames: 1 });
    assert_eq!(why_broken(&[0, 0, 0, 1, 1, 1, 1, 1, 1]), BrokenChunk::FirstStart { start: 1 });
    assert_eq!(why_broken(&[0, 0, 0, 1, 0, 1, 1, 0, 1]), BrokenChunk::StartsDecrease { frame: 0 });
    assert_eq!(why_broken(&[0, 0, 1, 1, 1, 1, 0, 1]), BrokenChunk::TooManyHits { hits: 1 });
}

#[test]
fn a_note_stays_with_its_frames_and_changes_nothing_else() {
    let hit = Hit { x: 1.0, y: 2.0, z: 3.0 };
    let writer = writer_of(&[[vec![hit], vec![], vec![hit], vec![]], Default::default()]);
    let mut words = writer.as_chunk().with_note(&[7, 8, 9]).packed();
    let chunk = Chunk::parse(words.as_bytes(), ChunkShape::POINTS).unwrap();
    assert_eq!([chunk.note(), chunk.stretch(1..2).note()], [[7, 8, 9]; 2]);
    assert_eq!(ChunkShape::POINTS.used_parts(words.as_bytes()).concat(), words.as_bytes());
    assert_eq!(chunk.fingerprint(), writer.as_chunk().fingerprint());
    assert_eq!(chunk.clone().packed_within(4 * words.len()), words);
    assert_eq!(chunk.packed_within(4 * words.len() - 4), writer.packed());

    // What an earlier chunk has left in a slot is no note.
    words.insert(7, 0);
    assert_eq!(Chunk::parse(words.as_bytes(), ChunkShape::POINTS).unwrap().packed(), writer.packed());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn frames_come_back_whatever_lies_in_the_middle(frames in frames(), unused in vec(any::<u32>(), 0..40)) {
        let writer = writer_of(&frames);
        let mut words = [&unused[..], &writer.packed(), &unused[..]].concat();
        writer.write_to(words.as_mut_bytes());
        let chunk = Chunk::parse(words.as_bytes(), ChunkShape::POINTS).unwrap();
        prop_assert!(chunk.frames().map(|frame| frame.points()).eq(frames.iter().map(PointFrame::of)));

        let packed = to_words(&ChunkShape::POINTS.used_parts(words.as_bytes()).concat());
        prop_assert_eq!(&packed, &writer.packed());
        prop_assert_eq!(Chunk::parse(packed.as_bytes(), ChunkShape::POINTS).unwrap().fingerprint(), chunk.fingerprint());
    }

    #[test]
    fn any_words_give_an_error_or_a_sound_view(words in vec(prop_oneof![9 => 0_u32..3, 1 => any::<u32>()], 0..24)) {
        check_view(&words);
    }

    #[test]
    fn any_one_changed_word_gives_an_error_or_a_sound_view(
        frames in frames(),
        place: prop::sample::Index,
        word in prop_oneof![0_u32..30, any::<u32>()],
    ) {
        let mut words = writer_of(&frames).packed();
        *place.get_mut(&mut words) = word;
        check_view(&words);
    }
}
