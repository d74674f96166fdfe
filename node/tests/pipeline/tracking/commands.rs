//! From a table to tracks, as a user would go.

use super::{PRESETS, Points};
use crate::bench::Bench;

#[test]
fn a_table_of_hits_gives_the_tracks_of_its_raw_dump() {
    for preset in PRESETS {
        let bench = Bench::new();
        bench.run(&format!("simulate raw --preset {preset} --frames 3 --truth")).ok();
        bench
            .run(&format!("replay raw.chunks --preset {preset} --set selection.prescale=1 --out raw.mid"))
            .ok();
        bench.write("table.hits.csv", bench.run("dump raw.mid --hits").ok().out);
        bench.run(&format!("import table.hits.csv --preset {preset} --out hits.mid")).ok();
        bench.run("dump hits.mid --tracks").expect(0, &["no tracks yet"]);
        bench.run("replay hits.mid --out table.mid").ok();
        for flag in ["--tracks", "--track-hits"] {
            let [raw, table] =
                ["raw", "table"].map(|name| bench.run(&format!("dump {name}.mid {flag}")).ok().rows());
            assert!(!raw.is_empty() && raw == table, "{preset} {flag}");
        }
        bench.run("replay raw.mid --compare").ok();

        bench.write("table.truth.csv", bench.read("raw.truth.csv"));
        let [raw, table] =
            ["raw", "table"].map(|name| bench.run(&format!("validate {name} --preset {preset}")).ok().out);
        assert!(raw.contains("efficiency by momentum") && raw == table, "{raw}\n{table}");
    }
}

#[test]
fn hits_count_in_the_order_of_the_input_and_keep_their_frame() {
    let (bench, mut points) = (Bench::new(), Points::new());
    points.hit(7, 22, [-30.0, 5.0, 220.0]);
    points.track(7, [24, 20, 22], [0.0, 0.0, 100.0], [0.1, 0.0]);
    bench.write("hits.csv", points.0);
    bench.run("replay hits.csv --preset velo --run 3 --out tracks.mid").ok();
    let expected = "run,frame,track,layer,hit\n3,7,0,20,0\n3,7,0,22,1\n3,7,0,24,0\n";
    assert_eq!(bench.run("dump tracks.mid --track-hits").ok().out, expected);
}

#[test]
fn validate_counts_ghosts_clones_and_lost_particles() {
    let (bench, mut points) = (Bench::new(), Points::new());
    let mut truth = String::from("frame,particle,layer,hit,reconstructible\n");
    // Particle 1 makes two tracks, 2 and 3 share a ghost, and 4 is found.
    for (hit, owners) in [[1; 4], [1; 4], [2, 2, 3, 3], [4; 4]].iter().enumerate() {
        points.track(0, 0..4, [20.0 * hit as f64, 0.0, 0.0], [0.0; 2]);
        (0..).zip(owners).for_each(|(layer, owner)| truth += &format!("0,{owner},{layer},{hit},1\n"));
    }
    bench.write("hand.hits.csv", points.0);
    bench.write("hand.truth.csv", &truth);
    bench.run("validate hand --preset calorimeter --json score.json").ok();
    let score = bench.json("score.json");
    assert_eq!(
        ["all", "ghosts", "clones", "purity"].map(|name| score[name]["percent"].as_f64().unwrap()),
        [50.0, 25.0, 50.0, 100.0]
    );

    for (row, cause) in [("0,4,3,4,1\n", "has no hit 4"), ("1,1,0,0,1\n", "only it has frame 1")] {
        bench.write("hand.truth.csv", truth.clone() + row);
        bench.run("validate hand --preset calorimeter").expect(1, &["is not the truth of", cause]);
    }
    bench.write("hand.truth.csv", "frame,particle,layer,hit,reconstructible,p\n0,1,0,0,1,\"7,527\"\n");
    bench.run("validate hand --preset calorimeter").expect(1, &["`p` is \"7,527\""]);
}

#[test]
fn mistakes_are_named() {
    let bench = Bench::new();
    bench.write("points.csv", "frame,layer,x,y,z\n0,9,10,10,10\n");
    bench.write("strips.csv", "frame,layer,strip\n0,0,2048\n");
    bench.run("replay beam.chunks --out mu3e.mid --chunk-bytes 16384").ok();
    bench.run("replay points.csv --preset velo --out velo.mid").ok();
    for (command, cause) in [
        ("replay points.csv --preset calorimeter", "line 2: `layer`"),
        ("replay points.csv --preset velo-strips", "no column is named `strip`"),
        ("replay strips.csv --preset velo-strips", "from 0 to 2047"),
        ("replay points.csv --preset velo --set detector.radii_mm=[9,8]", "the smaller comes first"),
        (
            "replay strips.csv --preset velo-strips --set detector.phi_boundary_mm=50",
            "within detector.radii_mm",
        ),
        ("replay mu3e.mid --preset velo", "--preset"),
        ("dump mu3e.mid --track-hits", "is for --preset velo"),
        ("export velo.mid --from a.root --entries", "not for the selection `velo`"),
        ("validate beam --preset velo", "there is no beam.truth.csv"),
        ("simulate other --preset velo --rate 2e8", "--rate is for --preset default or pixels"),
    ] {
        bench.run(command).expect(1, &[cause]);
    }
}

#[test]
fn the_demo_says_what_it_finds_and_a_report_holds_events_with_their_tracks() {
    for preset in PRESETS {
        let bench = Bench::new();
        let demo = bench.run(&format!("demo --preset {preset} --frames 5 --seconds 0.1 --threads 1")).ok();
        assert!(demo.out.contains("simulated particles, with"), "{demo:?}");
        bench.run(&format!("simulate events --preset {preset} --frames 2")).ok();
        bench
            .run(&format!(
                "replay events.chunks --preset {preset} --set selection.prescale=1 --report page.html"
            ))
            .ok();
        let page = String::from_utf8(bench.read("page.html")).unwrap();
        assert!(page.contains("\"script\":\"tracking\"") && page.contains("\"ends\":[["), "{preset}");
    }
}
