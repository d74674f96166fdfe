//! Recordings: written, read back by us and by `midasio`, and damaged in every place.

use std::fs;
use std::path::{Path, PathBuf};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::{TempDir, tempdir};
use thresher_kernels::mu3e::points::POINTS;
use thresher_layout::event::Event;
use thresher_layout::midas::{self, Bank, Kind, Stamp};
use thresher_layout::{
    Axis, ChunkShape, ChunkWriter, Content, Counts, FrameId, Histogram, Hit, KeptFrame, KeptFrames, Label,
    Outcome, PointFrame, Reason, WholeChunk,
};
use thresher_replay::paths::Existing;
use thresher_replay::recording::{self, Header, Reader, Record, Series};
use zerocopy::IntoBytes;

const RUN: u32 = 12;

fn one_frame(x: f32) -> ChunkWriter {
    let mut chunk = ChunkWriter::new(ChunkShape::POINTS);
    chunk.push(PointFrame { layers: [&[Hit { x, y: -0.0, z: 3.0 }], &[], &[], &[]] });
    chunk
}

/// Three outcomes of two kept frames each; the second has its whole chunk.
fn outcomes() -> Vec<Outcome> {
    let outcome = |sequence: u64| {
        let label = Label { run: RUN, sequence, first_frame: 10 * sequence, last: sequence == 2 };
        let mut kept = KeptFrames::default();
        for frame in [label.first_frame, label.first_frame + 3] {
            kept.push(KeptFrame {
                id: FrameId { run: RUN, frame },
                reason: Reason::Vertex.into(),
                prescaled: frame % 2 == 1,
                words: &one_frame(frame as f32).packed(),
                candidate: &vec![7; frame as usize % 4],
            });
        }
        let whole = (sequence == 1).then(|| WholeChunk { label, words: one_frame(0.5).packed() });
        let counts = Counts { label, frames: 10, kept: [0, 0, 0, 0, 0, 2, 0], ..Counts::default() };
        Outcome {
            counts: Counts { digest: 1, has_whole_chunk: whole.is_some(), ..counts },
            content: Content { whole, kept, product: Vec::new() },
        }
    };
    (0..3).map(outcome).collect()
}

fn histogram() -> Histogram {
    let axes = vec![Axis { label: "p / MeV".into(), bins: 2, low: 0.0, high: 0.1 }];
    Histogram { name: "momentum".into(), axes, counts: vec![0, 1, u64::MAX, 3] }
}

fn written(name: &str) -> (TempDir, PathBuf) {
    let folder = tempdir().unwrap();
    let path = folder.path().join(name);
    let mut series = Series::new(&path, Existing::Refuse).unwrap();
    let writer = series.writer(&Header::unjudged(&POINTS, RUN, 1024)).unwrap();
    for outcome in outcomes() {
        writer.write(&outcome).unwrap();
    }
    writer.write_histograms(&[histogram()]).unwrap();
    assert!(!path.exists(), "an unfinished file must not look complete");
    series.finish().unwrap();
    (folder, path)
}

fn read(path: &Path) -> Vec<Record> {
    Reader::open(path).unwrap().collect()
}

fn kept_frames(records: &[Record]) -> Vec<KeptFrame<'_>> {
    let frames = records.iter().filter_map(|record| match record {
        Record::Outcome(Outcome { content, .. }) | Record::Remains(content) => Some(&content.kept),
        _ => None,
    });
    frames.flat_map(KeptFrames::iter).collect()
}

fn faults(records: &[Record]) -> Vec<u64> {
    records
        .iter()
        .filter_map(|record| if let Record::Fault(fault) = record { Some(fault.offset) } else { None })
        .collect()
}

#[test]
fn what_is_written_is_read_back_plain_or_compressed() {
    for name in ["kept.mid", "kept.mid.lz4"] {
        let (_folder, path) = written(name);
        assert_eq!(fs::read(&path).unwrap().starts_with(&midas::MAGIC), name == "kept.mid");
        assert_eq!(Reader::open(&path).unwrap().header(), Some(&Header::unjudged(&POINTS, RUN, 1024)));
        let mut records = read(&path);
        let Some(Record::Footer(footer)) = records.pop() else { panic!("the totals come last") };
        assert_eq!((footer.totals.frames, footer.totals.dropped), (30, 24));
        assert_eq!(records.pop(), Some(Record::Histogram(histogram())));
        assert_eq!(records, Vec::from_iter(outcomes().into_iter().map(Record::Outcome)));
    }
}

#[test]
fn midasio_reads_our_files() {
    let (_folder, path) = written("kept.mid");
    let bytes = fs::read(path).unwrap();
    let file = midasio::FileView::try_from_bytes(&bytes).unwrap();
    assert_eq!(file.run_number(), RUN);
    let json = |text: &[u8]| serde_json::from_slice::<serde_json::Value>(text).unwrap();
    assert_eq!(json(file.initial_odb())["layers"], 4);
    assert_eq!(json(file.final_odb())["kept"]["vertex"], 6);

    let banks = file.iter().filter(|event| event.id() == 3).flat_map(|event| event.iter());
    let chunks: Vec<_> =
        banks.filter(|bank| bank.name() == *b"CHNK").map(|bank| bank.data().to_vec()).collect();
    let outcomes = outcomes();
    let expected = outcomes.iter().flat_map(|outcome| outcome.content.kept.iter());
    assert_eq!(chunks, Vec::from_iter(expected.map(|kept| kept.words.as_bytes().to_vec())));
}

#[test]
fn a_flipped_bit_anywhere_is_found_and_costs_at_most_one_frame() {
    let (_folder, path) = written("kept.mid");
    let (sound, all) = (fs::read(&path).unwrap(), read(&path));
    for place in 0..sound.len() {
        let mut bytes = sound.clone();
        bytes[place] ^= 1 << (place % 7);
        fs::write(&path, bytes).unwrap();
        let records = read(&path);
        assert!(matches!(faults(&records)[..], [offset, ..] if offset <= place as u64), "byte {place}");
        let frames = kept_frames(&records);
        assert!(
            frames.len() >= 5 && frames.iter().all(|frame| kept_frames(&all).contains(frame)),
            "byte {place}"
        );
    }
}

#[test]
fn a_file_cut_anywhere_says_so_and_gives_what_lies_before() {
    for name in ["kept.mid", "kept.mid.lz4"] {
        let (_folder, path) = written(name);
        let (sound, all) = (fs::read(&path).unwrap(), read(&path));
        let mut most = 0;
        // An LZ4 frame ends with a mark of four bytes, after all the data.
        for length in 0..sound.len() - 4 {
            fs::write(&path, &sound[..length]).unwrap();
            let records = read(&path);
            assert!(!faults(&records).is_empty(), "{length} bytes of {name}");
            assert!(kept_frames(&all).starts_with(&kept_frames(&records)));
            most = kept_frames(&records).len();
        }
        assert!(most == 6 || name.ends_with("lz4"));
    }
}

#[test]
fn an_unfinished_file_gives_only_what_it_has_committed() {
    let (folder, path) = written("kept.mid");
    let mut reader = Reader::open(&path).unwrap();
    reader.nth(1);
    let partial = folder.path().join("kept.mid.partial");
    fs::write(&partial, &fs::read(&path).unwrap()[..reader.offset() as usize - 1]).unwrap();
    assert_eq!(read(&partial), [Record::Outcome(outcomes().remove(0))]);
}

#[test]
fn events_and_banks_of_a_later_version_are_skipped() {
    let (_folder, path) = written("kept.mid");
    let (sound, all) = (fs::read(&path).unwrap(), read(&path));
    let (header, rest) = sound.split_at(midas::event_bytes(&sound).unwrap());
    let mut bytes = header.to_vec();
    let news = || Bank(*b"NEWS", Kind::U8, b"abc");
    midas::push_banks(&mut bytes, Stamp { id: 99, serial: 0, unix_time: 0 }, &[news()]);
    let frame = midas::Checked::parse(rest).unwrap();
    let [verdict, chunk] = [*b"FRAM", *b"CHNK"].map(|name| Bank(name, Kind::U32, frame.bank(name).unwrap()));
    midas::push_banks(&mut bytes, Stamp { id: frame.id, serial: 0, unix_time: 0 }, &[news(), verdict, chunk]);
    bytes.extend(&rest[frame.bytes..]);
    fs::write(&path, bytes).unwrap();
    assert_eq!(read(&path), all);
}

#[test]
fn a_later_format_and_a_foreign_file_are_refused() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("other.mid");
    let mut later = Vec::new();
    recording::encoder(&mut later).text(midas::OPENING, RUN, r#"{"format":3}"#);
    for (bytes, why) in
        [(later, "format version 3"), (b"frame,layer\n".repeat(50), "not a thresher recording")]
    {
        fs::write(&path, bytes).unwrap();
        let error = format!("{:#}", Reader::open(&path).err().unwrap());
        assert!(error.contains(why) && error.contains("other.mid"), "{error}");
    }
}

#[test]
fn chunks_with_gaps_between_them_keep_their_numbers_and_each_run_gets_a_file() {
    let folder = tempdir().unwrap();
    let mut series = Series::new(&folder.path().join("in.mid"), Existing::Refuse).unwrap();
    for (run, first_frame) in [(1, 5), (1, 900), (2, 0)] {
        series
            .writer(&Header::unjudged(&POINTS, run, 64))
            .unwrap()
            .write_chunk(first_frame, &one_frame(1.0))
            .unwrap();
    }
    let files = series.finish().unwrap();
    assert_eq!(files, ["in.mid", "in.1.mid"].map(|name| folder.path().join(name)));
    let firsts = files.iter().flat_map(|file| read(file)).filter_map(|record| match record {
        Record::Unjudged(chunk) => Some((chunk.label.run, chunk.label.first_frame)),
        _ => None,
    });
    assert_eq!(Vec::from_iter(firsts), [(1, 5), (1, 900), (2, 0)]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_splice_gives_only_frames_that_were_written(
        place: prop::sample::Index,
        removed in 0_usize..300,
        added in vec(any::<u8>(), 0..300),
    ) {
        let (_folder, path) = written("kept.mid");
        let (mut bytes, all) = (fs::read(&path).unwrap(), read(&path));
        let start = place.index(bytes.len());
        bytes.splice(start..bytes.len().min(start + removed), added);
        fs::write(&path, bytes).unwrap();
        prop_assert!(kept_frames(&read(&path)).iter().all(|frame| kept_frames(&all).contains(frame)));
    }

    /// These pass the checksum, and so reach the code behind it.
    #[test]
    fn any_banks_give_an_error_or_a_sound_event(
        id in 0_u16..7,
        contents in vec(vec(prop_oneof![6 => 0_u64..3, 1 => any::<u64>()], 0..12), 8),
    ) {
        let names = [b"LABL", b"CHNK", b"FRAM", b"CAND", b"CNTS", b"KEPT", b"HDEF", b"HBIN"];
        let banks = Vec::from_iter(names.iter().zip(&contents).map(|(name, data)| Bank(**name, Kind::U64, data.as_bytes())));
        let mut bytes = Vec::new();
        midas::push_banks(&mut bytes, Stamp { id, serial: 0, unix_time: 0 }, &banks);
        match Event::parse(&bytes) {
            Ok((_, size)) => prop_assert_eq!(size, bytes.len()),
            Err(why) => prop_assert_eq!(why, midas::BadEvent::Banks),
        }
    }
}
