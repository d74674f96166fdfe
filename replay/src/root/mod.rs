//! Writes tables as the trees of a ROOT file. uproot does that, in a process that is sent their batches.

use std::io::Write;
use std::path::{self, Path};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, anyhow, ensure};

use crate::columns::{Batch, Schema, write_batch};
use crate::output::Output;
use crate::paths::{Existing, PARTIAL};

const SCRIPT: &str = include_str!("write_root.py");
pub(crate) const NO_PYTHON: &str = "cannot start python3, which ROOT files need, with uproot";

pub(crate) fn python(script: &str) -> Command {
    let mut python = Command::new("python3");
    // Under -c, Python would import modules from the working folder, which may be anyone's.
    python.arg("-c").arg(format!("import sys\nsys.path = [path for path in sys.path if path]\n{script}"));
    // numpy would start a spinning thread for each core.
    python.env("OPENBLAS_NUM_THREADS", "1");
    python
}

/// Dropped unfinished, it leaves nothing behind.
pub struct RootWriter {
    script: Script,
    output: Output,
    /// Each with its number of entries.
    trees: Vec<(String, usize)>,
}

struct Script(Child, String);

impl RootWriter {
    /// A table with a column `entry` gets the branches of those entries from the tree of its name in `source`.
    pub fn create(path: &Path, existing: Existing, source: Option<&Path>) -> Result<Self> {
        let is_named_right = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("root"));
        ensure!(is_named_right, "{} would be a ROOT file: end its name in .root", path.display());
        let (output, mut script) = (Output::create(path, existing)?, python(SCRIPT));
        script
            .arg("--")
            .arg(path.with_added_extension(PARTIAL))
            .args(source.map(path::absolute).transpose()?);
        let script = script.stdin(Stdio::piped()).spawn().context(NO_PYTHON)?;
        let failure = format!("cannot write {}: see the error above", path.display());
        Ok(Self { script: Script(script, failure), output, trees: Vec::new() })
    }

    /// The batches of one tree follow each other.
    pub fn write(&mut self, tree: &str, batch: &Batch) -> Result<()> {
        match self.trees.last_mut() {
            Some((latest, entries)) if latest == tree => *entries += batch.rows(),
            _ => self.trees.push((tree.into(), batch.rows())),
        }
        self.script.send(tree, batch)
    }

    pub fn write_text(&mut self, name: &str, text: String) -> Result<()> {
        self.script.send(name, &Schema::default().column("TObjString", String::clone).batch(&[text]))
    }

    /// Gives each tree's name and number of entries.
    pub fn finish(mut self) -> Result<Vec<(String, usize)>> {
        let Script(script, failure) = &mut self.script;
        ensure!(script.wait()?.success(), "{failure}");
        self.output.finish()?;
        Ok(self.trees)
    }
}

impl Script {
    fn send(&mut self, table: &str, batch: &Batch) -> Result<()> {
        let pipe = self.0.stdin.as_mut().expect("it is piped");
        write_batch(pipe, table, batch).and_then(|()| pipe.flush()).map_err(|_| anyhow!("{}", self.1))
    }
}

impl Drop for Script {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
