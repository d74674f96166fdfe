//! What is found, held against the truth.

use serde_json::Value;

use super::{Points, agreed, number};
use crate::bench::Bench;

fn validated(preset: &str, frames: u32, settings: &str) -> Value {
    let bench = Bench::new();
    bench.run(&format!("simulate events --preset {preset} --frames {frames} --truth")).ok();
    bench.run(&format!("validate events --preset {preset} --json score.json --backend cpu {settings}")).ok();
    bench.json("score.json")
}

fn percent(score: &Value, name: &str) -> f64 {
    score[name]["percent"].as_f64().unwrap()
}

#[test]
fn the_pixel_velo_does_as_well_as_allen_and_a_broken_cut_shows() {
    let score = validated("velo", 20, "");
    assert!(percent(&score, "all") > 95.0 && percent(&score, "long") > 99.1, "{score}");
    assert!(percent(&score, "ghosts") < 1.35 && percent(&score, "clones") < 2.0, "{score}");
    assert!(percent(&validated("velo", 5, "--set seed.max_slope=0.1"), "all") < 80.0);
}

#[test]
fn strips_do_as_well_as_fastvelo_at_its_occupancy() {
    let score = validated("velo-strips", 150, "");
    let hits_a_sensor = score["hits"].as_f64().unwrap() / 150.0 / 84.0;
    assert!((15.5..18.5).contains(&hits_a_sensor), "{hits_a_sensor}");
    assert!(
        percent(&score, "long") > 88.8 && percent(&score, "ghosts") < 7.3 && percent(&score, "clones") < 0.5,
        "{score}"
    );
}

#[test]
fn most_tracks_of_showers_are_found_with_their_origin() {
    let score = validated("calorimeter", 300, "");
    assert!(
        percent(&score, "all") > 90.0
            && percent(&score, "ghosts") < 10.0
            && percent(&score, "origins") > 85.0,
        "{score}"
    );
}

#[test]
fn the_tracks_of_a_shower_make_a_tree() {
    let (bench, mut points) = (Bench::new(), Points::new());
    // An electron that turns at layer 1, after it has radiated. The photon converts at layer 5.
    points.track(0, 0..2, [0.0; 3], [0.0; 2]);
    points.track(0, 2..9, [0.0, 0.0, 10.0], [0.14, 0.0]);
    points.track(0, 5..9, [0.0, 0.02, 50.0], [0.05, 0.12]);
    points.track(0, 5..9, [0.0, -0.02, 50.0], [0.05, -0.12]);
    // Another, which knocks an electron out at layer 4.
    points.track(0, 0..9, [40.0, 0.0, 0.0], [0.0; 2]);
    points.track(0, 4..9, [40.0, 0.1, 40.0], [0.0, 0.4]);
    bench.write("hits.csv", points.0);

    let tracks = agreed(&bench, "hits.csv --preset calorimeter").tracks;
    let with = |hits: &str, is_far: bool| {
        Vec::from_iter(tracks.iter().filter(|it| it["hits"] == hits && (number(it, "x_mm") > 20.0) == is_far))
    };
    let ([first], [plus, minus], [second], [knocked]) =
        (&with("9", false)[..], &with("4", false)[..], &with("9", true)[..], &with("5", true)[..])
    else {
        panic!("{tracks:#?}")
    };
    let origins = [first, plus, minus, second, knocked].map(|track| [&*track["origin"], &*track["parent"]]);
    let (radiated, entering) = (["photon", &*first["track"]], ["entering", ""]);
    assert_eq!(origins, [entering, radiated, radiated, entering, ["track", &*second["track"]]]);
    assert_eq!([&plus["vertex"], &plus["vertex_z_mm"]], [&minus["vertex"], "50"]);
}

#[test]
fn settings_alone_make_another_telescope() {
    let (bench, mut points) = (Bench::new(), Points::new());
    for track in 0..30 {
        points.track(0, 0..6, [f64::from(track) - 15.0, f64::from(track * 7 % 11), 0.0], [1e-3, 0.0]);
    }
    bench.write("hits.csv", points.0);
    let detector =
        "layout = \"in_beam\"\nlayers_per_station = 1\nradii_mm = [0, 30]\ncovered_radii_mm = [0, 0]";
    bench.write(
        "telescope.toml",
        format!("preset = \"velo\"\n[detector]\n{detector}\n[seed]\nimpact_penalty = 0\n"),
    );
    let tracks = agreed(&bench, "hits.csv --config telescope.toml").tracks;
    assert_eq!(tracks.len(), 30);
    assert!(tracks.iter().all(|track| track["hits"] == "6" && track["z_mm"] == "0"), "{tracks:?}");
}
