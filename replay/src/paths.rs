//! The rules for the names of outputs: what may be replaced, and how an unfinished file is marked.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

/// The suffix of a file that is not yet complete and synced.
pub const PARTIAL: &str = "partial";
/// Where an output folder keeps its totals.
pub const BOOKS_FOLDER: &str = ".books";

/// What to do about a file that is in the way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Existing {
    Refuse,
    Replace,
}

impl Existing {
    /// For a `--force` flag.
    pub fn replace_if(force: bool) -> Self {
        if force { Self::Replace } else { Self::Refuse }
    }

    pub(crate) fn check(self, path: &Path) -> Result<()> {
        let name = path.display();
        match fs::metadata(path) {
            Ok(found) if !found.is_file() => bail!("{name} is not a file: name a file to write"),
            Ok(_) if self == Self::Refuse => {
                bail!("{name} exists already: choose another name, or replace it with --force")
            }
            _ => Ok(()),
        }
    }
}

/// Not even `--force` lets an output replace an input, or another output.
pub fn ensure_apart<'a>(
    outputs: impl IntoIterator<Item = &'a PathBuf>,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    let mut taken = TakenNames::of(inputs);
    outputs.into_iter().try_for_each(|output| taken.take(output))
}

#[derive(Default)]
pub(crate) struct TakenNames(HashSet<PathBuf>);

impl TakenNames {
    pub fn of<'a>(inputs: impl IntoIterator<Item = &'a PathBuf>) -> Self {
        Self(inputs.into_iter().filter_map(|input| resolve(input)).collect())
    }

    pub fn take(&mut self, output: &Path) -> Result<()> {
        for output in [output, &output.with_added_extension(PARTIAL)] {
            let is_free = resolve(output).is_none_or(|real| self.0.insert(real));
            ensure!(is_free, "{} is an input or another output: give it a name of its own", output.display());
        }
        Ok(())
    }
}

/// Refuses a name that promises another format than a recording's.
pub(crate) fn ensure_recording_name(path: &Path) -> Result<()> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let advice = match &*extension {
        "gz" | "zst" | "xz" | "bz2" | "zip" => "end its name in .mid, or in .mid.lz4 to have it compressed",
        "root" | "csv" | "tsv" | "txt" | "json" | "parquet" | "h5" | "npz" | "chunks" => {
            "end its name in .mid. `thresher dump` turns it into other formats"
        }
        _ => return Ok(()),
    };
    bail!("{} would be a MIDAS recording, and no .{extension} file: {advice}", path.display())
}

pub fn is_partial(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == PARTIAL)
}

/// The folder that holds `path`, even if that is a bare file name.
pub fn folder_of(path: &Path) -> PathBuf {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new(".")).into()
}

/// A file's name lasts only once its folder is synced.
pub fn sync_folder_of(path: &Path) -> Result<()> {
    let folder = folder_of(path);
    File::open(&folder)
        .and_then(|folder| folder.sync_all())
        .with_context(|| format!("cannot sync {}", folder.display()))
}

/// The one name of a file, which need not exist yet.
fn resolve(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok().or_else(|| Some(folder_of(path).canonicalize().ok()?.join(path.file_name()?)))
}
