//! `calibrate` on Mu3e's raw hits.

use crate::bench::Bench;

#[test]
fn the_folder_masks_what_is_dead_may_be_moved_and_is_not_replaced_unasked() {
    let bench = Bench::of_pixels();
    bench.run("simulate dead --preset pixels --frames 3000 --dead 1:2:3").ok();
    let calibrate = "calibrate dead.chunks --preset pixels --sensors dead.sensors.csv --out first";
    bench.run(calibrate).ok();
    bench.run(calibrate).expect(1, &["exists already", "--force"]);
    std::fs::rename(bench.path("first"), bench.path("moved")).unwrap();
    assert_eq!(
        bench.list("moved"),
        ["constants.csv", "mask.csv", "report.html", "sensors.csv", "settings.toml"]
    );
    assert_eq!(
        bench.read("moved/mask.csv"),
        format!("sensor,column,row\n{},,\n", 1 << 10 | 2 << 5 | 3).as_bytes()
    );
    bench.run("replay dead.chunks --config moved/settings.toml").ok();
    bench
        .run("calibrate dead.chunks --config moved/settings.toml --out moved --force")
        .expect(1, &["is an input"]);
}
