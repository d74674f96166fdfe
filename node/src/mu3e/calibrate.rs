//! `calibrate` on raw hits.

use anyhow::{Context, Result, ensure};
use thresher_kernels::mu3e::pixels::{MASK, SENSORS, SHAPE, Sensors};
use thresher_layout::Chunk;
use thresher_replay::calibration::{Calibration, CalibrationJob};
use thresher_replay::mu3e::calibrate;
use zerocopy::IntoBytes;

use super::monitor::{Faults, Proposal};

/// Enough to find a dead sensor at the far end of a ladder.
const MAX_BYTES_FOR_THE_MASK: usize = 32 << 20;

pub fn calibrate(job: &CalibrationJob) -> Result<Calibration> {
    let faults = faults_in(job)?;
    let mut calibration = calibrate::calibrate(job, &faults.proposed_mask)?;
    calibration.findings.push(faults.to_string());
    Ok(calibration)
}

fn faults_in(job: &CalibrationJob) -> Result<Faults> {
    let sensors: Sensors = job.configuration.table(SENSORS)?.context("there is no sensor table")?;
    let mut proposal = Proposal::of_table(&sensors, job.configuration.table(MASK)?.unwrap_or_default());
    let (mut chunks, mut bytes) = (job.chunks()?, 0);
    while bytes < MAX_BYTES_FOR_THE_MASK
        && let Some(words) = chunks.next().transpose()?
    {
        let chunk = Chunk::parse(words.as_bytes(), SHAPE)?;
        chunk.frames().for_each(|frame| proposal.see(frame));
        bytes += chunk.frame_bytes();
    }
    ensure!(bytes > 0, "the input holds no hits: check its names, --preset and --chunk-bytes");
    Ok(proposal.faults())
}
