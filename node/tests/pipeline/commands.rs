//! The demo, CSV in and out, reports, and what every command owes its user.

use std::process::Command;

use crate::bench::{Bench, JUDGE, THRESHER};

#[test]
fn the_demo_finds_the_signal_that_it_planted_and_names_its_page() {
    let said = Bench::new().run("demo --seconds 0.2 --frames 6000").expect(0, &["http://127.0.0.1:"]).out;
    assert!(said.contains("million frames/s"), "{said}");
    assert!(said.contains("found the vertex in") && !said.contains("in 0 of"), "{said}");
}

#[test]
fn csv_gives_the_verdicts_of_the_chunks_and_comes_back_from_dump() {
    let bench = Bench::new();
    let run = |line: &str| bench.run(line).ok().out;
    run("simulate s --frames 200 --signal-share 0.3 --truth");
    run("replay s.chunks --out from-chunks.mid");
    run("replay s.hits.csv --out from-csv.mid");
    assert!(run("dump from-chunks.mid").lines().count() > 30);
    assert_eq!(run("dump from-chunks.mid"), run("dump from-csv.mid"));

    let hits = run("dump --hits from-chunks.mid");
    bench.write("kept.csv", &hits);
    run("import kept.csv --out again.mid");
    assert_eq!(run("dump --hits again.mid"), hits);
}

#[test]
fn not_even_force_replaces_a_table_that_is_read() {
    let (bench, table) = (Bench::new(), b"frame,layer,x,y,z\n0,0,23,0,0\n");
    bench.write("hits.csv", table);
    for (command, output) in
        [("import", "out"), ("replay", "out"), ("replay", "summary"), ("replay", "report")]
    {
        bench.run(&format!("{command} hits.csv --{output} ./hits.csv --force")).expect(1, &["is an input"]);
        assert_eq!(bench.read("hits.csv"), table);
    }

    bench.run("simulate s --frames 20 --signal --truth").ok();
    let truth = bench.read("s.hits.csv");
    for output in ["json", "report"] {
        bench.run(&format!("validate s --{output} s.hits.csv --force")).expect(1, &["is an input"]);
        assert_eq!(bench.read("s.hits.csv"), truth);
    }
}

#[test]
fn a_report_replaces_only_a_report_and_needs_a_real_reference() {
    let bench = Bench::new();
    let replay = |flags: &str| bench.run(&format!("replay beam.chunks {JUDGE} {flags}"));
    replay("--report r.html --out kept.mid").ok();
    replay("--report r.html --reference kept.mid").ok();
    replay("--report kept.mid").expect(1, &["exists already"]);
    replay("--report r.html --reference beam.chunks").expect(1, &["beam.chunks is not a recording"]);
    assert!(String::from_utf8(bench.read("r.html")).unwrap().contains(r#""name":"kept.mid""#));
}

#[test]
fn the_report_of_even_a_short_replay_shows_a_dead_ladder() {
    let bench = Bench::new();
    bench.run("simulate dead --frames 20000 --dead 1:3").ok();
    bench.run("replay dead.chunks --threads 1 --report r.html").ok();
    let page = String::from_utf8(bench.read("r.html")).unwrap();
    let lists = page.split(r#""dead":["#).skip(1).map(|rest| rest.split_once(']').unwrap().0);
    let dead_cells: Vec<_> = lists.map(|list| list.split_terminator(',').count()).collect();
    assert!(matches!(dead_cells[..], [0, 100..=280, 0, 0]), "{dead_cells:?}");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let bench = Bench::new();
    let replay = format!("replay beam.chunks {JUDGE}");
    bench.run(&format!("{replay} --out kept.mid")).ok();
    for line in ["dump --hits kept.mid", "dump --histograms kept.mid", "config", "completions zsh", &replay] {
        let (_, closed) = std::io::pipe().unwrap();
        let mut command = Command::new(THRESHER);
        let ended =
            command.current_dir(bench.path(".")).args(line.split(' ')).stdout(closed).output().unwrap();
        let log = String::from_utf8(ended.stderr).unwrap();
        assert!(ended.status.success() && log.lines().all(|line| line.starts_with("note:")), "{line}: {log}");
    }
}

#[test]
fn every_command_has_an_example_a_man_page_and_completions() {
    let bench = Bench::new();
    let run = |line: &str| bench.run(line).ok().out;
    run("man .");
    let (help, completions) = (run("--help"), run("completions bash"));
    let listed = help.lines().skip_while(|&line| line != "Commands:").skip(1);
    let commands: Vec<_> = listed.map_while(|line| line.split_whitespace().next()).collect();
    assert!(commands.contains(&"import"));
    for command in commands.into_iter().filter(|&command| command != "help") {
        let help = run(&format!("{command} --help"));
        let example = help.split_once("Example").unwrap_or_default().1;
        assert!(example.contains(&format!("thresher {command}")), "{help}");
        assert!(String::from_utf8(bench.read(&format!("thresher-{command}.1"))).unwrap().contains("Example"));
        assert!(completions.contains(&format!("thresher,{command})")), "{command}");
    }
}
