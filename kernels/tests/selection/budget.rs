//! Small frames that stay under every limit and would still take long are kept, alike on every backend.

use thresher_kernels::mu3e::settings::{Preset, Settings};
use thresher_layout::{Hit, LAYERS, Reason};

use crate::backends::{reasons, with};
use crate::frames::{Hits, decay, frame_of, helix, on_layer, piled};

/// So many hits in each layer, 1 um apart. Any choice among them is a track.
fn bundle(track: [Hit; LAYERS], copies: [usize; LAYERS]) -> Hits {
    let copy = |hit: Hit, number: usize| Hit { z: hit.z + 0.001 * number as f32, ..hit };
    std::array::from_fn(|layer| (0..copies[layer]).map(|number| copy(track[layer], number)).collect())
}

/// Every positron pairs with every electron, and no triple balances.
fn no_decay(positrons: [usize; LAYERS], electrons: [usize; LAYERS]) -> Hits {
    let positron = helix([0.0; 3], [40.0, 0.0, 32.0], 1.0);
    let electron = helix([0.0; 3], [-8.3, 18.2, 16.0], -1.0);
    piled(&[bundle(positron, positrons), bundle(electron, electrons)])
}

fn many_decays(copies: [usize; LAYERS]) -> Hits {
    piled(&decay(0.6).map(|track| bundle(track, copies)))
}

#[test]
fn a_frame_that_floods_any_stage_is_kept_and_its_neighbours_are_unharmed() {
    let track = decay(0.6)[0];
    let floods = [
        (bundle(track, [16, 16, 16, 1]), Reason::TooManyTriplets),
        (no_decay([7, 7, 7, 1], [5, 5, 6, 1]), Reason::TooManyTracks),
        (no_decay([5, 5, 5, 1], [3, 3, 3, 1]), Reason::TooManyCandidates),
        (many_decays([2, 2, 3, 1]), Reason::TooManyCandidates),
    ];
    let signal = (frame_of(&decay(0.6)), Reason::Vertex);
    let (frames, expected): (Vec<_>, Vec<_>) = floods
        .into_iter()
        .flat_map(|flood| [flood, signal.clone()])
        .map(|(hits, why)| (hits, Some(why)))
        .unzip();
    assert_eq!(reasons(&frames, &Settings::default()), expected);
}

#[test]
fn the_budget_runs_out_at_the_same_row_on_every_backend() {
    let frames: Vec<_> = (1..=12)
        .flat_map(|n| {
            [no_decay([4, 4, n, 1], [2, 2, 3, 1]), many_decays([1, 2, n, 1]), many_decays([n, n, 4, 1])]
        })
        .collect();
    for preset in [Preset::Default, Preset::Thesis] {
        let found = reasons(&frames, &with(Settings::preset(preset), &["limits.tracks=512"]));
        for reason in [None, Some(Reason::Vertex), Some(Reason::TooManyCandidates)] {
            assert!(found.contains(&reason), "{preset}: {reason:?}");
        }
    }
}

#[test]
fn lower_limits_give_a_smaller_budget() {
    let mut frame = bundle(decay(0.6)[0], [90, 90, 0, 0]);
    frame[2] = vec![on_layer(2, 0.0, -170.0); 512];
    let (frames, lower) = ([frame], with(Settings::default(), &["limits.triplets=1", "limits.candidates=1"]));
    assert_eq!(reasons(&frames, &Settings::default()), [None]);
    assert_eq!(reasons(&frames, &lower), [Some(Reason::TooManyTriplets)]);
}

#[test]
fn higher_limits_give_a_greater_budget() {
    let frames = [no_decay([5, 5, 5, 1], [3, 3, 3, 1])];
    assert_eq!(reasons(&frames, &with(Settings::default(), &["limits.candidates=65536"])), [None]);
}
