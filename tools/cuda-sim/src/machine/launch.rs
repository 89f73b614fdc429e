//! A kernel with its geometry and arguments.

use super::code::Kernel;
use std::sync::Arc;

/// The most that a launch can have, as on every current GPU.
pub const BLOCK_THREADS: u32 = 1024;
pub const BLOCK_SIDES: [u32; 3] = [1024, 1024, 64];
pub const GRID_SIDES: [u32; 3] = [i32::MAX as u32, 65535, 65535];

pub struct Launch {
    pub kernel: Arc<Kernel>,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared: usize,
    /// Whether all of its blocks run at once, so that they can wait for each other.
    pub is_cooperative: bool,
    /// The arguments, laid out as the kernel's parameters are.
    pub arguments: Vec<u8>,
}

impl Launch {
    pub fn blocks(&self) -> u64 {
        self.grid.iter().map(|side| u64::from(*side)).product()
    }

    /// The threads in a block.
    pub fn threads(&self) -> usize {
        self.block.iter().map(|side| *side as usize).product()
    }
}
