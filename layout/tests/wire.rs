//! The wire parser against the writer, and against bytes from anywhere.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use thresher_layout::event::Encoder;
use thresher_layout::ring::Descriptor;
use thresher_layout::wire::{BadMessage, Delivery, Head, Hello, Message, Payload, Refusal};
use thresher_layout::{
    ChunkShape, ChunkWriter, Content, Counts, FrameId, Histogram, KeepReason, KeptFrame, Outcome, PointFrame,
    WholeChunk,
};
use zerocopy::{FromBytes, IntoBytes};

const CHUNK_BYTES: usize = 4096;

fn messages() -> impl Strategy<Value = Message> {
    prop_oneof![
        any::<(u64, [u64; 4])>()
            .prop_map(|(ticket, words)| Message::Chunk { ticket, descriptor: Descriptor::from_words(words) }),
        any::<u64>().prop_map(|allowed| Message::Room { allowed }),
        any::<u64>().prop_map(|ticket| Message::Stored { ticket }),
        prop::sample::select(&[Message::Header, Message::Outcome, Message::Sync, Message::Synced][..]),
    ]
}

/// A chunk of empty frames, all kept and recorded whole: the largest outcome for its size.
fn outcome(frames: u64) -> Outcome {
    let chunk_of = |frames| {
        let mut chunk = ChunkWriter::new(ChunkShape::POINTS);
        (0..frames).for_each(|_| chunk.push(PointFrame::default()));
        chunk.packed()
    };
    let words = chunk_of(1);
    let kept = |frame| KeptFrame {
        id: FrameId { run: 0, frame },
        reason: KeepReason::PRESCALE,
        prescaled: true,
        words: &words,
        candidate: &[],
    };
    let counts = Counts { frames, kept: [0, 0, 0, 0, 0, 0, frames], ..Counts::default() };
    let whole = Some(WholeChunk { label: counts.label, words: chunk_of(frames) });
    let content = Content { whole, kept: (0..frames).map(kept).collect(), product: Vec::new() };
    Outcome { counts: Counts { digest: 1, has_whole_chunk: true, ..counts }, content }
}

fn body(outcome: &Outcome, histograms: &[Histogram]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = Encoder { out: &mut bytes, unix_time: 0 };
    encoder.outcome(outcome);
    histograms.iter().for_each(|histogram| encoder.histogram(histogram));
    bytes
}

#[test]
fn the_largest_outcome_of_a_chunk_is_within_the_limit() {
    let outcome = outcome(1 << 17);
    let (bytes, chunk_bytes) =
        (body(&outcome, &[]).len(), outcome.content.whole.unwrap().words.as_bytes().len());
    assert_eq!(
        Message::parse(Message::Outcome.head(bytes), chunk_bytes, ChunkShape::POINTS),
        Ok((Message::Outcome, bytes))
    );
}

#[test]
fn a_message_holds_exactly_one_outcome() {
    let one = body(&outcome(2), &[]);
    assert_eq!(Delivery::parse(&[]), Err(BadMessage::NotOneOutcome));
    assert_eq!(Delivery::parse(&one.repeat(2)), Err(BadMessage::NotOneOutcome));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_message_comes_back(message in messages()) {
        let head = Head::read_from_bytes(message.head(0).as_bytes()).unwrap();
        prop_assert_eq!(Message::parse(head, CHUNK_BYTES, ChunkShape::POINTS), Ok((message, 0)));
    }

    #[test]
    fn any_head_gives_an_error_or_a_body_of_bounded_size(
        kind in 0_u32..9,
        bytes in prop_oneof![0_u32..9000, any::<u32>()],
        rest: [u32; 10],
    ) {
        let head = Head::read_from_bytes([&[kind, bytes][..], &rest].concat().as_bytes()).unwrap();
        match Message::parse(head, CHUNK_BYTES, ChunkShape::POINTS) {
            Ok((Message::Chunk { .. }, bytes)) => prop_assert!(bytes <= CHUNK_BYTES),
            Ok((Message::Header | Message::Outcome | Message::Sync, bytes)) => prop_assert!(bytes <= 10 * CHUNK_BYTES + (1 << 20)),
            Ok((_, bytes)) => prop_assert_eq!(bytes, 0),
            Err(why) => prop_assert!(bytes > 0 || why == BadMessage::Kind(kind)),
        }
    }

    #[test]
    fn a_hello_is_understood_only_with_its_magic_and_version(place in 0_usize..12, change in 1_u8..) {
        let mut hello = Hello::new(Payload::Chunks, 1, CHUNK_BYTES);
        prop_assert_eq!(hello.check(), Ok(()));
        hello.as_mut_bytes()[place] ^= change;
        prop_assert_eq!(hello.check(), Err(if place < 8 { Refusal::Foreign } else { Refusal::Version }));
    }

    #[test]
    fn a_delivery_comes_back_and_any_splice_gives_an_error_or_the_same_outcome(
        frames in 0_u64..4,
        place: prop::sample::Index,
        removed in 0_usize..200,
        added in vec(any::<u8>(), 0..40),
    ) {
        let (outcome, histograms) = (outcome(frames), vec![Histogram { name: "n".into(), axes: vec![], counts: vec![3] }]);
        let (events, mut bytes) = (body(&outcome, &[]), body(&outcome, &histograms));
        prop_assert_eq!(Delivery::parse(&bytes), Ok(Delivery { outcome: outcome.clone(), events: &events, histograms }));
        let start = place.index(bytes.len());
        bytes.splice(start..bytes.len().min(start + removed), added);
        prop_assert!(Delivery::parse(&bytes).ok().is_none_or(|delivery| delivery.outcome == outcome));
    }
}
