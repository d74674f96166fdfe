//! Reads a ROOT file as CSV, through the uproot script.

use std::io::{self, Read};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};

const SCRIPT: &str = include_str!("root_to_csv.py");

pub struct RootAsCsv(Child);

impl RootAsCsv {
    pub fn open(path: &Path) -> Result<Self> {
        // Under -c, Python would import modules from the working folder, which may be anyone's.
        let script = format!("import sys\nsys.path = [path for path in sys.path if path]\n{SCRIPT}");
        let mut python = Command::new("python3");
        python.args(["-c", &script, "--"]).arg(path).stdin(Stdio::null()).stdout(Stdio::piped());
        python.spawn().map(Self).context("cannot start python3, which ROOT files need, with uproot")
    }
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
