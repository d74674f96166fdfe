//! Reads a ROOT file as CSV, through the uproot script.

use std::io::{self, Read};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};

use crate::import::{is_root, open};

const SCRIPT: &str = include_str!("root_to_csv.py");
pub(crate) const NO_PYTHON: &str = "cannot start python3, which ROOT files need, with uproot";

/// Which table a ROOT file is to give.
#[derive(Clone, Copy)]
pub enum Print {
    Positions,
    Pixels,
    /// Pixel ids with their times.
    Times,
    Sensors,
    /// The run and frame of each entry.
    Entries,
}

/// The CSV text of a file, a ROOT file or `-`, with its size if that is known.
pub fn open_as(path: &Path, print: Print) -> Result<(Box<dyn Read>, Option<u64>)> {
    if is_root(path) { Ok((Box::new(RootAsCsv::open(path, print)?), None)) } else { open(path) }
}

struct RootAsCsv(Child);

impl RootAsCsv {
    fn open(path: &Path, print: Print) -> Result<Self> {
        let print = match print {
            Print::Positions => "positions",
            Print::Pixels => "pixels",
            Print::Times => "times",
            Print::Sensors => "sensors",
            Print::Entries => "entries",
        };
        let mut script = python(SCRIPT);
        script.args(["--print", print, "--"]).arg(path).stdin(Stdio::null()).stdout(Stdio::piped());
        script.spawn().map(Self).context(NO_PYTHON)
    }
}

pub(crate) fn python(script: &str) -> Command {
    let mut python = Command::new("python3");
    // Under -c, Python would import modules from the working folder, which may be anyone's.
    python.arg("-c").arg(format!("import sys\nsys.path = [path for path in sys.path if path]\n{script}"));
    python
}

impl Read for RootAsCsv {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.stdout.as_mut().expect("it is piped").read(buffer)? {
            0 if !buffer.is_empty() && !self.0.wait()?.success() => {
                Err(io::Error::other("see the error above"))
            }
            bytes => Ok(bytes),
        }
    }
}

impl Drop for RootAsCsv {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
