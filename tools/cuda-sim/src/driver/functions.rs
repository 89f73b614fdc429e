//! A loaded kernel, and what a launch of it must keep within.

use super::work::{Need, Work};
use super::{Driver, Handle};
use crate::error::{Result, Status};
use crate::machine::{
    self, BLOCK_SIDES, BLOCK_THREADS, GRID_SIDES, Kernel, Launch, MULTIPROCESSORS, SHARED_BYTES, SHARED_START,
    STATIC_SHARED_BYTES, WARP,
};
use crate::ptx;
use crate::settings::{SETTINGS, log};
use std::sync::Arc;

/// A block's registers. A thread gets them 8 at a time, and they are shared evenly by four groups of warps.
const REGISTERS: u32 = 65536;

/// The most blocks and warps that a multiprocessor holds at once, as on sm_90.
const RESIDENT_BLOCKS: usize = 32;
const RESIDENT_WARPS: usize = 64;

/// What it takes to start a kernel.
const START_NS: u64 = 2000;

pub struct Function {
    pub kernel: Arc<Kernel>,
    pub most_threads: u32,
    /// The most threads that a multiprocessor has registers for, if the kernel's are known.
    by_registers: Option<u32>,
    required_block: Option<[u32; 3]>,
    /// The most shared memory that a launch may add.
    pub dynamic_shared: usize,
}

impl Function {
    pub fn new(kernel: Kernel, entry: &ptx::Function, registers: Option<u32>) -> Self {
        let by_registers = registers.map(|count| REGISTERS / count.max(1).next_multiple_of(8) / 128 * 128);
        let by_requirement = entry.required_block.map(|sides| sides.into_iter().fold(1, u32::saturating_mul));
        Self {
            most_threads: [entry.most_threads, by_registers, by_requirement]
                .into_iter()
                .flatten()
                .fold(BLOCK_THREADS, u32::min),
            by_registers,
            required_block: entry.required_block,
            dynamic_shared: STATIC_SHARED_BYTES.saturating_sub(kernel.shared_bytes),
            kernel: Arc::new(kernel),
        }
    }

    pub fn allow_dynamic_shared(&mut self, bytes: usize) -> Result<()> {
        Status::InvalidValue
            .unless(bytes <= SHARED_BYTES - self.kernel.shared_bytes, "a block has less shared memory")?;
        log(|| format!("allow {bytes}"));
        self.dynamic_shared = bytes;
        Ok(())
    }

    /// How many such blocks one multiprocessor holds at once. It is 0 for one that cannot be launched.
    pub fn resident_blocks(&self, threads: usize, dynamic_shared: usize) -> usize {
        if threads > self.most_threads as usize || dynamic_shared > self.dynamic_shared {
            return 0;
        }
        let warps = self.by_registers.map_or(RESIDENT_WARPS, |threads| RESIDENT_WARPS.min(threads as usize / WARP));
        // Each block has its reserved part too.
        let reserved = SHARED_START as usize;
        let by_shared =
            (SHARED_BYTES + reserved) / (self.kernel.shared_bytes + dynamic_shared + reserved).next_multiple_of(128);
        RESIDENT_BLOCKS.min(warps / threads.div_ceil(WARP)).min(by_shared)
    }

    fn check(&self, launch: &Launch) -> Result<()> {
        let fits =
            |sides: [u32; 3], most: [u32; 3]| sides.iter().zip(most).all(|(side, most)| (1..=most).contains(side));
        let invalid = Status::InvalidValue;
        invalid.unless(fits(launch.grid, GRID_SIDES), "a side of the grid is 0 or too long")?;
        invalid.unless(fits(launch.block, BLOCK_SIDES), "a side of the block is 0 or too long")?;
        invalid.unless(launch.threads() <= BLOCK_THREADS as usize, "the block has too many threads")?;
        invalid.unless(self.required_block.is_none_or(|it| it == launch.block), "the kernel requires another block")?;
        invalid
            .unless(launch.dynamic_shared <= self.dynamic_shared, "the kernel is not allowed so much shared memory")?;
        let fits = launch.threads() <= self.most_threads as usize;
        Status::LaunchOutOfResources.unless(fits, "the block has too many threads for this kernel")?;
        if !launch.is_cooperative {
            return Ok(());
        }
        Status::NotSupported.unless(SETTINGS.is_cooperative, "the device has no cooperative launches")?;
        let most = self.resident_blocks(launch.threads(), launch.dynamic_shared) * MULTIPROCESSORS;
        Status::CooperativeLaunchTooLarge
            .unless(launch.blocks() <= most as u64, "the device cannot hold all blocks at once")
    }
}

impl Driver {
    pub fn function(&mut self, function: Handle) -> Result<&mut Function> {
        self.functions.within(self.context()?, function)
    }

    pub fn launch(&mut self, function: Handle, launch: Launch, stream: Handle) -> Result<()> {
        // One that is refused is logged too, since it should never have been asked for.
        log(|| {
            let Launch { kernel, grid, block, dynamic_shared, .. } = &launch;
            let how = if launch.is_cooperative { " cooperative" } else { "" };
            format!("launch {} on {stream} grid {grid:?} block {block:?} shared {dynamic_shared}{how}", kernel.name)
        });
        self.function(function)?.check(&launch)?;
        let run = move |memory: &mut _| Ok(START_NS + machine::run(&launch, memory)?);
        self.submit(stream, Work::device(Some(Need::Function(function)), run))
    }
}
