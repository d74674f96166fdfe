//! `--mask`: sensors and pixels that the selection ignores, as people write them down.

use serde_json::{Value, json};

use crate::bench::{Bench, CHUNK_BYTES, JUDGE};
use crate::pixels::{ROOMY, assert_whole, change_frames, verdicts};

/// In layer 1.
const CHIP: u32 = 1 << 10 | 2 << 5 | 3;

#[test]
fn a_hot_chip_that_is_masked_gives_the_verdicts_of_no_chip_and_its_hits_are_stored() {
    let bench = Bench::of_pixels();
    let is_elsewhere = |[pixel, _]: &[u32; 2]| pixel >> 16 != CHIP;
    change_frames(&bench, |_, groups| groups[1].retain(is_elsewhere));
    bench.run(&format!("replay changed.chunks {ROOMY} --out without.mid")).ok();
    let hot = |pixel: u32| [CHIP << 16 | (pixel * 5), pixel % 8 * 8];
    let frames =
        change_frames(&bench, |frame, groups| groups[1].extend((0..40).map(|hit| hot(frame as u32 + hit))));
    bench.write("mask.csv", format!("sensor\n{CHIP}\n"));
    bench.run(&format!("replay changed.chunks {ROOMY} --mask mask.csv --out kept.mid")).ok();
    assert_eq!(verdicts(&bench, "kept.mid"), verdicts(&bench, "without.mid"));
    assert_whole(&bench, "kept.mid", &frames);

    bench.run("replay kept.mid --compare").ok();
    bench.write("none.csv", "sensor\n");
    let unmasked =
        bench.run("replay kept.mid --mask none.csv --summary s.json").expect(0, &["the mask in none.csv"]);
    bench.run(&format!("replay beam.chunks {JUDGE} --summary plain.json")).ok();
    assert_eq!(
        bench.json("s.json")["settings_hash"],
        bench.json("plain.json")["settings_hash"],
        "{unmasked:?}"
    );
}

fn as_recorded(bench: &Bench, text: impl AsRef<[u8]>) -> Value {
    bench.write("mask.txt", text);
    bench.write("one.csv", "frame,pixel_id\n0,2162985\n");
    bench.run("import one.csv --config test.toml --mask mask.txt --out one.mid --force").ok();
    let file = thresher_replay::input::survey(&[bench.path("one.mid")]).unwrap().remove(0);
    json!(file.header.as_ref().unwrap().tables["mask"])
}

#[test]
fn a_mask_may_be_a_table_of_sensors_pixels_or_columns_or_the_proposal_of_a_summary() {
    let (bench, pixel) = (Bench::of_pixels(), CHIP << 16 | 7 << 8 | 9);
    let both = json!({ "sensors": [33], "pixels": [pixel] });
    let proposals = [json!({ "sensors": [33] }), json!({ "pixels": [pixel] })];
    for text in [
        format!("sensor,column,row\n33,,\n{CHIP},7,9\n"),
        format!("\u{feff}Hot in run 12\r\n\r\nPixel ID;Sensor;why\r\n{pixel};{CHIP};noisy\r\n;33;dead\r\n"),
        format!("\u{feff}{both:#}"),
        json!({ "runs": proposals.map(|mask| json!({ "proposed_mask": mask })) }).to_string(),
    ] {
        assert_eq!(as_recorded(&bench, &text), both, "{text}");
    }
    assert_eq!(
        as_recorded(&bench, "The sensor mask\nsensor\n# since May\n33\n34")["sensors"],
        json!([33, 34])
    );
    let column = as_recorded(&bench, format!("sensor col\n{CHIP} 7\n"));
    assert_eq!(column["pixels"], json!(Vec::from_iter((0..256).map(|row| CHIP << 16 | 7 << 8 | row))));
}

#[test]
fn a_mask_that_cannot_be_meant_is_refused_or_warned_of() {
    let bench = Bench::of_pixels();
    let replay = format!("replay beam.chunks {JUDGE} --mask mask.csv");
    for (text, cause) in [
        ("33\n34\n", "no header with a `sensor` column"),
        ("sensor,vx,vy\n33,1,2\n", "would mask them all"),
        ("frame,pixel_id\n1,2162985\n", "would mask them all"),
        ("sensor,pixel_id\n34,2162985\n", "line 2: pixel 2162985 lies on sensor 33"),
        ("sensor,column,row\n33,256,0\n", "line 2: `column`"),
        ("{\"sensor\": [33]}", "unknown field `sensor`"),
        ("{\"runs\": []}", "no `proposed_mask`"),
    ] {
        bench.write("mask.csv", text);
        bench.run(&replay).expect(1, &["mask.csv", cause]);
    }
    bench.write("mask.csv", "sensor\n1023\n");
    bench.run(&replay).expect(0, &["sensor 1023", "not in the sensor table"]);
    bench
        .run(&format!("replay beam.chunks --chunk-bytes {CHUNK_BYTES} --mask mask.csv"))
        .expect(1, &["--preset pixels"]);
}
