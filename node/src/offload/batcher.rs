//! All that the server keeps for one preset.

use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;
use prometheus::Registry;
use thresher_layout::offload::Service;
use thresher_replay::recording::Header;

use super::metrics::PresetMetrics;
use super::queue::{BatchRule, Queue};
use super::recorder::Recorder;
use crate::filter::Filter;

/// A launch costs about as much, so it is worth waiting this long to share one. A CPU gains nothing by waiting.
const GPU_DEADLINE: Duration = Duration::from_micros(100);

/// A preset to serve.
pub(crate) struct ServedPreset {
    pub preset: String,
    pub filter: Filter,
    /// The most that an event may take, and the size at which a batch closes.
    pub chunk_bytes: usize,
    pub deadline: Option<Duration>,
}

pub(super) struct Batcher {
    pub preset: String,
    pub filter: Filter,
    pub service: Service,
    pub queue: Queue,
    pub metrics: PresetMetrics,
    /// `Ok(None)` if nothing is being recorded. An error stays until [`Self::stop_recording`] takes it.
    recording: Mutex<Result<Option<Recorder>>>,
}

impl Batcher {
    pub fn new(offer: ServedPreset, record_in: Option<&Path>, registry: &Registry) -> Result<Self> {
        let ServedPreset { preset, filter, chunk_bytes, deadline } = offer;
        let (header, on_gpu) =
            (Header::judged(&filter.configuration, 0, chunk_bytes), filter.devices.uses_gpus());
        let description = filter.configuration.description();
        let can_batch = description.frame_product.is_some() || description.joins_stretches;
        let rule = BatchRule {
            // While one is judged, the clients of the other read their answers and send again.
            batches: 2 * if on_gpu { 1 } else { filter.devices.workers() },
            bytes: if can_batch { chunk_bytes } else { 0 },
            deadline: deadline.unwrap_or(if on_gpu { GPU_DEADLINE } else { Duration::ZERO }),
        };
        Ok(Self {
            service: Service::new(filter.shape(), chunk_bytes, serde_json::to_string(&header)?),
            queue: Queue::new(rule),
            metrics: PresetMetrics::new(&preset, registry),
            recording: Mutex::new(Ok(
                record_in.map(|folder| Recorder::new(folder, &preset, header, filter.hash))
            )),
            preset,
            filter,
        })
    }

    /// Does this with the recorder, if there is one. Returns false once the recording has failed.
    pub fn record(&self, work: impl FnOnce(&mut Recorder) -> Result<()>) -> bool {
        let mut recording = self.recording.lock().unwrap();
        if let Ok(Some(recorder)) = &mut *recording
            && let Err(error) = work(recorder)
        {
            *recording = Err(error);
        }
        recording.is_ok()
    }

    pub fn stop_recording(&self) -> Result<()> {
        let recording = std::mem::replace(&mut *self.recording.lock().unwrap(), Ok(None));
        recording?.map_or(Ok(()), |mut recorder| recorder.finish_files())
    }
}

/// An empty name is for the only one.
pub(super) fn find<'a>(batchers: &'a [Batcher], preset: &str) -> Result<&'a Batcher, String> {
    batchers
        .iter()
        .find(|batcher| batcher.preset == preset || preset.is_empty() && batchers.len() == 1)
        .ok_or_else(|| {
            let names = Vec::from_iter(batchers.iter().map(|batcher| batcher.preset.as_str())).join(", ");
            match preset {
                "" => format!("name one of the server's presets: {names}"),
                _ => format!("the server has no preset {preset:?}; it has {names}"),
            }
        })
}
