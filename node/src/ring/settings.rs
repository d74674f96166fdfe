//! A head's settings lie in its ring's file, past the slots, so that they last as long as the chunks do.

use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::atomic::Ordering::SeqCst;

use anyhow::{Context, Result};
use memmap2::MmapOptions;
use rustix::fs::{FallocateFlags, fallocate};
use thresher_layout::ring::word;
use thresher_replay::recording::Header;
use zerocopy::IntoBytes;

use super::memory::{Ring, RingFile};

const LENGTH_BYTES: u64 = size_of::<u64>() as u64;

impl Ring {
    pub fn saved_settings(&self) -> Option<Header> {
        Header::parse(&self.saved()?.1).ok()
    }

    /// The place of the record, and its JSON.
    fn saved(&self) -> Option<(u64, Vec<u8>)> {
        let (file, offset, mut length) =
            (&self.file.as_ref()?.file, self.word(word::SETTINGS).load(SeqCst), 0_u64);
        file.read_exact_at(length.as_mut_bytes(), offset).ok().filter(|()| offset > 0)?;
        let mut json = vec![0; length.min(file.metadata().ok()?.len().saturating_sub(offset)) as usize];
        file.read_exact_at(&mut json, offset + LENGTH_BYTES).ok().map(|()| (offset, json))
    }

    /// They are written beside the earlier ones, so that a crash leaves either.
    pub fn save_settings(&self, header: &Header) -> Result<()> {
        let RingFile { file, .. } = self.file.as_ref().context("the ring has no file")?;
        let (json, block) = (serde_json::to_vec(header)?, file.metadata()?.blksize());
        let record = [(json.len() as u64).as_bytes(), &json].concat();
        let [first, bytes] =
            [self.size.bytes(), record.len()].map(|bytes| (bytes as u64).next_multiple_of(block));
        let offset = match self.saved() {
            Some((offset, json)) if offset < first + bytes => {
                (offset + LENGTH_BYTES + json.len() as u64).next_multiple_of(block).max(first)
            }
            _ => first,
        };
        fallocate(file, FallocateFlags::empty(), offset, bytes)?;
        // SAFETY: only the node writes there, and it holds the lock. hugetlbfs can only be written through a mapping.
        let mut map = unsafe { MmapOptions::new().offset(offset).len(bytes as usize).map_mut(file) }?;
        map[..record.len()].copy_from_slice(&record);
        self.word(word::SETTINGS).store(offset, SeqCst);
        Ok(())
    }
}
