//! One SIGHUP to its head changes the settings of a whole farm, between two runs.

use rustix::process::Signal;
use thresher_layout::ring::word;

use crate::bench::{Bench, FRAMES, JUDGE, beam};
use crate::farm::{Farm, PASSES};
use crate::loopback::listening;
use crate::process::{Process, Row, side_by_side, wait_until};

const COLLECTOR: usize = 3;

pub fn set_prescale(bench: &Bench, prescale: &str) {
    let text = String::from_utf8(bench.read("test.toml")).unwrap();
    let (top, _) = text.split_once("prescale").unwrap();
    bench.write("test.toml", format!("{top}prescale = {prescale}\n"));
}

/// Stops the farm, and holds each run against a replay with its prescale. Returns the chunks that each node judged.
fn check(farm: &mut Farm, prescales: &[(u32, &str)]) -> Vec<u64> {
    let ended: Vec<_> = farm.members.iter_mut().map(|member| member.stop().ok()).collect();
    assert!(!ended[COLLECTOR].log.contains("incomplete") && !ended[COLLECTOR].log.contains("middle of run"));
    let (bench, runs) = (&farm.bench, farm.bench.run("runs live").ok().rows());
    let offline = |(&(run, prescale), row): (_, &Row)| {
        set_prescale(bench, prescale);
        let kept = bench.offline(&[(run, farm.passes)]);
        assert_eq!(row["settings_hash"], bench.json("offline.json")["settings_hash"]);
        kept
    };
    let expected = prescales.iter().zip(&runs).map(offline).reduce(|all, more| all.and(more)).unwrap();
    bench.kept("live", "live.json").sorted().assert_equals(&expected.sorted());
    ended[..COLLECTOR].iter().map(|node| node.total("chunks")).collect()
}

#[test]
fn a_change_in_mid_run_waits_for_the_next_run_and_a_bad_file_changes_nothing() {
    let mut farm = Farm::of_pixels("--config test.toml");
    let mut feed = held_feed(&farm.bench, farm.passes);
    set_prescale(&farm.bench, "7");
    farm.members[0].signal(Signal::HUP);
    farm.members[0].await_log("selection.prescale from 20 to 7");
    set_prescale(&farm.bench, "-1");
    farm.members[0].signal(Signal::HUP);
    farm.members[0].await_log("the old ones stay");
    feed.signal(Signal::CONT);
    feed.wait().ok();

    farm.members[..COLLECTOR].iter_mut().for_each(|node| node.await_logs("running on", 2));
    farm.members[2].await_log("selection.prescale from 20 to 7");
    farm.feed(2).wait().ok();
    farm.members[1].signal(Signal::HUP);
    farm.members[1].await_log("send it to the head");
    assert!(farm.members.iter().all(|member| !member.log().contains("is refused")));
    check(&mut farm, &[(1, "20"), (2, "7")]);
}

#[test]
fn a_run_that_begins_at_once_has_the_new_settings_from_its_first_chunk() {
    let mut farm = Farm::on(Bench::new(), 3, "");
    for run in [1, 2] {
        let every_frame = "--set selection.prescale=1 --set selection.method=none --chunk-bytes 16384";
        let record = format!("replay {} {every_frame} --run {run} --out {run}.mid", beam(2));
        farm.bench.run(&record).ok();
    }
    let mut feed = farm.bench.start(&format!("feed 1.mid 2.mid --ring ring --frames-per-second {FRAMES}"));
    farm.bench.await_released(1);
    set_prescale(&farm.bench, "7");
    farm.members[0].signal(Signal::HUP);
    feed.wait().ok();
    farm.members.iter_mut().for_each(|member| drop(member.stop().ok()));
    let runs = farm.bench.run("runs live").ok().rows();
    assert!(
        runs.iter().all(|run| run["frames"] == (2 * FRAMES).to_string() && run["settings_hash"].len() == 16)
    );
    assert_ne!(runs[0]["settings_hash"], runs[1]["settings_hash"]);
}

#[test]
fn members_that_were_frozen_or_restart_with_an_old_file_follow_when_they_are_back() {
    let mut farm = Farm::on(Bench::new(), 3, "--config test.toml");
    farm.upset(1, Signal::STOP).wait().ok();
    set_prescale(&farm.bench, "7");
    farm.members[0].signal(Signal::HUP);
    farm.members[2].await_logs("running on", 2);
    set_prescale(&farm.bench, "20");
    farm.restart(2);
    farm.restart(COLLECTOR);
    farm.members[1].signal(Signal::CONT);
    farm.members[1..COLLECTOR].iter_mut().for_each(|node| node.await_logs("running on", 2));
    farm.await_return(1);
    farm.await_return(2);
    farm.feed(2).wait().ok();
    assert!(check(&mut farm, &[(1, "20"), (2, "7")])[2] > 0, "the restarted node must work again");
}

#[test]
fn a_reload_names_a_changed_table_and_what_a_flag_overrides() {
    let bench = Bench::of_pixels();
    let mut node = bench.node("--set selection.prescale=5");
    let table = String::from_utf8(bench.read("beam.sensors.csv")).unwrap();
    bench.write("beam.sensors.csv", table.trim_end().rsplit_once('\n').unwrap().0);
    node.signal(Signal::HUP);
    node.await_logs("running on", 2);
    node.stop().expect(
        0,
        &["--set selection.prescale=5 overrides the 20 in test.toml", "change the table of sensors"],
    );
}

/// A feed of run 1, which would last three seconds, held in mid-run.
fn held_feed(bench: &Bench, passes: u64) -> Process {
    let rate = passes * FRAMES / 3;
    let feed = bench.start(&format!("feed {} --ring ring --run 1 --frames-per-second {rate}", beam(passes)));
    bench.await_released(1);
    feed.signal(Signal::STOP);
    assert!(bench.ring_word(word::PUBLISHED) < bench.chunks_in(passes), "it must happen within the run");
    feed
}

fn hashes_of_runs(bench: &Bench, folder: &str) -> Vec<String> {
    bench.run(&format!("runs {folder}")).ok().rows().iter().map(|run| run["settings_hash"].clone()).collect()
}

#[test]
fn the_settings_in_force_and_a_change_that_waits_outlive_any_member() {
    side_by_side(
        [(true, &[0][..]), (true, &[0, 1, 2, COLLECTOR]), (false, &[COLLECTOR, 0])],
        |(reloads, members)| {
            let mut farm = Farm::on(Bench::new(), 3, "--config test.toml");
            let mut feed = held_feed(&farm.bench, farm.passes);
            set_prescale(&farm.bench, "7");
            if reloads {
                farm.members[0].signal(Signal::HUP);
                farm.members[0].await_log("from the next run on");
            }
            members.iter().for_each(|&member| farm.restart(member));
            feed.signal(Signal::CONT);
            feed.wait().ok();
            farm.feed(2).wait().ok();
            check(&mut farm, &[(1, "20"), (2, "7")]);
        },
    );
}

#[test]
fn a_head_with_no_one_to_refuse_it_ends_a_run_with_the_settings_that_it_began_with() {
    side_by_side(["collector", "own folders", "alone"], |setup| {
        let bench = Bench::new();
        let other = if setup == "collector" {
            "collect --out live".into()
        } else {
            format!("run --out next {JUDGE}")
        };
        let (_other, address) = listening(&bench, &other);
        let command = match setup {
            "collector" => format!("run --ring ring {JUDGE} --collector {address}"),
            "own folders" => format!("run --ring ring {JUDGE} --out live --next {address}"),
            _ => format!("run --ring ring {JUDGE} --out live"),
        };
        let mut head = bench.start(&command);
        head.await_log("running on");
        let mut feed = held_feed(&bench, PASSES);
        set_prescale(&bench, "7");
        if setup != "alone" {
            head.signal(Signal::HUP);
            head.await_log("from the next run on");
        }
        head.kill();
        let _head = bench.start(&command);
        feed.signal(Signal::CONT);
        feed.wait().ok();
        bench.run("feed beam.chunks --ring ring --run 2").ok();
        let hashes = hashes_of_runs(&bench, "live");
        assert!(hashes.iter().all(|hash| hash.len() == 16) && hashes[0] != hashes[1], "{setup}: {hashes:?}");
    });
}

#[test]
fn a_head_that_all_have_refused_does_not_keep_its_settings() {
    let bench = Bench::new();
    let (_collector, address) = listening(&bench, "collect --out live --config test.toml");
    let head = |flags| bench.start(&format!("run --ring ring --collector {address} {JUDGE} {flags}"));
    let mut wrong = head("--set selection.prescale=3");
    wrong.await_log("settings differ");
    let mut feed = bench.start("feed beam.chunks --ring ring --run 1");
    wait_until("a full ring", || bench.ring_word(word::PUBLISHED) == 64);
    wrong.kill();
    let _head = head("");
    feed.wait().ok();
    bench.offline(&[(1, 1)]);
    assert_eq!(
        hashes_of_runs(&bench, "live"),
        [bench.json("offline.json")["settings_hash"].as_str().unwrap()]
    );
}

#[test]
fn chunks_that_are_overwritten_at_the_end_of_a_run_are_no_change_of_settings() {
    let bench = Bench::new();
    let every_frame = "--set selection.prescale=1 --set selection.method=none --chunk-bytes 16384";
    bench.run(&format!("replay beam.chunks {every_frame} --run 1 --out 1.mid")).ok();
    bench.run(&format!("replay beam.chunks {every_frame} --run 2 --out 2.mid")).ok();
    let (mut collector, address) = listening(&bench, "collect --out live");
    let mut head = bench.start(&format!("run --ring ring --collector {address} --slots 8 {JUDGE}"));
    head.await_log("is up");
    let feed = bench
        .start(&format!("feed 1.mid 2.mid --ring ring --free-running --frames-per-second {}", FRAMES / 2));
    bench.await_released(1);
    feed.signal(Signal::STOP);
    set_prescale(&bench, "7");
    head.signal(Signal::HUP);
    head.await_log("from the next run on");
    head.signal(Signal::STOP);
    feed.signal(Signal::CONT);
    wait_until("run 2 to lap the ring", || bench.ring_word(word::PUBLISHED) > bench.chunks_in(1) + 16);
    head.signal(Signal::CONT);
    { feed }.wait().ok();
    assert!(!collector.stop().expect(3, &["chunks lost"]).log.contains("settings have changed"));
    let hashes = hashes_of_runs(&bench, "live");
    assert!(hashes.iter().all(|hash| hash.len() == 16) && hashes[0] != hashes[1], "{hashes:?}");
}
