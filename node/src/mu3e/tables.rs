//! Mu3e's tables: of sensors, of masked pixels, and of hits to import.

use std::path::PathBuf;
use std::sync::{Arc, Once};

use anyhow::{Context, Result};
use thresher_kernels::mu3e::pixels::{self, MASK, Mask, SENSORS, UNJUDGED_GROUP};
use thresher_kernels::selection::Configuration;
use thresher_replay::import::{Import, Imported, is_root};
use thresher_replay::mu3e::import::{self, RootReader, RootTable, Sensors, read_mask};

use crate::problem::counted;
use crate::progress::Progress;
use crate::selection::{PlainTable, TableFile, TableFormat};

pub static SENSOR_TABLE: TableFormat = TableFormat {
    name: SENSORS,
    help: "The table that places pixel ids: CSV (id,vx,vy,vz,rowx,rowy,rowz,colx,coly,colz), or a ROOT file's",
    read: |path| Ok(Arc::new(Sensors::read(path)?)),
};

pub static MASK_TABLE: TableFormat = TableFormat {
    name: MASK,
    help: "Hits to ignore: CSV (sensor,column,row; for straight tracks layer,x,y or layer,strip), or a summary with its proposal",
    read: |path| Ok(Arc::new(MaskFile { mask: read_mask(path)?, path: path.into(), warning: Once::new() })),
};

impl TableFile for Sensors {
    fn attach_to(&self, configuration: &mut Configuration) -> Result<()> {
        self.central()?.attach_to(configuration)
    }
}

impl PlainTable for pixels::Sensors {
    const NAME: &str = SENSORS;
}

struct MaskFile {
    mask: Mask,
    path: PathBuf,
    warning: Once,
}

impl MaskFile {
    /// Of the central station, since a sensor table may lack the others.
    fn first_unknown(&self, sensors: &pixels::Sensors) -> Option<u16> {
        let of_pixels = self.mask.pixels.iter().map(|pixel| (pixel >> 16) as u16);
        let mut masked = self.mask.sensors.iter().copied().chain(of_pixels);
        masked.find(|&sensor| usize::from(sensor >> 10) < UNJUDGED_GROUP && sensors.get(sensor).is_none())
    }
}

impl TableFile for MaskFile {
    fn attach_to(&self, configuration: &mut Configuration) -> Result<()> {
        if let Some(sensor) = configuration.table(SENSORS)?.and_then(|sensors| self.first_unknown(&sensors)) {
            let name = self.path.display();
            self.warning.call_once(|| log::warn!("{name} masks sensor {sensor}, which is not in the sensor table: is it for another geometry?"));
        }
        configuration.tables.remove(MASK);
        if !self.mask.is_empty() {
            configuration.attach(MASK, &self.mask);
        }
        Ok(())
    }
}

pub fn import_points(job: &Import, sensors: Option<&Sensors>) -> Result<Imported> {
    let wanted = if sensors.is_some() { RootTable::Pixels } else { RootTable::Positions };
    let table = match job.path().filter(|path| is_root(path)) {
        Some(path) => RootReader::open(path, &[wanted], Some(job))?.last_table(),
        None => job.table(Progress::of_reading),
    };
    let imported = import::import_points(job, sensors, table?)?;
    if sensors.is_some() {
        log::info!("left out: {} of other stations", counted(imported.left_out, "hit"));
    }
    Ok(imported)
}

pub fn import_raw_hits(
    job: &Import,
    configuration: &Configuration,
    sensors: Option<&Sensors>,
) -> Result<Imported> {
    let Some(path) = job.path().filter(|path| is_root(path)) else {
        return import::import_raw_hits(job, configuration, job.table(Progress::of_reading)?);
    };
    let wanted =
        if sensors.is_some() { &[RootTable::Times][..] } else { &[RootTable::Sensors, RootTable::Times] };
    let (mut file, mut configuration) = (RootReader::open(path, wanted, Some(job))?, configuration.clone());
    if sensors.is_none() {
        let own = file.next_table().context("without --sensors, a ROOT file must have its own table")?;
        Sensors::of(path, own)?.attach_to(&mut configuration)?;
    }
    import::import_raw_hits(job, &configuration, file.last_table()?)
}
