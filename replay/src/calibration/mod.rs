//! What `thresher calibrate` gives any selection, and what it makes of the result.

mod folder;
mod job;
mod report;

use serde::Serialize;
use thresher_kernels::selection::Configuration;
use thresher_layout::Histogram;

pub use folder::{CalibrationFolder, table_file};
pub use job::CalibrationJob;

pub struct Calibration {
    /// With the settings that were measured. Its tables are not used.
    pub configuration: Configuration,
    /// Each table's name, and its text as CSV.
    pub tables: Vec<(&'static str, String)>,
    /// Sentences on what was measured.
    pub findings: Vec<String>,
    /// Sentences on what the data were too few to determine, and is left as it was.
    pub undetermined: Vec<String>,
    /// Before and after, with one axis and the same bins.
    pub pictures: Vec<[Histogram; 2]>,
    pub constants: Vec<Constant>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Constant {
    /// The kind of part that it belongs to, such as "sensor".
    pub part: &'static str,
    /// Which of those.
    pub id: String,
    /// With its unit, such as "x_mm".
    pub name: &'static str,
    pub before: f32,
    pub after: f32,
    /// One standard deviation. `None` if the data were too few to determine it.
    pub error: Option<f32>,
}

impl Calibration {
    /// One that changes nothing.
    pub fn of(configuration: Configuration) -> Self {
        let (tables, findings, undetermined, pictures, constants) = Default::default();
        Self { configuration, tables, findings, undetermined, pictures, constants }
    }
}
