//! Decays of raw hits of which one track lacks one hit.

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use thresher_kernels::mu3e::candidate::NO_HIT;
use thresher_kernels::mu3e::pixels::RawHit;

use crate::raw_frames::{RawFrame, agreed, configured, decay_hits, on_cpu, replayed, stored_whole, stream};

/// Each decay lacks the hits that `is_lost` names by their decay's number, their track and their layer.
fn without(is_lost: impl Fn(usize, usize, usize) -> bool) -> Vec<RawFrame> {
    let mut frames = stream();
    for [decay, track, frame, pixel_id] in decay_hits() {
        let layer = RawHit::group_of(pixel_id as u32);
        if is_lost(decay / 8, track, layer) {
            frames[frame][layer].retain(|hit| hit.pixel_id != pixel_id as u32);
        }
    }
    frames
}

/// Each track and layer in turn.
fn without_one() -> Vec<RawFrame> {
    without(|decay, track, layer| (decay % 3, decay % 4) == (track, layer))
}

#[test]
fn a_decay_is_found_without_any_one_of_its_hits_and_its_candidate_says_which() {
    let (frames, configuration) = (without_one(), configured(&[]));
    let found = agreed(&frames, &configuration);
    let (whole, all) = stored_whole(&found, frames.len());
    assert!(100 * whole >= 82 * all, "{whole} of {all}");
    assert_eq!(replayed(&frames, &found, &configuration), found.stored);

    let mut named = [[0; 4]; 2];
    for (frame, candidate) in found.stored.iter().filter_map(|(frame, it)| Some((frame, it.candidate()?))) {
        let Some((track, layer)) = candidate.vertex.missing_hit() else { continue };
        assert_eq!(candidate.pixel_ids.as_flattened().iter().filter(|&&id| id == NO_HIT).count(), 1);
        assert_eq!((candidate.pixel_ids[track][layer], candidate.frames[track][layer]), (NO_HIT, 0));
        let decay = frame / 8;
        named[track / 2][layer] += usize::from((decay % 3 / 2, decay % 4) == (track / 2, layer));
    }
    assert!(named.as_flattened().iter().all(|&count| count >= 10), "{named:?}");
    assert!(10 * named.as_flattened().iter().sum::<usize>() >= 9 * whole, "{named:?}");
}

#[test]
fn it_takes_the_search_for_them_and_two_missing_hits_are_too_many() {
    let is_mostly_lost = |frames: &[RawFrame], changes| {
        let (whole, all) = stored_whole(&on_cpu(frames, &configured(changes)), frames.len());
        3 * whole < all
    };
    assert!(is_mostly_lost(&without_one(), &["missing_hit.max_choices=0"]));
    assert!(is_mostly_lost(&without(|_, track, layer| track == layer && track < 2), &[]));
}

#[test]
fn a_hit_that_is_only_out_of_time_is_stored_with_its_decay() {
    for (layer, late_frames) in [(0, 1), (1, -1), (2, 2), (3, 1)] {
        let (mut frames, mut moved) = (stream(), Vec::new());
        for [decay, track, frame, pixel_id] in decay_hits() {
            let (is_own, later) =
                (|hit: &mut RawHit| hit.pixel_id == pixel_id as u32, frame.wrapping_add_signed(late_frames));
            if (track, RawHit::group_of(pixel_id as u32)) == (decay / 8 % 3, layer) && later < frames.len() {
                let hits = Vec::from_iter(frames[frame][layer].extract_if(.., is_own));
                frames[later][layer].extend(hits);
                moved.push((frame, later));
            }
        }
        let found = on_cpu(&frames, &configured(&[]));
        moved.retain(|(frame, _)| found.stored.contains_key(frame));
        let whole = moved.iter().filter(|(_, later)| found.stored.contains_key(later)).count();
        assert!(
            moved.len() > 150 && 100 * whole > 93 * moved.len(),
            "layer {layer}: {whole} of {}",
            moved.len()
        );
        assert_eq!(replayed(&frames, &found, &configured(&[])), found.stored);
    }
}

#[test]
fn a_whole_decay_is_seldom_said_to_lack_a_hit() {
    let found = on_cpu(&stream(), &configured(&[]));
    let lacking = found.stored.values().filter_map(|it| it.candidate()?.vertex.missing_hit()).count();
    assert!(20 * lacking < found.count("vertex"), "{lacking}");
}

#[test]
fn backends_agree_on_wide_roads_whatever_the_order_of_the_hits() {
    let (mut random, mut frames) = (Pcg64::seed_from_u64(24), without_one()[..120].to_vec());
    frames.iter_mut().flatten().for_each(|hits| hits.shuffle(&mut random));
    let wide = [
        "score.threshold=1e4",
        "score.track_budget=30",
        "missing_hit.max_pair_score=12",
        "missing_hit.max_track_penalty=[9,20]",
        "missing_hit.road_mev=15",
        "missing_hit.max_choices=1024",
        "missing_hit.max_chi2=1e3",
        "missing_hit.max_vertex_chi2=1e3",
        // Low enough to bind before the frame's budget does.
        "limits.candidates=4096",
    ];
    let found = agreed(&frames, &configured(&wide));
    assert!(found.count("vertex") > 20 && found.count("too_many_candidates") > 0);
    let ample = configured(&[&wide[..], &["limits.candidates=65536"]].concat());
    assert!(agreed(&frames, &ample).count("too_many_candidates") < found.count("too_many_candidates"));
}

#[test]
fn backends_agree_where_hits_and_cuts_overflow_their_grids() {
    let (mut random, frames) = (Pcg64::seed_from_u64(25), &stream()[..40]);
    let wide =
        ["seed.max_chord_mm=1000", "seed.max_axis_z_mm=5000", "seed.max_tan_dip=100", "seed.window_mm=1000"];
    let wide = [&wide[..], &["track.max_miss_mev=1e4", "limits.candidates=65536"]].concat();
    assert!(agreed(frames, &configured(&wide)).entries("track_chi2") > 100);
    for _ in 0..4 {
        let tolerance = format!("detector.hit_tolerance_mm={}", random.random_range(1.5..500.0));
        let lengths = format!("detector.layer_half_length_mm=[60,{},170,180]", random.random_range(55..5000));
        assert!(agreed(frames, &configured(&[&tolerance, &lengths])).entries("seeds") > 30);
    }
}
