//! Writes the tables that the selection on raw hits takes.

use thresher_kernels::mu3e::pixels::{Mask, Sensor, Sensors};

/// It has a column of time offsets only if there are any.
pub fn sensors_csv(sensors: &Sensors) -> String {
    let has_offsets = sensors.iter().any(|sensor| sensor.time_offset_ns != 0.0);
    let line = |Sensor { id, corner, row, column, time_offset_ns, .. }: &Sensor| {
        let values = [corner, row, column].into_iter().flatten().chain(has_offsets.then_some(time_offset_ns));
        format!("{id}{}\n", String::from_iter(values.map(|value| format!(",{value}"))))
    };
    let (more, lines) = (if has_offsets { ",time_offset_ns" } else { "" }, sensors.iter().map(line));
    format!("id,vx,vy,vz,rowx,rowy,rowz,colx,coly,colz{more}\n{}", String::from_iter(lines))
}

pub fn mask_csv(mask: &Mask) -> String {
    let sensors = mask.sensors.iter().map(|sensor| format!("{sensor},,\n"));
    let pixels = mask.pixels.iter().map(|id| format!("{},{},{}\n", id >> 16, id >> 8 & 0xff, id & 0xff));
    format!("sensor,column,row\n{}", String::from_iter(sensors.chain(pixels)))
}
