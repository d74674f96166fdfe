//! `--preset pixels`: raw hits with times go in, and come back word for word.

use std::collections::{BTreeMap, BTreeSet};

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use thresher_layout::{Chunk, ChunkShape, ChunkWriter};
use zerocopy::IntoBytes;

use crate::bench::{Bench, CHUNK_BYTES, FRAMES, JUDGE};
use crate::loopback::own_host;
use crate::process::Row;

const SHAPE: ChunkShape = ChunkShape::new(5, 2);
const UNJUDGED: usize = 4;
/// For the sample written again, with room for more hits in the same chunks.
pub const ROOMY: &str = "--config test.toml --chunk-bytes 32768";
const NO_PRESCALE: &str = "--set selection.prescale=0";

type Groups = [Vec<[u32; 2]>; 5];

/// Writes the sample as `changed.chunks`, with each frame changed. Returns the frames.
pub fn change_frames(bench: &Bench, mut change: impl FnMut(usize, &mut Groups)) -> Vec<Groups> {
    let (mut frames, mut out) = (Vec::new(), Vec::new());
    for bytes in bench.read("beam.chunks").chunks(CHUNK_BYTES) {
        let words = Vec::from_iter(bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)));
        let mut writer = ChunkWriter::new(SHAPE);
        for frame in Chunk::parse(words.as_bytes(), SHAPE).unwrap().frames() {
            let mut groups: Groups = std::array::from_fn(|group| frame.group(group).as_chunks().0.into());
            change(frames.len(), &mut groups);
            writer.push(groups.iter().map(|hits| hits.as_flattened()));
            frames.push(groups);
        }
        let mut slot = vec![0; 2 * CHUNK_BYTES];
        writer.write_to(&mut slot);
        out.extend(slot);
    }
    bench.write("changed.chunks", out);
    frames
}

fn dump(bench: &Bench, arguments: &str) -> Vec<Row> {
    bench.run(&format!("dump {arguments}")).ok().rows()
}

pub fn verdicts(bench: &Bench, recording: &str) -> BTreeMap<usize, String> {
    let rows = dump(bench, recording);
    let verdicts =
        BTreeMap::from_iter(rows.iter().map(|row| (row["frame"].parse().unwrap(), row["reason"].clone())));
    assert_eq!(verdicts.len(), rows.len(), "a frame is listed twice");
    verdicts
}

fn stored_hits(bench: &Bench, recording: &str) -> BTreeMap<usize, Groups> {
    let mut frames = BTreeMap::<_, Groups>::new();
    for row in dump(bench, &format!("{recording} --hits")) {
        let [frame, layer, pixel_id, time, extra] = ["frame", "layer", "pixel_id", "time_ns", "extra_bits"]
            .map(|name| row[name].parse::<u32>().unwrap());
        frames.entry(frame as usize).or_default()[layer as usize].push([pixel_id, extra << 8 | time]);
    }
    frames
}

/// Each stored frame has the words that went in.
pub fn assert_whole(bench: &Bench, recording: &str, frames: &[Groups]) {
    let with_hits = |frame: &usize| frames[*frame].iter().any(|hits| !hits.is_empty());
    let expected =
        verdicts(bench, recording).into_keys().filter(with_hits).map(|at| (at, frames[at].clone()));
    assert!(stored_hits(bench, recording) == expected.collect(), "the stored hits differ");
}

#[test]
fn carried_bits_and_the_unjudged_group_are_stored_and_change_no_verdict() {
    let (bench, mut random) = (Bench::of_pixels(), Pcg64::seed_from_u64(1));
    bench.run(&format!("replay beam.chunks {JUDGE} --out plain.mid")).ok();
    let frames = change_frames(&bench, |_, groups| {
        groups.iter_mut().flatten().for_each(|[_, word]| *word |= random.random::<u32>() << 8);
        // Any words at all, a late hit of a recurl station, and what looks like a central hit.
        groups[UNJUDGED] = vec![random.random(), [u32::MAX; 2], [0x1821_0304, 200], [0x0021_0304, 8]];
    });
    bench.run(&format!("replay changed.chunks {ROOMY} --out kept.mid")).ok();
    let reasons = verdicts(&bench, "kept.mid");
    assert_eq!(reasons, verdicts(&bench, "plain.mid"));
    assert!(
        BTreeSet::from(["neighbour", "prescale", "vertex"])
            .is_subset(&reasons.values().map(|r| &**r).collect())
    );
    assert_whole(&bench, "kept.mid", &frames);

    bench.write("hits.csv", bench.run("dump kept.mid --hits").ok().out);
    bench.run("import hits.csv --preset pixels --out again.mid").ok();
    assert!(stored_hits(&bench, "again.mid") == stored_hits(&bench, "kept.mid"));
}

#[test]
fn shuffled_hits_give_the_same_verdicts_and_candidates() {
    let (bench, mut random) = (Bench::of_pixels(), Pcg64::seed_from_u64(2));
    change_frames(&bench, |_, groups| groups.iter_mut().for_each(|hits| hits.shuffle(&mut random)));
    bench.run(&format!("replay beam.chunks {JUDGE} --out plain.mid")).ok();
    bench.run(&format!("replay changed.chunks {ROOMY} --out kept.mid")).ok();
    assert_eq!(dump(&bench, "kept.mid"), dump(&bench, "plain.mid"));
}

#[test]
fn an_unknown_sensor_a_wrong_layer_or_a_late_stamp_is_named_and_its_frame_stored() {
    let bench = Bench::of_pixels();
    let known =
        0x0400_0000 | change_frames(&bench, |_, _| {}).iter().find_map(|frame| frame[1].first()).unwrap()[0];
    for (group, hit, cause) in
        [(0, [0x03ff_0000, 8], "not in the table"), (2, [known, 8], "layer"), (1, [known, 64], "stamp")]
    {
        let frames =
            change_frames(&bench, |frame, groups| groups[group].extend((frame == 1000).then_some(hit)));
        bench.run(&format!("replay changed.chunks {ROOMY} --out kept.mid --force")).expect(3, &[cause]);
        let reasons = verdicts(&bench, "kept.mid");
        assert!(reasons[&1000] == "damaged" && (reasons.contains_key(&999) || reasons.contains_key(&1001)));
        assert_whole(&bench, "kept.mid", &frames);
    }
}

/// The table with a column of time offsets.
fn with_offsets(bench: &Bench, offset: impl Fn(u32) -> u32) -> String {
    let row = |line: &str| match line.split(',').next().unwrap().parse() {
        Ok(id) => format!("{line},{}\n", offset(id)),
        Err(_) => format!("{line},time_offset_ns\n"),
    };
    String::from_utf8(bench.read("beam.sensors.csv")).unwrap().lines().map(row).collect()
}

#[test]
fn the_sensor_table_travels_with_the_recording_and_another_may_be_given() {
    let bench = Bench::of_pixels();
    let flags = format!("--preset pixels --chunk-bytes {CHUNK_BYTES}");
    bench.run(&format!("replay beam.chunks {flags} --sensors beam.sensors.csv --out kept.mid")).ok();
    bench.write("same.csv", with_offsets(&bench, |_| 0));
    bench.write("late.csv", with_offsets(&bench, |sensor| sensor >> 10 << 3));
    bench.write("wild.csv", with_offsets(&bench, |_| 5000));
    std::fs::remove_file(bench.path("beam.sensors.csv")).unwrap();
    for more in ["", "--preset pixels", "--sensors same.csv"] {
        bench.run(&format!("replay kept.mid --compare {more}")).ok();
    }
    bench.run("replay kept.mid --compare --sensors late.csv").expect(1, &["late.csv", "verdicts differ"]);
    bench.run("replay kept.mid --sensors wild.csv").expect(1, &["wild.csv", "time offset of 5000 ns"]);
}

#[test]
fn a_member_of_a_farm_with_another_sensor_table_is_refused_and_nothing_is_lost() {
    let (bench, host) = (Bench::of_pixels(), own_host());
    bench.write("late.csv", with_offsets(&bench, |sensor| u32::from(sensor >> 10 == 3)));
    let mut collector = bench
        .start(&format!("collect --listen {host}:7000 --out live --summary live.json --config test.toml"));
    let node = format!("run --ring ring --collector {host}:7000 {JUDGE}");
    let mut odd = bench.start(&format!("{node} --sensors late.csv"));
    let mut feed = bench.start("feed beam.chunks --ring ring");
    odd.await_log("sensor table");
    odd.kill();
    let mut node = bench.start(&node);
    feed.wait().ok();
    node.stop().ok();
    collector.stop().ok();
    bench.kept("live", "live.json").assert_equals(&bench.offline(&[(0, 1)]));
    bench.run("replay live --compare").ok();
}

#[test]
fn a_table_of_pixels_keeps_its_ids_and_times_and_gives_the_verdicts_of_its_chunks() {
    let bench = Bench::of_pixels();
    let frames = change_frames(&bench, |_, groups| groups[UNJUDGED].push([0x2c21_0304, 16]));
    let mut table = String::from("frame,pixel_id,time_ns\n");
    for (number, groups) in frames.iter().enumerate() {
        table.extend(groups.iter().flatten().map(|[pixel, time]| format!("{number},{pixel},{time}.5\n")));
    }
    bench.write("hits.csv", table);
    // One chunk each, so that the edges are the same.
    bench.run(&format!("simulate whole --preset pixels --frames {FRAMES} --signal-share 0.02")).ok();
    bench.run(&format!("replay whole.chunks --config test.toml {NO_PRESCALE} --out whole.mid")).ok();
    bench.run(&format!("replay hits.csv --config test.toml {NO_PRESCALE} --out kept.mid")).ok();
    assert_eq!(verdicts(&bench, "kept.mid"), verdicts(&bench, "whole.mid"));
    assert_whole(&bench, "kept.mid", &frames);

    bench.write("bare.csv", "frame,layer,pixel_id,timestamp\n7,1,2162985,90210\n");
    bench.run("import bare.csv --preset pixels --out bare.mid").expect(1, &["`timestamp` is not used"]);
    bench.write("bare.csv", "frame,layer,pixel_id\n7,1,2162985\n");
    bench.run("import bare.csv --preset pixels --out bare.mid").ok();
    assert_eq!(stored_hits(&bench, "bare.mid")[&7][0], [[2162985, 32]]);
    bench.write("bare.csv", "frame,pixel_id,time_ns\n7,2162985,90210\n");
    bench.run("replay bare.csv --config test.toml").expect(1, &["line 2", "start of its frame"]);
}

#[test]
fn the_recording_of_an_uncalibrated_detector_keeps_its_decays_by_every_way_in() {
    let (bench, host, judge) =
        (Bench::new(), own_host(), "--preset pixels --sensors it.sensors.csv --threads 1");
    bench.run("simulate it --preset pixels --frames 3000 --signal-share 0.04 --resolution 20").ok();
    let widened = bench.run(&format!("replay it.chunks {judge} --out kept.mid")).ok().total("widened frames");
    assert!(widened > 2900);
    let expected = dump(&bench, "kept.mid");

    let collector = format!("--collector {host}:7000 {judge}");
    let mut farm = [
        format!("run --ring ring --slots 4 --pass-only --next {host}:7001 {collector}"),
        format!("run --listen {host}:7001 --slots 4 --record-every 1 {collector}"),
        format!("collect --listen {host}:7000 --out live"),
    ]
    .map(|member| bench.start(&member));
    bench.run("feed kept.mid --ring ring").ok();
    farm.iter_mut().for_each(|member| drop(member.stop().ok()));
    assert!(dump(&bench, "live") == expected, "a farm judges it differently");
    bench.run("replay live --compare").ok();

    let mut server = bench.start(&format!("serve --socket socket {judge}"));
    server.await_log("serving");
    bench.run("ask kept.mid --socket socket --clients 8 --out asked.mid").ok();
    assert!(dump(&bench, "asked.mid") == expected, "a server judges it differently");

    // A table holds hits alone, so they are surveyed anew.
    bench.write("hits.csv", bench.run("dump kept.mid --hits").ok().out);
    bench.run(&format!("replay hits.csv {judge} --out again.mid")).ok();
    let [before, after] = ["kept.mid", "again.mid"]
        .map(|name| verdicts(&bench, name).into_values().filter(|reason| reason == "vertex").count());
    assert!(before > 100 && 100 * after >= 97 * before, "{after} of {before}");
}

#[test]
fn a_settings_file_names_its_preset_and_its_table_from_wherever_it_is_read() {
    let bench = Bench::of_pixels();
    let hash = |flags: &str| {
        let flags = format!("{flags} --chunk-bytes {CHUNK_BYTES} --summary s.json --force");
        bench.run(&format!("replay beam.chunks {flags}")).ok();
        bench.json("s.json")["settings_hash"].clone()
    };
    std::fs::create_dir(bench.path("etc")).unwrap();
    let flags = "--preset pixels --sensors beam.sensors.csv";
    bench.write("etc/whole.toml", bench.run(&format!("config {flags}")).ok().out);
    bench.write("etc/short.toml", "preset = 'pixels'\nsensors = '../beam.sensors.csv'\n");
    assert_eq!(
        [hash("--config etc/whole.toml"), hash("--config etc/short.toml")],
        [hash(flags), hash(flags)]
    );

    bench.run("config --config etc/short.toml --preset thesis").expect(1, &["short.toml is for the preset"]);
    bench.run("run --ring ring --out live --sensors beam.sensors.csv").expect(1, &["add --preset pixels"]);
    for (text, cause) in [
        ("[time]\nresolution_ns = 15", "would suit --preset pixels"),
        ("[selection]\npreset = 'pixels'", "above the first section"),
        ("preset = 'pixel'", "the choices are"),
    ] {
        bench.write("odd.toml", text);
        bench.run("config --config odd.toml").expect(1, &["odd.toml", cause]);
    }
    bench.write(
        "etc/farm.toml",
        "nodes = ['localhost']\ncollector = 'localhost'\npreset = 'pixels'\nsensors = 's.csv'",
    );
    assert_eq!(
        bench.run("farm etc/farm.toml show").ok().out.matches("--preset pixels --sensors etc/s.csv").count(),
        2
    );
}

#[test]
fn a_simulated_feed_takes_the_shape_of_the_ring() {
    let bench = Bench::of_pixels();
    let mut node = bench.node("");
    bench.run(&format!("feed --simulate {FRAMES} --signal-share 0.02 --ring ring")).ok();
    node.stop().ok();
    bench.kept("live", "live.json").assert_equals(&bench.offline(&[(0, 1)]));
}

#[test]
fn the_demo_judges_pixels_unless_another_preset_is_named() {
    let bench = Bench::new();
    for (flags, has_times) in
        [("", true), ("--preset default", false), ("--set selection.method=thesis", false)]
    {
        bench.run(&format!("demo --seconds 0.1 --frames 3000 --summary demo.json {flags}")).ok();
        assert_eq!(bench.json("demo.json")["settings"]["time"].is_object(), has_times);
        std::fs::remove_file(bench.path("demo.json")).unwrap();
    }
}
