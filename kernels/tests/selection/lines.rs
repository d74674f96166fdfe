//! Trigger lines, and the counts that a result is normalised to.

use thresher_kernels::mu3e::pixels::{Annotation, RawHit, line_counters, line_names};
use thresher_kernels::selection::Configuration;

use crate::raw_frames::{Found, agreed, configured, on_cpu, piled, replayed, stream};

const EVERY_KIND: &str = r#"line = [
    { name = "michel", kind = "track", charge = 1, min_momentum_mev = 50, max_chi2 = 5, prescale = 40 },
    { name = "steep", kind = "track", charge = -1, min_tan_dip = 1.5, prescale = 3 },
    { name = "soft", kind = "track", max_momentum_mev = 13, max_tan_dip = 0.2, prescale = 9 },
    { name = "unseen", kind = "missing_energy", min_missing_mev = 8, max_score = 30, prescale = 4 },
    { name = "whole", kind = "missing_energy", min_missing_mev = -8, max_missing_mev = 8, prescale = 0 },
    { name = "busy", kind = "hits", min_hits = 250, min_layers = 4 },
    { name = "any", kind = "random", prescale = 100 },
]"#;

fn with_lines(lines: &str) -> Configuration {
    let mut configuration = configured(&[]);
    configuration.apply_toml(lines).unwrap();
    configuration.check().unwrap();
    configuration
}

fn counts(found: &Found, line: &str) -> [u64; 2] {
    line_counters(line).map(|name| found.counters[&name])
}

fn kept_by(found: &Found, configuration: &Configuration, line: &str) -> Vec<usize> {
    let bit = line_names(configuration).iter().position(|name| name == line).unwrap();
    found
        .stored
        .iter()
        .filter(|(_, it)| Annotation::of(&it.words).lines >> bit & 1 == 1)
        .map(|(&frame, _)| frame)
        .collect()
}

#[test]
fn every_kind_of_line_fires_is_prescaled_and_is_named_in_the_frames_that_it_keeps() {
    let (frames, configuration) = (&stream()[..800], with_lines(EVERY_KIND));
    let found = agreed(frames, &configuration);
    for (line, prescale) in
        line_names(&configuration).iter().zip([40.0, 3.0, 9.0, 4.0, f64::INFINITY, 1.0, 100.0, 1.0])
    {
        let ([fired, kept], frames) = (counts(&found, line), kept_by(&found, &configuration, line));
        let expected = fired as f64 / prescale;
        assert!(
            fired > 5 && (kept as f64 - expected).abs() <= 4.0 * expected.sqrt(),
            "{line}: {kept} of {fired}"
        );
        assert_eq!(frames.len() as u64, kept, "{line}");
        assert!(frames.iter().all(|&frame| found.reason(frame) != Some("neighbour")));
    }
    assert_eq!(counts(&found, "any")[0], 800);
    assert_eq!(counts(&found, "signal")[1], found.count("vertex") as u64);
    assert!((90..130).contains(&counts(&found, "whole")[0]), "the signal lacks no energy");
    let is_busy = |frame: &usize| frames[*frame].iter().map(Vec::len).sum::<usize>() >= 250;
    assert_eq!(kept_by(&found, &configuration, "busy"), (0..800).filter(is_busy).collect::<Vec<_>>());
    assert_eq!(replayed(frames, &found, &configuration), found.stored);
}

#[test]
fn adding_a_line_never_changes_what_another_keeps() {
    let (frames, all) = (stream(), with_lines(EVERY_KIND));
    let (with_all, with_none) = (on_cpu(&frames, &all), on_cpu(&frames, &with_lines("line = []")));
    for (frame, stored) in &with_none.stored {
        assert_eq!(with_all.stored[frame].candidate(), stored.candidate());
    }
    assert_eq!(with_all.histograms[..15], with_none.histograms[..15]);
    for entry in EVERY_KIND.lines().filter(|entry| entry.contains("name")) {
        let alone = with_lines(&format!("line = [{entry}]"));
        let (found, name) = (on_cpu(&frames, &alone), &line_names(&alone)[0]);
        assert_eq!(kept_by(&found, &alone, name), kept_by(&with_all, &all, name));
        assert_eq!(counts(&found, name), counts(&with_all, name));
    }
}

#[test]
fn lines_of_the_signal_have_their_own_thresholds_and_prescales() {
    let lines = r#"line = [
        { name = "golden", kind = "signal", max_score = 8 },
        { name = "sideband", kind = "signal", max_score = 40, prescale = 5 },
    ]"#;
    let (frames, configuration) = (&stream()[..800], with_lines(lines));
    let found = agreed(frames, &configuration);
    let ([golden, _], [sideband, kept]) = (counts(&found, "golden"), counts(&found, "sideband"));
    assert!(10 < golden && golden < 90 && sideband > 105 && kept < 50, "{golden} {sideband} {kept}");
    let score = |frame: &usize| found.stored[frame].candidate().unwrap().vertex.score;
    assert!(kept_by(&found, &configuration, "golden").iter().all(|frame| score(frame) < 8.0));
    assert_eq!(replayed(frames, &found, &configuration), found.stored);
}

#[test]
fn a_line_that_cannot_be_meant_is_refused_with_the_cause() {
    let five = (0..5).map(|it| format!("{{ name = 't{it}', kind = 'track' }},")).collect::<String>();
    for (lines, cause) in [
        ("{ name = 'My line', kind = 'random' }", "no name for a line"),
        ("{ name = 'a', kind = 'random' }, { name = 'a', kind = 'hits' }", "two lines are named a"),
        ("{ name = 'signal', kind = 'random' }", "line of the signal"),
        ("{ name = 'a', kind = 'hits', charge = 1 }", "no cut charge"),
        ("{ name = 'a', kind = 'track', charge = 2 }", "from -1 to 1"),
        ("{ name = 'a', kind = 'track', min_momentum_mev = 9, max_momentum_mev = 3 }", "never fire"),
        ("{ name = 'a', kind = 'cosmic' }", "missing_energy"),
        ("{ name = 'a', kind = 'track', momentum = 3 }", "unknown field"),
        (&five, "the most is 4"),
    ] {
        let mut configuration = configured(&[]);
        let why = configuration.apply_toml(&format!("line = [{lines}]")).and_then(|()| configuration.check());
        assert!(why.as_ref().is_err_and(|why| why.to_string().contains(cause)), "{lines}: {why:?}");
    }
}

#[test]
fn printed_settings_read_back_with_their_lines() {
    let (configuration, mut other) = (with_lines(EVERY_KIND), configured(&[]));
    other.apply_toml(&configuration.to_commented_toml()).unwrap();
    assert_eq!((&other, other.hash()), (&configuration, configuration.hash()));
    assert_ne!(other.hash(), configured(&[]).hash());
}

#[test]
fn michel_tracks_are_counted_once_whatever_the_rate_and_however_many_hits_a_crossing_leaves() {
    let (frames, configuration) = (&stream()[..800], configured(&["limits.candidates=65536"]));
    let count = |found: Found| found.counters["michel_tracks"] as f64 / found.counters["live_frames"] as f64;
    let single = count(on_cpu(frames, &configuration));
    assert!((1.0..3.0).contains(&single), "{single}");
    assert!((count(on_cpu(&piled(frames, 2, 400), &configuration)) / single - 2.0).abs() < 0.06);

    let frames = &frames[..120];
    for step in [0, 1] {
        let mut twins = frames.to_vec();
        for frame in &mut twins {
            frame[2] = frame[2]
                .iter()
                .flat_map(|&hit| [hit, RawHit { pixel_id: hit.pixel_id ^ step, ..hit }])
                .collect();
        }
        assert!(
            (count(agreed(&twins, &configuration)) / count(on_cpu(frames, &configuration)) - 1.0).abs()
                < 0.04
        );
    }
}

#[test]
fn only_frames_that_are_searched_to_the_end_are_live() {
    let frames = &stream()[..300];
    let found = agreed(frames, &configured(&["limits.tracks=20", "limits.candidates=2"]));
    let unjudged = found.stored.values().filter(|it| it.reason.name().starts_with("too_many")).count();
    assert!(unjudged > 20);
    assert_eq!(found.counters["live_frames"], 300 - unjudged as u64);
    assert_eq!(on_cpu(frames, &configured(&["selection.method=none"])).counters["live_frames"], 0);
}
