//! Frames that have broken comparable systems. Each runs on every backend.

use thresher_kernels::mu3e::cut::Cut;
use thresher_kernels::mu3e::reference::{Step, judge};
use thresher_kernels::mu3e::settings::{Preset, Settings};
use thresher_kernels::mu3e::tally::{Plot, Tally};
use thresher_layout::{Hit, PointFrame, Reason};

use crate::backends::{agreed, reasons, with};
use crate::frames::{
    DECAY_POINT, Hits, MEV_PER_MM, decay, frame_of, geant4, helix, on_layer, piled, radius, turned,
};

const VERTEX: Option<Reason> = Some(Reason::Vertex);

fn both_methods() -> [Settings; 2] {
    [Preset::Default, Preset::Thesis].map(Settings::preset)
}

fn signal() -> Hits {
    frame_of(&decay(0.6))
}

#[test]
fn a_decay_is_kept_at_every_azimuth_and_with_hits_on_either_zero() {
    for (frame, settings) in
        [signal(), signal(), geant4("signal").remove(0)].iter().zip(both_methods().iter().cycle())
    {
        let mut frames: Vec<_> =
            (0..360).map(|degrees| turned(frame, f64::from(degrees).to_radians())).collect();
        for (layer, hit) in (0..4).flat_map(|layer| (0..3).map(move |hit| (layer, hit))) {
            let Hit { x, y, .. } = frame[layer][hit];
            for (side, zero) in
                [(0.0, 0.0), (0.0, -0.0), (std::f64::consts::PI, 0.0), (std::f64::consts::PI, -0.0)]
            {
                frames.push(turned(frame, side - f64::from(y).atan2(x.into())));
                frames.last_mut().unwrap()[layer][hit].y = zero;
            }
        }
        assert_eq!(reasons(&frames, settings), vec![VERTEX; frames.len()]);
    }
}

#[test]
fn degenerate_geometry_puts_no_nan_anywhere() {
    let straight = [0, 1, 2, 3].map(|layer| Hit { x: radius(layer), y: 0.0, z: 0.0 });
    let mut tracks = vec![straight, straight.map(|hit| Hit { x: 0.6 * hit.x, y: 0.8 * hit.x, z: hit.x })];
    for (track, layer) in (0..2).flat_map(|track| (0..4).map(move |layer| (track, layer))) {
        for nudge in [f32::next_up, f32::next_down] {
            let mut hits = tracks[track];
            hits[layer].y = nudge(hits[layer].y);
            tracks.push(hits);
        }
    }
    // One that just touches layer 3 after half a turn, and one whose hits lie half a turn apart.
    tracks.push(helix([0.0; 3], [f64::from(radius(3) + 0.01) / 2.0 * MEV_PER_MM, 0.0, 0.0], 1.0));
    tracks.push([0, 1, 2, 3].map(|layer| on_layer(layer, std::f32::consts::PI * layer as f32, 0.0)));
    // With this tolerance any radius is on a layer: a circle about the axis, and four hits at one point.
    tracks.push([0.0, 0.3, 0.9, 1.2].map(|azimuth| on_layer(1, azimuth, azimuth)));
    tracks.push([on_layer(1, 1.0, 0.0); 4]);

    let [one, other, electron] = decay(0.6);
    let mut frames: Vec<_> = tracks.iter().map(|&track| frame_of(&[track, one, other, electron])).collect();
    frames.extend([frame_of(&decay(0.0)), frame_of(&tracks)]);
    for settings in both_methods() {
        let open = ["detector.hit_tolerance_mm=100", "track.max_momentum_mev=1e6", "track.max_chi2=1e6"];
        let found = agreed(&[&frames], &with(settings, &open));
        assert!(found.reasons(frames.len() - 1).iter().all(|&reason| reason == VERTEX));
        // A NaN would underflow, and nothing else can in these.
        for plot in [
            Plot::PositronMomentum,
            Plot::ElectronMomentum,
            Plot::TrackRadius,
            Plot::TrackTanDip,
            Plot::TrackChi2,
            Plot::VertexChi2,
        ] {
            assert_eq!(found.tally.counts(plot)[0], 0, "{plot:?}");
        }
    }
}

#[test]
fn doubled_hits_tie_and_the_first_wins() {
    for settings in both_methods() {
        let found = agreed(&[&[piled(&[signal(), signal()])]], &with(settings, &["limits.tracks=100"]));
        assert_eq!(
            found.kept[0][0].candidate.unwrap().tracks.map(|track| track.hits),
            [[0; 4], [1; 4], [2; 4]]
        );
    }
}

#[test]
fn one_track_twice_in_a_vertex_gets_one_answer() {
    // Twice the positron and the electron balance, and have the muon's energy.
    let momentum = |scale: f64| [0.8 * scale, 0.0, 0.6 * scale];
    let (positron, electron) =
        (helix(DECAY_POINT, momentum(26.4), 1.0), helix(DECAY_POINT, momentum(-52.8), -1.0));
    let frames = [frame_of(&[positron, positron, electron])];
    for settings in both_methods() {
        let found = agreed(&[&frames], &settings);
        assert!(
            found.tally.entries(Plot::PositronMomentum) >= 2
                && found.tally.entries(Plot::ElectronMomentum) == 1
        );
    }
}

#[test]
fn a_value_exactly_on_a_cut_fails_it() {
    let frames = [geant4("signal").remove(0)];
    let best = agreed(&[&frames], &Settings::default()).kept[0][0].candidate.unwrap();
    let worst_track = best.tracks.iter().map(|track| track.chi2).fold(0.0, f32::max);
    for (key, value) in
        [("score.threshold", best.score), ("vertex.max_chi2", best.chi2), ("track.max_chi2", worst_track)]
    {
        let finds_it = |limit: f32| {
            let found = agreed(&[&frames], &with(Settings::default(), &[&format!("{key}={limit:?}")]));
            found.kept[0].first().is_some_and(|kept| kept.candidate.unwrap().chi2 == best.chi2)
        };
        assert!(!finds_it(value) && finds_it(value.next_up()), "{key}");
    }
}

/// What a frame uses of each work limit, in the order of `LIMITS`.
fn work(frame: &Hits) -> [usize; 5] {
    let (mut pairs, mut triplets, mut seeds, mut tracks, mut triples) = (0, 0, 0, 0, 0);
    judge(PointFrame::of(frame), &Settings::default(), &mut Tally::default(), |step: Step, cut| {
        match (step, cut) {
            (Step::Pair(_), Some(Cut::Chord | Cut::AxisZ))
            | (Step::Seed(_), Some(Cut::WindowAzimuth | Cut::WindowZ)) => {}
            (Step::Pair(_), _) => pairs += 1,
            (Step::Seed(_), None | Some(Cut::OuterHit)) => (triplets, seeds) = (triplets + 1, seeds + 1),
            (Step::Seed(_), _) => triplets += 1,
            (Step::Track(_), None) => tracks += 1,
            (Step::Triple(_), None) => triples += 1,
            _ => {}
        }
    });
    [frame.iter().map(Vec::len).max().unwrap(), usize::max(pairs, triplets), seeds, tracks, triples]
}

const LIMITS: [(&str, Reason); 5] = [
    ("hits_per_layer", Reason::TooManyHits),
    ("combinations", Reason::TooManyTriplets),
    ("triplets", Reason::TooManyTriplets),
    ("tracks", Reason::TooManyTracks),
    ("candidates", Reason::TooManyCandidates),
];

#[test]
fn a_frame_just_past_a_limit_is_kept_for_it_and_its_neighbours_are_unharmed() {
    for busy in geant4("signal").into_iter().filter(|frame| work(frame)[4] > 5).take(2) {
        let frames = [signal(), busy, signal()];
        for ((key, reason), used) in LIMITS.into_iter().zip(work(&frames[1])) {
            for (limit, expected) in [(used - 1, Some(reason)), (used, VERTEX), (used + 1, VERTEX)] {
                let settings = with(Settings::default(), &[&format!("limits.{key}={limit}")]);
                assert_eq!(reasons(&frames, &settings), [VERTEX, expected, VERTEX], "{key}={limit}");
            }
        }
    }
}

#[test]
fn enormous_frames_are_kept_and_their_neighbours_are_unharmed() {
    let mut one_layer = signal();
    one_layer[2] = (0..100_000).map(|hit| on_layer(2, hit as f32, 0.0)).collect();
    // As many hits as are allowed, and every combination passes every cut.
    let all_alike = frame_of(&[decay(0.6)[0]; 1024]);
    let mut many_seeds = signal();
    many_seeds[2] = vec![many_seeds[2][0]; 1024];
    many_seeds[0] = vec![many_seeds[0][0]; 1024];
    let frames = [signal(), one_layer, signal(), all_alike, signal(), many_seeds, signal()];
    for settings in both_methods() {
        let found = reasons(&frames, &with(settings, &["limits.hits_per_layer=1024"]));
        let [hits, triplets] = [Reason::TooManyHits, Reason::TooManyTriplets].map(Some);
        assert_eq!(found, [VERTEX, hits, VERTEX, triplets, VERTEX, triplets, VERTEX]);
    }
}

#[test]
fn nothing_stale_is_read_after_a_full_frame_or_chunk() {
    let mut frames = vec![signal(), Hits::default()];
    for layer in 0..4 {
        frames.extend([signal(), signal()]);
        frames.last_mut().unwrap()[layer].clear();
    }
    for settings in both_methods() {
        let found = agreed(&[&frames, &[], &vec![Hits::default(); 70], &frames[9..]], &settings);
        assert_eq!(found.reasons(10), [VERTEX, None].repeat(5));
        assert!(found.kept[1..].iter().all(Vec::is_empty));
    }
}

#[test]
fn a_hit_that_is_not_finite_or_off_its_layer_makes_its_frame_damaged() {
    let mut frames = Vec::new();
    for (layer, value) in
        (0..4).flat_map(|layer| [f32::NAN, f32::INFINITY, -1e30, 400.0].map(|value| (layer, value)))
    {
        for axis in 0..3 {
            let mut frame = signal();
            let Hit { x, y, z } = &mut frame[layer][axis];
            *[x, y, z][axis] = value;
            frames.extend([frame, signal()]);
        }
    }
    for preset in Preset::ALL {
        let neighbour = VERTEX.filter(|_| preset != Preset::Commissioning);
        let settings = with(Settings::preset(preset), &["selection.prescale=0"]);
        assert_eq!(reasons(&frames, &settings), [Some(Reason::Damaged), neighbour].repeat(frames.len() / 2));
    }
}
