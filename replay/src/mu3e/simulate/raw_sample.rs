//! Writes simulated raw hits as a raw dump, with their sensors and their truth as CSV files.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use thresher_kernels::mu3e::pixels::{SHAPE, Sensor};

use super::simulation::Simulation;
use super::stream::{RawFrame, SignalDecay};
use crate::mu3e::sample::raw_files_of;
use crate::output::Output;
use crate::paths::Existing;
use crate::raw_dump::Dump;

/// `PREFIX.chunks`, `PREFIX.sensors.csv` and, with truth, `PREFIX.decays.csv`, `PREFIX.decay_hits.csv` and
/// `PREFIX.true-sensors.csv`.
pub struct RawSample {
    dump: Dump,
    sensors: Vec<Output>,
    /// The decays and their hits.
    truth: Option<[Output; 2]>,
}

impl RawSample {
    pub fn create(
        prefix: &Path,
        simulation: &Simulation,
        chunk_bytes: usize,
        truth: bool,
        existing: Existing,
    ) -> Result<Self> {
        let [chunks, decays, hits, sensors] = raw_files_of(prefix);
        let with_header = |path, header| {
            let mut output = Output::create(path, existing)?;
            writeln!(output, "{header}")?;
            anyhow::Ok(output)
        };
        let dump = Dump::new(Output::create(&chunks, existing)?, SHAPE, chunk_bytes);
        let table = |path, table: Vec<Sensor>, with_offsets: bool| {
            let mut output = Output::create(path, existing)?;
            writeln!(
                output,
                "id,vx,vy,vz,rowx,rowy,rowz,colx,coly,colz{}",
                if with_offsets { ",time_offset_ns" } else { "" }
            )?;
            for Sensor { id, corner, row, column, time_offset_ns, .. } in &table {
                let numbers =
                    [corner, row, column].into_iter().flatten().chain(with_offsets.then_some(time_offset_ns));
                writeln!(output, "{id},{}", joined(numbers.map(f32::to_string)))?;
            }
            anyhow::Ok(output)
        };
        let true_sensors = prefix.with_added_extension("true-sensors.csv");
        let mut sensors = vec![table(&sensors, simulation.sensors().iter().cloned().collect(), false)?];
        if truth {
            sensors.push(table(&true_sensors, simulation.true_sensors(), true)?);
        }
        let columns = "frame,first_frame,last_frame,time_ns,vx,vy,vz,px0,py0,pz0,px1,py1,pz1,px2,py2,pz2";
        let truth = truth.then(|| {
            anyhow::Ok([
                with_header(&decays, columns)?,
                with_header(&hits, "frame,track,hit_frame,pixel_id,time_ns")?,
            ])
        });
        Ok(Self { dump, sensors, truth: truth.transpose()? })
    }

    pub fn push(&mut self, raw: &RawFrame) -> Result<()> {
        let frame = self.dump.push(&raw.words())?;
        let (Some([decays, decay_hits]), Some(SignalDecay { time_ns, particles, hits })) =
            (&mut self.truth, &raw.signal)
        else {
            return Ok(());
        };
        let frames = hits.iter().map(|&(_, frame, _)| frame);
        let [first, last] = [frames.clone().min(), frames.max()].map(|end| end.unwrap_or(frame));
        let vectors = [particles[0].vertex].into_iter().chain(particles.map(|particle| particle.momentum));
        writeln!(
            decays,
            "{frame},{first},{last},{time_ns:.2},{}",
            joined(vectors.flatten().map(|part| format!("{part:.3}")))
        )?;
        for (track, hit_frame, hit) in hits {
            writeln!(decay_hits, "{frame},{track},{hit_frame},{},{}", hit.pixel_id, hit.time_ns())?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        self.truth.into_iter().flatten().chain(self.sensors).try_for_each(Output::finish)?;
        self.dump.finish()
    }
}

fn joined(fields: impl Iterator<Item = String>) -> String {
    fields.collect::<Vec<_>>().join(",")
}
