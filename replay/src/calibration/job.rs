//! The data and the settings that a calibration starts from.

use std::cell::Cell;
use std::iter;

use anyhow::Result;
use thresher_kernels::selection::Configuration;
use thresher_layout::Chunk;
use thresher_layout::ring::SlotContent;
use zerocopy::IntoBytes;

use crate::input::{InputFile, Options, Source, Stream};

pub struct CalibrationJob {
    /// What is believed of the detector.
    pub configuration: Configuration,
    files: Vec<InputFile>,
    chunk_bytes: usize,
    has_faults: Cell<bool>,
}

impl CalibrationJob {
    /// `chunk_bytes` is the size of the chunks in raw dumps.
    pub fn new(configuration: Configuration, files: Vec<InputFile>, chunk_bytes: usize) -> Self {
        Self { configuration, files, chunk_bytes, has_faults: Cell::new(false) }
    }

    /// One pass over the input. Each item is a sound chunk, packed, whose frames follow each other in time.
    /// What is damaged is passed over.
    pub fn chunks(&self) -> Result<impl Iterator<Item = Result<Vec<u32>>>> {
        let shape = self.configuration.description().shape;
        let mut stream = Stream::new(self.files.clone(), Options::new(self.chunk_bytes), shape)?;
        let mut slot = vec![0u32; stream.largest_chunk().div_ceil(size_of::<u32>())];
        let mut next = move || loop {
            let filled = stream.fill(&mut [slot.as_mut_bytes()])?.pop();
            self.has_faults.update(|before| before || stream.input_faults().faults > 0);
            let Some(filled) = filled else { return Ok(None) };
            let SlotContent::Chunk { bytes } = filled.descriptor.holds else { continue };
            match Chunk::parse(&slot.as_bytes()[..bytes as usize], shape) {
                Ok(chunk) => return Ok(Some(chunk.packed())),
                Err(why) if !self.has_faults.replace(true) => {
                    let chunk = filled.descriptor.label.sequence;
                    log::error!("chunk {chunk} is damaged (are --chunk-bytes and --preset right?): {why}");
                }
                Err(_) => {}
            }
        };
        Ok(iter::from_fn(move || next().transpose()))
    }

    /// Whether any pass has met damage.
    pub fn has_faults(&self) -> bool {
        self.has_faults.get()
    }
}
