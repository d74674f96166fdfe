//! Beam telescopes as they come: numbered anyhow, tilted, noisy and not yet aligned.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::{Points, agreed, number};
use crate::bench::Bench;

const SETTINGS: &str = "preset = \"velo\"
[detector]\nlayout = \"in_beam\"\nlayers_per_station = 1\nradii_mm = [0, 30]\ncovered_radii_mm = [0, 0]
[scatter]\nhit_mm = 0.005\nangle_rad = 0.0002\n[seed]\nimpact_penalty = 0\n";
const TRACKS_PER_EVENT: usize = 3;
const Z_MM: [f64; 6] = [0.0, 100.0, 200.0, 400.0, 500.0, 600.0];

fn bench() -> Bench {
    let bench = Bench::new();
    bench.write("telescope.toml", SETTINGS);
    bench
}

/// `hit` gives the layer and the point that a plane reports, from its place in [`Z_MM`] and the true point.
fn beam(seed: u64, events: usize, hit: impl Fn(usize, [f64; 3]) -> Option<(usize, [f64; 3])>) -> Points {
    let (mut points, mut random) = (Points::new(), Pcg64Mcg::seed_from_u64(seed));
    for frame in (0..events).flat_map(|frame| [frame; TRACKS_PER_EVENT]) {
        let lines = [(); 2].map(|()| (random.random_range(-8.0..8.0), random.random_range(-5e-4..5e-4)));
        for (plane, z) in Z_MM.into_iter().enumerate() {
            let [x, y] = lines.map(|(at, slope)| at + slope * z + random.random_range(-0.004..0.004));
            hit(plane, [x, y, z]).into_iter().for_each(|(layer, point)| points.hit(frame, layer, point));
        }
    }
    points
}

#[test]
fn planes_are_taken_in_the_order_of_z_whatever_their_numbers_tilts_and_gaps() {
    type Plane<'a> = &'a dyn Fn(usize, [f64; 3]) -> Option<(usize, [f64; 3])>;
    let side_by_side = |plane: usize, point: [f64; 3]| Some((2 * plane + usize::from(point[0] > 0.0), point));
    let tilted = |plane, [x, y, z]: [f64; 3]| Some((plane, [x, y, if plane == 3 { z + 1.5 * x } else { z }]));
    let (bench, cases): (_, [(Plane, usize); 5]) = (
        bench(),
        [
            (&|plane, point| Some((10 * plane, point)), 6),
            (&|plane, point| Some(([7, 3, 21, 20, 0, 1][plane], point)), 6),
            (&|plane, point| (!matches!(plane, 2 | 3)).then_some((plane, point)), 4),
            (&side_by_side, 6),
            (&tilted, 6),
        ],
    );
    for (case, (planes, hits)) in cases.into_iter().enumerate() {
        let table = beam(1, 5, planes).0;
        bench.write("hits.csv", &table);
        let found = agreed(&bench, "hits.csv --config telescope.toml");
        assert_eq!(
            Vec::from_iter(found.tracks.iter().map(|it| number(it, "hits") as usize)),
            [hits; 15],
            "case {case}"
        );
        // Each names hits of the table, which lie on its line.
        for hit in &found.track_hits {
            let track = found
                .tracks
                .iter()
                .find(|it| (&it["frame"], &it["track"]) == (&hit["frame"], &hit["track"]))
                .unwrap();
            let mut rows = table
                .lines()
                .filter_map(|row| row.strip_prefix(&format!("{},{},", hit["frame"], hit["layer"])));
            let point = Vec::from_iter(
                rows.nth(number(hit, "hit") as usize)
                    .unwrap()
                    .split(',')
                    .map(|mm| mm.parse::<f64>().unwrap()),
            );
            let x = number(track, "x_mm") + number(track, "tx") * (point[2] - number(track, "z_mm"));
            assert!((x - point[0]).abs() < 0.02, "case {case}: {hit:?}");
        }
    }
}

#[test]
fn the_true_cause_of_damage_is_named() {
    let bench = bench();
    bench.write("hits.csv", beam(1, 5, |plane, point| Some((plane, point))).0);
    for (setting, cause) in
        [("layers_per_station=2", "station_depth_mm"), ("radii_mm=[0,3]", "outside detector.radii_mm")]
    {
        let ended = bench.run(&format!("replay hits.csv --config telescope.toml --set detector.{setting}"));
        assert!(!ended.expect(3, &[cause]).log.contains("--chunk-bytes"));
    }
}

#[test]
fn calibration_masks_hot_pixels_and_aligns_the_planes_for_other_events() {
    let wrong = [
        [0.0; 3],
        [1.5, -0.7, 0.004],
        [-2.2, 0.3, -0.03],
        [0.4, 3.0, 0.0],
        [-0.9, -1.1, 0.05],
        [2.5, 0.6, -0.01],
    ];
    let bench = bench();
    for (file, seed) in [("first.csv", 2), ("other.csv", 3)] {
        let mut points = beam(seed, 60, |plane, [x, y, z]| {
            let ([dx, dy, turn], layer) = (wrong[plane], 5 - plane);
            let (sin, cos) = f64::sin_cos(-turn);
            Some((layer, [cos * (x - dx) - sin * (y - dy), sin * (x - dx) + cos * (y - dy), z]))
        });
        for (frame, pixel) in (0..60).flat_map(|frame| (0..60).map(move |pixel| (frame, pixel))) {
            let at = [pixel * 37 % 101, pixel * 53 % 103].map(|place| place as f64 / 7.0 - 7.0);
            points.hit(frame, 5 - pixel % 6, [at[0], at[1], Z_MM[pixel % 6]]);
        }
        bench.write(file, points.0);
    }
    bench.run("replay other.csv --config telescope.toml").expect(0, &["60 hits repeat"]);

    bench.run("calibrate first.csv --config telescope.toml --out calibration").ok();
    let only_masked = bench.run("replay other.csv --config telescope.toml --mask calibration/mask.csv");
    assert!(only_masked.expect(0, &["alignment", "[scatter]"]).total("tracks") < 15);
    let found = agreed(&bench, "other.csv --config calibration/settings.toml");
    assert_eq!(Vec::from_iter(found.tracks.iter().map(|it| number(it, "hits") as usize)), [6; 180]);
    assert_eq!(bench.json("out.json")["problems"], serde_json::json!([]));
    let table = String::from_utf8(bench.read("calibration/alignment.csv")).unwrap();
    for (row, expected) in table.lines().skip(1).zip(wrong) {
        let found = Vec::from_iter(row.split(',').skip(1).map(|it| it.parse::<f64>().unwrap()));
        assert!(
            (0..3).all(|place| (found[place] - expected[place]).abs() < [0.04, 0.04, 0.005][place]),
            "{table}"
        );
    }
    // A recording holds both tables.
    bench
        .run("replay other.csv --config calibration/settings.toml --set selection.prescale=1 --out all.mid")
        .ok();
    assert_eq!(bench.run("replay all.mid --compare").ok().total("tracks"), 180);
}

#[test]
fn a_mask_names_points_strips_or_whole_layers_and_nothing_in_doubt() {
    let bench = bench();
    bench.write("hits.csv", beam(1, 5, |plane, point| Some((plane, point))).0 + "2,4,1.234,-2.5,500\n");
    let masked = |mask: &str, arguments: &str| {
        bench.write("mask.csv", mask);
        bench.run(&format!("replay {arguments} --mask mask.csv"))
    };
    let points = "hits.csv --config telescope.toml";
    assert_eq!(
        masked("plane,x [mm],y [mm],why\n4,1.23,-2.5,hot\n1,,,dead\n", points).ok().total("masked hits"),
        16
    );
    masked("layer,icol,irow\n4,17,203\n", points).expect(1, &["`icol`", "whole layer"]);
    masked("layer,strip\n4,17\n", points).expect(1, &["no strips"]);
    masked("layer\n52\n", points).expect(1, &["layer 52"]);
    bench.write("strips.csv", "frame,layer,strip\n0,4,17\n0,4,18\n");
    assert_eq!(masked("layer,strip\n4,17\n", "strips.csv --preset velo-strips").ok().total("masked hits"), 1);
}

#[test]
fn pixels_are_placed_by_a_sensor_table_and_those_that_touch_are_one_hit() {
    const PITCH_MM: f64 = 0.01;
    // Every other plane is mounted the other way round.
    let sign = |plane: usize| [1.0, -1.0][plane % 2];
    let sensors = Z_MM.iter().enumerate().map(|(plane, z)| {
        format!("{plane},{},-10,{z},0,{PITCH_MM},0,{},0,0\n", -10.0 * sign(plane), PITCH_MM * sign(plane))
    });
    let (bench, points) = (bench(), beam(4, 5, |plane, point| Some((plane, point))).0);
    bench.write(
        "sensors.csv",
        format!("id,vx,vy,vz,rowx,rowy,rowz,colx,coly,colz\n{}", String::from_iter(sensors)),
    );
    let hits = Vec::from_iter(points.lines().skip(1).map(|line| {
        <[f64; 5]>::try_from(Vec::from_iter(line.split(',').map(|cell| cell.parse().unwrap()))).unwrap()
    }));
    // Each hit fires three pixels that touch at their corners, and their rows lie far apart in the table.
    let pixels = [-1, 1, 0].into_iter().flat_map(|step| {
        hits.iter().map(move |&[frame, plane, x, y, _]| {
            let [column, row] =
                [x * sign(plane as usize), y].map(|mm| ((mm + 10.0) / PITCH_MM) as i32 + step);
            format!("{frame},{plane},{column},{row}\n")
        })
    });
    bench.write("pixels.csv", format!("frame,sensor,column,row\n{}", String::from_iter(pixels)));

    let import = "import pixels.csv --config telescope.toml --out hits.mid";
    bench.run(import).expect(1, &["give it with --sensors"]);
    bench.run(&format!("{import} --sensors sensors.csv")).ok();
    let placed = bench.run("dump hits.mid --hits").rows();
    assert_eq!(placed.len(), hits.len());
    for truth in &hits {
        let is_it = |row| {
            let mut columns = ["frame", "layer", "x", "y", "z"].into_iter().zip(truth);
            columns.all(|(name, value)| (number(row, name) - value).abs() < 0.51 * PITCH_MM)
        };
        assert!(placed.iter().any(is_it), "{truth:?}");
    }
    let found = agreed(&bench, "pixels.csv --config telescope.toml --sensors sensors.csv");
    assert_eq!(Vec::from_iter(found.tracks.iter().map(|it| number(it, "hits") as usize)), [6; 15]);

    for (row, cause) in
        [("0,6,1,1", "sensor 6 is not in the sensor table"), ("0,1,-3,1", "`column` is \"-3\"")]
    {
        bench.write("pixels.csv", format!("frame,sensor,column,row\n{row}\n"));
        bench.run(&format!("{import} --sensors sensors.csv --force")).expect(1, &["line 2", cause]);
    }
}
