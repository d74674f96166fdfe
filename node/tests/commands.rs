//! The offline commands, as a user types them.

use std::fs;
use std::io::Read;
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;

/// A folder to run commands in.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_thresher"));
        command.current_dir(&self.0).args(line.split(' '));
        command
    }

    fn run(&self, line: &str) -> String {
        let Output { status, stdout, stderr } = self.command(line).output().unwrap();
        assert!(status.success(), "{line}: {}", String::from_utf8_lossy(&stderr));
        String::from_utf8(stdout).unwrap()
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

#[test]
fn the_demo_finds_the_signal_that_it_planted_and_names_its_page() {
    let Output { status, stdout, stderr } =
        Desk::new().command("demo --seconds 0.2 --frames 6000").output().unwrap();
    let [said, logged] = [stdout, stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(status.success() && said.contains("million frames/s"), "{said}{logged}");
    assert!(said.contains("found the vertex in") && !said.contains("in 0 of"), "{said}");
    assert!(logged.contains("http://127.0.0.1:"), "{logged}");
}

#[test]
fn csv_gives_the_verdicts_of_the_chunks_and_comes_back_from_dump() {
    let desk = Desk::new();
    desk.run("simulate s --frames 200 --signal-share 0.3 --truth");
    desk.run("replay s.chunks --out from-chunks.mid");
    desk.run("replay s.hits.csv --out from-csv.mid");
    assert!(desk.run("dump from-chunks.mid").lines().count() > 30);
    assert_eq!(desk.run("dump from-chunks.mid"), desk.run("dump from-csv.mid"));

    let hits = desk.run("dump --hits from-chunks.mid");
    fs::write(desk.0.path().join("kept.csv"), &hits).unwrap();
    desk.run("import kept.csv --out again.mid");
    assert_eq!(desk.run("dump --hits again.mid"), hits);
}

#[test]
fn not_even_force_replaces_an_input() {
    let desk = Desk::new();
    desk.run("simulate s --frames 5 --truth");
    let before = desk.read("s.hits.csv");
    for line in ["import s.hits.csv --out s.hits.csv --force", "replay s.hits.csv --out ./s.hits.csv --force"]
    {
        assert_eq!(desk.command(line).output().unwrap().status.code(), Some(1));
        assert_eq!(desk.read("s.hits.csv"), before);
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let desk = Desk::new();
    desk.run("simulate s --frames 200 --signal");
    desk.run("replay s.chunks --out kept.mid");
    for line in
        ["dump --hits kept.mid", "dump --histograms kept.mid", "config", "completions zsh", "replay s.chunks"]
    {
        let (closed, pipe) = std::io::pipe().unwrap();
        drop(closed);
        let mut child = desk.command(line).stdout(pipe).stderr(Stdio::piped()).spawn().unwrap();
        let mut logged = String::new();
        child.stderr.take().unwrap().read_to_string(&mut logged).unwrap();
        assert!(child.wait().unwrap().success(), "{line}: {logged}");
        assert!(logged.lines().all(|line| line.starts_with("note:")), "{line}: {logged}");
    }
}

#[test]
fn every_command_has_an_example_a_man_page_and_completions() {
    let desk = Desk::new();
    desk.run("man .");
    let (help, completions) = (desk.run("--help"), desk.run("completions bash"));
    let listed = help
        .lines()
        .skip_while(|&line| line != "Commands:")
        .skip(1)
        .map_while(|line| line.split_whitespace().next());
    let commands: Vec<_> = listed.filter(|&command| command != "help").collect();
    assert!(commands.contains(&"import"));
    for command in commands {
        let help = desk.run(&format!("{command} --help"));
        assert!(
            help.split_once("Example")
                .is_some_and(|(_, example)| example.contains(&format!("thresher {command}"))),
            "{help}"
        );
        assert!(desk.read(&format!("thresher-{command}.1")).contains("Example"), "{command}");
        assert!(completions.contains(&format!("thresher,{command})")), "{command}");
    }
}
