//! A process that cannot outlive its test, or hang it.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

/// Only a hang takes this long, even on a machine that is busy with other work.
const TIMEOUT: Duration = Duration::from_secs(90);

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + TIMEOUT;
    while !holds() {
        assert!(Instant::now() < deadline, "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// For cases that mostly wait.
pub fn side_by_side<Case: Send>(cases: impl IntoIterator<Item = Case>, test: impl Fn(Case) + Sync) {
    let test = &test;
    std::thread::scope(|scope| {
        for case in cases {
            scope.spawn(move || test(case));
        }
    });
}

pub type Row = BTreeMap<String, String>;

pub struct Process {
    child: Child,
    name: String,
    out: NamedTempFile,
    log: NamedTempFile,
}

#[derive(Debug)]
pub struct Ended {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub out: String,
    pub log: String,
}

impl Process {
    pub fn start(mut command: Command, folder: &Path) -> Self {
        let [out, log] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        command.current_dir(folder).stdin(Stdio::null()).env_remove("THRESHER_LOG");
        // So that the default secret is the test's own.
        command.env("XDG_CONFIG_HOME", folder.join(".config"));
        command.stdout(out.reopen().unwrap()).stderr(log.reopen().unwrap());
        Self { child: command.spawn().unwrap(), name: format!("{:?}", command.get_args()), out, log }
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    #[track_caller]
    pub fn await_log(&mut self, text: &str) {
        self.await_logs(text, 1);
    }

    /// Fails as soon as it says `instead`.
    #[track_caller]
    pub fn await_log_before(&mut self, text: &str, instead: &str) {
        wait_until(text, || {
            !self.is_running() || [text, instead].iter().any(|said| self.log().contains(said))
        });
        assert!(self.log().contains(text) && !self.log().contains(instead), "wanted {text:?}");
    }

    #[track_caller]
    pub fn await_logs(&mut self, text: &str, times: usize) {
        wait_until(text, || {
            let (running, said) = (self.is_running(), self.log().matches(text).count() >= times);
            assert!(running || said, "it ended without saying {text:?}");
            said
        });
    }

    pub fn resident_bytes(&self) -> usize {
        let pages = fs::read_to_string(format!("/proc/{}/statm", self.child.id())).unwrap();
        4096 * pages.split(' ').nth(1).unwrap().parse::<usize>().unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    #[track_caller]
    pub fn wait(&mut self) -> Ended {
        wait_until("a process to end", || !self.is_running());
        Ended {
            code: self.child.wait().unwrap().code(),
            out: fs::read_to_string(&self.out).unwrap(),
            log: self.log(),
        }
    }

    #[track_caller]
    pub fn stop(&mut self) -> Ended {
        self.signal(Signal::TERM);
        self.wait()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("{}\n{}", self.name, self.log());
        }
    }
}

impl Ended {
    /// Checks the exit status, and that the log names each of `causes`.
    #[track_caller]
    pub fn expect(self, code: i32, causes: &[&str]) -> Self {
        let named = causes.iter().all(|cause| self.log.contains(cause));
        assert!(
            self.code == Some(code) && named && !self.log.contains("panicked"),
            "wanted {code} and {causes:?}: {self:#?}"
        );
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.expect(0, &[])
    }

    /// Of a CSV table with no quotes.
    pub fn rows(&self) -> Vec<Row> {
        let mut lines = self.out.lines().map(|line| line.split(',').map(String::from));
        let names = lines.next().unwrap();
        lines.map(|fields| names.clone().zip(fields).collect()).collect()
    }

    /// Of a table with a header.
    pub fn total_rows(&self) -> u64 {
        self.out.lines().count() as u64 - 1
    }

    /// The number in a row of the printed totals, which leave out a 0.
    pub fn total(&self, name: &str) -> u64 {
        let number =
            self.out.lines().find_map(|row| row.strip_prefix(name)?.split_whitespace().next()?.parse().ok());
        number.unwrap_or(0)
    }
}
