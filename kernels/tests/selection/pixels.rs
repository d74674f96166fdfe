//! The selection on raw hits with time stamps.

use std::collections::{BTreeMap, BTreeSet};

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use thresher_kernels::Backend;
use thresher_kernels::mu3e::candidate::NO_HIT;
use thresher_kernels::mu3e::pixels::{MASK, Mask, RawHit, Sensors, TimedCandidate, UNJUDGED_GROUP};

use crate::raw_frames::{
    Found, RawFrame, agreed, agreed_on_each, configured, decays, delayed, judged_by, judged_joined, on,
    on_cpu, piled, replayed, sensors, stored_whole, stream, with_sensors,
};

const ANY_CANDIDATE: [&str; 2] = ["score.threshold=1e4", "score.track_budget=22"];

/// The frame, the layer and the place of each of its hits.
fn hits_of(frame: usize, candidate: &TimedCandidate) -> Vec<(usize, usize, usize)> {
    let tracks = candidate.vertex.tracks.iter().zip(candidate.frames);
    let hits =
        tracks.flat_map(|(track, frames)| (0..4).map(move |layer| (frames[layer], layer, track.hits[layer])));
    hits.filter(|hit| hit.2 != NO_HIT)
        .map(|(offset, layer, place)| (frame.wrapping_add_signed(offset as isize), layer, place as usize))
        .collect()
}

fn pixel_ids(candidate: &TimedCandidate) -> impl Iterator<Item = u32> {
    candidate.pixel_ids.into_iter().flatten().filter(|&id| id != NO_HIT)
}

/// All but the hits' places in their frames.
fn verdicts(found: &Found) -> Vec<(usize, &str, Option<TimedCandidate>)> {
    let without_places = |mut candidate: TimedCandidate| {
        candidate.vertex.tracks.iter_mut().for_each(|track| track.hits = [0; 4]);
        candidate
    };
    found
        .stored
        .iter()
        .map(|(&frame, it)| (frame, it.reason.name(), it.candidate().map(without_places)))
        .collect()
}

#[test]
fn decays_are_stored_whole_and_found_once_though_many_cross_frames() {
    let frames = stream();
    let found = agreed(&frames, &configured(&[]));
    let (whole, all) = stored_whole(&found, frames.len());
    assert!(3 * decays().iter().filter(|[first, last]| first != last).count() > all);
    assert!(whole + 4 >= all, "{whole} of {all}");
    assert!((all - 4..=all + 2).contains(&found.count("vertex")), "{}", found.count("vertex"));
    assert!(found.stored.len() < 3 * all);
    assert_eq!(found.count("vertex") + found.count("neighbour"), found.stored.len());
    assert!(found.entries("track_time_chi2") == found.entries("track_chi2"));
    assert!(found.entries("vertex_time_chi2") == found.entries("vertex_chi2"));
}

#[test]
fn a_candidate_names_its_hits_and_they_are_stored_with_no_other_candidate() {
    let frames = stream();
    let (found, mut taken) = (on_cpu(&frames, &configured(&ANY_CANDIDATE)), BTreeMap::new());
    for (&frame, candidate) in found.stored.iter().filter_map(|(frame, it)| Some((frame, it.candidate()?))) {
        assert!((-4.0..60.0).contains(&candidate.time_ns) || frame == 0 || frame == frames.len() - 1);
        for (hit, id) in hits_of(frame, &candidate).into_iter().zip(pixel_ids(&candidate)) {
            assert_eq!(frames[hit.0][hit.1][hit.2].pixel_id, id);
            assert!(found.stored.contains_key(&hit.0));
            assert_eq!(*taken.entry(hit).or_insert(frame), frame);
        }
    }
    assert!(found.count("vertex") > 250);
}

#[test]
fn backends_agree_on_every_candidate_at_every_resolution() {
    let frames = &stream()[..150];
    for resolution in [0, 5, 15, 32] {
        let resolution = format!("time.resolution_ns={resolution}");
        let changes = [ANY_CANDIDATE[0], ANY_CANDIDATE[1], &resolution, "time.hit_sigmas=3.7"];
        assert!(agreed(frames, &configured(&changes)).count("vertex") > 5, "{resolution}");
    }
}

#[test]
fn backends_agree_at_many_times_the_beam_rate_and_past_each_limit() {
    let stream = stream();
    let frames: Vec<_> =
        [2, 4, 30, 1, 10, 3].into_iter().flat_map(|times| piled(&stream, times, 8)).collect();
    let mut reasons = BTreeSet::new();
    for limits in [
        &[][..],
        &[
            "limits.hits_per_layer=1024",
            "limits.triplets=8192",
            "limits.tracks=1024",
            "limits.candidates=65536",
        ],
        &["limits.hits_per_layer=150", "limits.tracks=60", "limits.candidates=20"],
    ] {
        reasons.extend(
            agreed(&frames, &configured(limits)).stored.into_values().map(|it| it.reason.name().to_owned()),
        );
    }
    for limit in ["hits", "triplets", "tracks", "candidates"] {
        assert!(reasons.contains(&format!("too_many_{limit}")), "{limit}");
    }
}

#[test]
fn backends_agree_where_each_hit_is_a_cluster_or_stands_twice() {
    let copies = |hits: &Vec<RawHit>, count: u32, step: u32| {
        hits.iter()
            .flat_map(|hit| (0..count).map(|it| RawHit { pixel_id: hit.pixel_id ^ (it * step), ..*hit }))
            .collect()
    };
    let thickened = |(place, frame): (usize, &RawFrame)| {
        frame.each_ref().map(|hits| copies(hits, 1 + place as u32 / 8 % 4, place as u32 % 3))
    };
    let frames: Vec<_> = stream()[..100].iter().enumerate().map(thickened).collect();
    let found = agreed(&frames, &configured(&[]));
    assert!(found.count("vertex") > 0 && found.count("too_many_triplets") > 0);
}

#[test]
fn backends_agree_on_chunks_of_any_length() {
    let stream = stream();
    let mut long = vec![RawFrame::default(); 8300];
    long[8150..8250].clone_from_slice(&stream[..100]);
    let mut chunks: Vec<_> =
        [0, 1, 2, 3, 5, 9, 61, 63, 64, 65, 66].map(|length| (0, &stream[3..3 + length])).into();
    chunks.push((0, &long));
    assert!(agreed_on_each(&chunks, &configured(&[])).pop().unwrap().count("vertex") >= 11);
}

#[test]
fn the_order_of_hits_the_carried_bits_and_the_unjudged_group_change_nothing() {
    let (mut random, frames) = (Pcg64::seed_from_u64(14), &stream()[..300]);
    let mut changed = frames.to_vec();
    for frame in &mut changed {
        frame.iter_mut().for_each(|hits| hits.shuffle(&mut random));
        frame.iter_mut().flatten().for_each(|hit| hit.word |= random.random::<u32>() << 8);
        let any = |_| RawHit { pixel_id: random.random(), word: random.random() };
        frame[UNJUDGED_GROUP] = (0..600).map(any).collect();
    }
    let configuration = configured(&ANY_CANDIDATE);
    let (straight, shuffled) = (on_cpu(frames, &configuration), agreed(&changed, &configuration));
    assert_eq!(verdicts(&shuffled), verdicts(&straight));
    assert_eq!(shuffled.histograms, straight.histograms);
}

#[test]
fn the_frames_of_a_decays_late_hits_are_stored() {
    let frames = &stream()[..400];
    let (prompt, late) =
        (on_cpu(frames, &configured(&[])), on_cpu(frames, &configured(&["time.flight_ns=128"])));
    for (frame, _) in prompt.stored.iter().filter(|(_, it)| it.candidate().is_some()) {
        assert!((*frame..frame + 3).all(|frame| late.stored.contains_key(&frame)));
    }
    assert_eq!(late.count("vertex"), prompt.count("vertex"));
}

#[test]
fn where_frames_are_cut_does_not_matter_to_a_candidate() {
    let (frames, configuration) = (&stream()[..800], configured(&[]));
    let candidates = |frames: &[RawFrame]| -> BTreeSet<_> {
        let found = on_cpu(frames, &configuration).stored;
        found
            .values()
            .filter_map(|it| it.candidate())
            .map(|it| (it.pixel_ids, it.vertex.score.to_bits()))
            .collect()
    };
    let expected = candidates(frames);
    for delay in [8, 24, 32, 56] {
        let found = candidates(&delayed(frames, |_| delay));
        // Of the tracks through twin hits, two frames may each put one forward.
        assert!(found.symmetric_difference(&expected).count() <= 2, "{delay}");
    }
}

#[test]
fn offsets_of_several_frames_and_time_walk_are_taken_out() {
    let offset =
        |sensor: u16| i64::from(sensor % 7) * 9 - 27 + [0, 200, -130][usize::from(sensor >> 5) % 11 % 3];
    let (walk, margin) = (|tot: usize| 60 / (tot as i64 + 1) - 7, vec![RawFrame::default(); 6]);
    let mut frames = [&margin, &stream()[..400], &margin].concat();
    frames.iter_mut().flatten().flatten().for_each(|hit| hit.word = hit.time_ns() | (hit.pixel_id % 32) << 8);
    let late = delayed(&frames, |hit| offset(hit.sensor()) + walk(hit.time_over_threshold()));
    let mut table = sensors();
    table.iter_mut().for_each(|sensor| sensor.time_offset_ns = offset(sensor.id) as f32);
    let walk_ns = format!("time.walk_ns={:?}", Vec::from_iter((0..32).map(walk)));
    let configuration = with_sensors(table, &[&walk_ns]);

    let candidates = |found: &Found| {
        Vec::from_iter(found.stored.iter().filter_map(|(&frame, it)| Some((frame, it.candidate()?))))
    };
    let (expected, corrected) =
        (candidates(&on_cpu(&frames, &configured(&[]))), agreed(&late, &configuration));
    let essence = |(frame, it): &(usize, TimedCandidate)| (*frame, it.pixel_ids, it.vertex.score, it.time_ns);
    assert!(
        expected.len() > 20 && expected.iter().map(essence).eq(candidates(&corrected).iter().map(essence))
    );
    for (frame, candidate) in candidates(&corrected) {
        for ((frame, layer, place), pixel_id) in
            hits_of(frame, &candidate).into_iter().zip(pixel_ids(&candidate))
        {
            assert!(corrected.stored.contains_key(&frame) && late[frame][layer][place].pixel_id == pixel_id);
        }
    }
    assert!(replayed(&late, &corrected, &configuration) == corrected.stored);
}

#[test]
fn each_run_of_stored_frames_gives_the_same_findings_alone() {
    let stream = stream();
    let mut frames = [&stream[..500], &piled(&stream, 6, 10), &stream[500..700]].concat();
    frames[300][1].push(RawHit { pixel_id: 0, word: 0 });
    for changes in
        [&["selection.prescale=40"][..], &ANY_CANDIDATE, &["time.resolution_ns=15", "limits.tracks=40"]]
    {
        let configuration = configured(changes);
        let found = on_cpu(&frames, &configuration);
        assert_eq!(replayed(&frames, &found, &configuration), found.stored);
    }
}

#[test]
fn the_size_of_chunks_matters_only_at_their_edges() {
    let (frames, configuration) = (&stream()[..800], configured(&[]));
    let chunks: Vec<_> = (0..).step_by(100).zip(frames.chunks(100)).collect();
    let parts =
        judged_by(&chunks, &configuration, on(Backend::Cpu)).into_iter().flat_map(|found| found.stored);
    let is_inside = |(frame, _): &(usize, _)| (5..95).contains(&(frame % 100));
    let whole = on_cpu(frames, &configuration).stored.into_iter().filter(is_inside);
    assert_eq!(parts.filter(is_inside).collect::<Vec<_>>(), whole.collect::<Vec<_>>());
}

#[test]
fn a_damaged_frame_is_stored_with_its_neighbours_and_counted_by_its_fault() {
    let mut frames = stream()[..40].to_vec();
    let (inner, outer) = (frames[4][0][0], frames[4][3][0]);
    frames[0][0].push(outer);
    frames[8][0].push(RawHit { pixel_id: 0x03ff_0000, ..inner });
    frames[16][3].push(RawHit { word: 64, ..outer });
    frames[24][3].push(RawHit { pixel_id: outer.pixel_id | 1 << 28, ..outer });
    frames[39][3] = vec![RawHit { word: 255, ..outer }; 5000];
    for method in ["pointing", "none"] {
        let found = agreed(&frames, &configured(&[&format!("selection.method={method}")]));
        for frame in [0usize, 8, 16, 24, 39] {
            assert_eq!(found.reason(frame), Some("damaged"));
            assert!((frame.saturating_sub(1)..40.min(frame + 2)).all(|frame| found.reason(frame).is_some()));
        }
        let counts =
            ["wrong_layer", "unknown_sensor", "late_stamp"].map(|it| found.counters[&format!("{it}_frames")]);
        assert_eq!((counts, found.count("damaged")), ([2, 1, 2], 5));
        assert_eq!(found.count("vertex") >= 4, method == "pointing");
    }
}

#[test]
fn a_sensor_table_that_cannot_be_right_is_refused_with_the_cause() {
    let refusal = |change: fn(&mut Vec<_>), setting: &str| {
        let mut table = sensors();
        change(&mut table);
        let mut configuration = configured(&[]);
        configuration.set(setting).unwrap();
        Sensors::new(table)
            .map(|table| configuration.attach("sensors", &table))
            .err()
            .unwrap_or_else(|| configuration.check().unwrap_err().to_string())
    };
    let usual = "time.step_ns=8";
    assert!(refusal(|table| table[3].corner = table[3].corner.map(|it| it / 10.0), usual).contains("in mm"));
    assert!(refusal(|table| table[3].time_offset_ns = 4e3, usual).contains("time offset of 4000 ns"));
    assert!(refusal(|table| table[3].id = table[4].id, usual).contains("stands twice"));
    assert!(refusal(|table| table.clear(), usual).contains("no sensor"));
    assert!(refusal(|_| {}, "selection.method=thesis").contains("knows no times"));
}

#[test]
fn the_hash_covers_the_sensors_and_the_resolution() {
    let mut moved = sensors();
    moved[900].time_offset_ns = 1.0;
    let all = [configured(&[]), with_sensors(moved, &[]), configured(&["time.resolution_ns=9"])];
    assert_eq!(all.iter().map(|it| it.hash()).collect::<BTreeSet<_>>().len(), all.len());
}

#[test]
fn masked_hits_count_for_nothing_and_a_candidate_still_names_its_own() {
    let clean = &stream()[..200];
    let (chip, pixel) = (clean[4][0][0].sensor(), clean[12][3][0].pixel_id);
    let mask = Mask { sensors: [chip, 1023].into(), pixels: [pixel].into() };
    let (mut hot, mut without) = (clean.to_vec(), clean.to_vec());
    without.iter_mut().flatten().for_each(|hits| hits.retain(|hit| !mask.hides(hit.pixel_id)));
    for frame in &mut hot {
        frame[0]
            .splice(0..0, (0..600).map(|it| RawHit { pixel_id: u32::from(chip) << 16 | it, word: it % 64 }));
        frame[0].push(RawHit { pixel_id: 1023 << 16, word: 99 });
        frame[3].insert(0, RawHit { pixel_id: pixel, word: 0 });
    }
    let mut masked = configured(&[]);
    masked.attach(MASK, &mask);
    let (found, expected) = (agreed(&hot, &masked), on_cpu(&without, &configured(&[])));
    assert_eq!((verdicts(&found), &found.histograms), (verdicts(&expected), &expected.histograms));
    assert!(found.count("vertex") > 15);
    for (&frame, candidate) in found.stored.iter().filter_map(|(frame, it)| Some((frame, it.candidate()?))) {
        let ids = hits_of(frame, &candidate)
            .into_iter()
            .map(|(frame, layer, place)| hot[frame][layer][place].pixel_id);
        assert!(ids.eq(pixel_ids(&candidate)));
    }
    assert_ne!(masked.hash(), configured(&[]).hash());
}

#[test]
fn a_detector_that_is_off_the_axis_finds_the_same_decays_whatever_it_is_told_of_its_target() {
    let (frames, offset) = (&stream()[..400], [2.0, -2.5, 3.0]);
    let mut table = sensors();
    table
        .iter_mut()
        .for_each(|sensor| sensor.corner = [0, 1, 2].map(|axis| sensor.corner[axis] + offset[axis]));
    let told = agreed(frames, &with_sensors(table.clone(), &[&format!("target.centre_mm={offset:?}")]));
    let (expected, untold) =
        (on_cpu(frames, &configured(&[])), on_cpu(frames, &with_sensors(table.clone(), &[])));
    let misled = on_cpu(frames, &with_sensors(table, &["target.centre_mm=[-3,2.5,0]"]));
    let is_moved = |(frame, stored): &(&usize, &crate::raw_frames::Stored)| {
        let both = stored.candidate().zip(told.stored.get(frame).and_then(|it| it.candidate()));
        both.is_some_and(|(centred, moved)| {
            (0..3).all(|axis| {
                (moved.vertex.position_mm[axis] - centred.vertex.position_mm[axis] - offset[axis]).abs() < 0.3
            })
        })
    };
    assert!(expected.stored.iter().filter(is_moved).count() + 4 >= expected.count("vertex"));
    assert!(
        untold.count("vertex") + 2 >= told.count("vertex")
            && misled.count("vertex") + 4 >= told.count("vertex")
    );
}

#[test]
fn backends_agree_when_a_launch_finds_more_tracks_than_the_usual_pool_holds() {
    let stream = [stream(), stream()].concat();
    assert!(agreed(&piled(&stream, 3, 640), &configured(&[])).entries("track_chi2") > 1 << 14);
}

#[test]
fn backends_agree_while_crowded_frames_make_the_workspaces_of_a_gpu_grow() {
    let frames = piled(&stream(), 5, 12);
    let found = agreed_on_each(&[(0, &frames[..]); 3], &configured(&[]));
    // Each takes 35 words in the lists of five frames, and a workspace starts with 8,192.
    assert!(5 * 35 * found[0].entries("track_chi2") / 12 > 8192);
}

#[test]
fn stretches_that_are_joined_give_what_each_gives_alone() {
    let mut frames = stream()[..200].to_vec();
    frames[23][1][0].word = 200;
    let mut start = 0;
    let lengths = [1, 2, 3, 5, 0, 8].into_iter().cycle().take(60);
    // They follow each other, so that they would see their neighbours' hits if they could.
    let stretches = Vec::from_iter(lengths.map(|length| {
        start += length;
        (start - length, &frames[start - length..start])
    }));
    let configuration = configured(&[ANY_CANDIDATE[0], "selection.prescale=11", "time.resolution_ns=15"]);
    let alone = judged_by(&stretches, &configuration, on(Backend::Cpu));
    let mut sum = Found { stored: BTreeMap::new(), histograms: Vec::new(), counters: BTreeMap::new() };
    for found in alone {
        sum.stored.extend(found.stored);
        thresher_layout::histogram::accumulate_all(&mut sum.histograms, &found.histograms).unwrap();
        found.counters.into_iter().for_each(|(name, count)| *sum.counters.entry(name).or_default() += count);
    }
    assert!(sum.count("vertex") > 5 && sum.count("damaged") == 1 && sum.count("prescale") > 5);
    assert_ne!(sum.stored, on_cpu(&frames[..start], &configuration).stored);
    for backend in [Backend::Reference, Backend::Cpu, Backend::Cuda] {
        assert_eq!(judged_joined([&stretches[..]], &configuration, on(backend))[0], sum, "{backend}");
    }
}
