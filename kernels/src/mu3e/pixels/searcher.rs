//! Hands corrected hits to one of the backends.

use thresher_layout::{Chunk, ChunkWriter, Reason};

use super::survey::survey;
use crate::compute::profile::StageProfile;
use crate::mu3e::cpu::CpuSelector;
use crate::mu3e::cuda::{OnGpu, PixelLauncher};
use crate::mu3e::raw::{GROUPS, Plan, SHAPE, SearchOutput, Tolerances, hit_counts};
use crate::mu3e::reference::PlacedChunk;
use crate::mu3e::settings::Method;
use crate::mu3e::tally::Tally;
use crate::selection::Device;

/// It serves one plan, however widened.
pub(super) struct Searcher {
    /// Without one, the reference searches.
    cpu: Option<CpuSelector<true>>,
    /// It searches whole chunks. The few frames that are surveyed or judged again are not worth a launch.
    gpu: Option<OnGpu<PixelLauncher>>,
}

impl Searcher {
    pub fn new(plan: &Plan, device: Device) -> Self {
        let (simd, gpu) = match device {
            Device::Reference => (None, None),
            Device::Cuda(gpu, simd) if plan.space.selection.method != Method::None => {
                (Some(simd), Some(OnGpu::new(gpu, || PixelLauncher::new(gpu, plan))))
            }
            Device::Cpu(simd) | Device::Cuda(_, simd) => (Some(simd), None),
        };
        Self { cpu: simd.map(CpuSelector::new), gpu }
    }

    /// Searches all at once, with enough empty frames between them that none sees another.
    pub fn search_each(&mut self, stretches: &[&Chunk], plan: &Plan, tally: &mut Tally) -> Vec<SearchOutput> {
        if let [chunk] = stretches {
            return vec![self.search(chunk, plan, tally)];
        }
        let (mut spaced, mut gaps) = (ChunkWriter::new(SHAPE), ChunkWriter::new(SHAPE));
        let mut places = Vec::new();
        for stretch in stretches {
            places.push(spaced.frame_count()..spaced.frame_count() + stretch.frame_count());
            stretch.frames().for_each(|frame| spaced.push(frame.groups()));
            for _ in 0..plan.horizon() {
                spaced.push([&[][..]; GROUPS]);
                gaps.push([&[][..]; GROUPS]);
            }
        }
        let (searched, mut of_gaps) = (self.search(&spaced.as_chunk(), plan, tally), Tally::default());
        self.search_on_host(&gaps.as_chunk(), plan, &mut of_gaps);
        tally.subtract(&of_gaps);
        places.into_iter().map(|frames| searched.part(frames)).collect()
    }

    fn search(&mut self, chunk: &Chunk, plan: &Plan, tally: &mut Tally) -> SearchOutput {
        let searched =
            self.gpu.as_mut().and_then(|gpu| gpu.attempt(|launcher| launcher.search(chunk, plan, tally)));
        searched.unwrap_or_else(|| self.search_on_host(chunk, plan, tally))
    }

    pub fn search_on_host(&mut self, chunk: &Chunk, plan: &Plan, tally: &mut Tally) -> SearchOutput {
        let frames = 0..chunk.frame_count();
        match &mut self.cpu {
            _ if plan.space.selection.method == Method::None => {
                frames.clone().for_each(|frame| tally.fill_hits(hit_counts(chunk, frame)));
                let damaged = frames
                    .clone()
                    .filter_map(|frame| plan.fault_of(chunk, frame).map(|_| (frame, Reason::Damaged)));
                SearchOutput {
                    unjudged: damaged.collect(),
                    candidates: Vec::new(),
                    summaries: vec![Default::default(); frames.len()],
                }
            }
            Some(cpu) => cpu.search(chunk, plan, tally),
            None => PlacedChunk::new(chunk, plan).search(tally, |_, _, _| {}),
        }
    }

    pub fn survey(&mut self, chunk: &Chunk, plan: &Plan) -> Tolerances {
        survey(chunk, plan, |head, plan| match &mut self.cpu {
            Some(cpu) => cpu.michel_tracks(head, plan),
            None => PlacedChunk::new(head, plan).michel_tracks(),
        })
    }

    pub fn take_profile(&mut self) -> Vec<StageProfile> {
        self.cpu.as_mut().filter(|_| self.gpu.is_none()).map_or_else(Vec::new, CpuSelector::take_profile)
    }
}
