//! Runs a lowered kernel.
//!
//! A warp carries out one instruction for all of its active lanes at once. Warps and blocks take turns in a fixed order,
//! so that a run is repeatable, and each runs far ahead of the others, so that a missing barrier shows.

mod access;
mod block;
mod code;
mod collective;
mod grid;
mod lanes;
mod launch;
mod memory;
mod print;
mod spaces;
mod warp;

pub use code::{
    Access, Barrier, Collective, Combine, Instruction, Kernel, Operation, Preset, Reduction, Register, Shuffle,
};
pub use grid::{MULTIPROCESSORS, run};
pub use lanes::{LaneFunction, WARP, lanewise};
pub use launch::{BLOCK_SIDES, BLOCK_THREADS, GRID_SIDES, Launch};
pub use memory::{MEMORY_BYTES, Memory, SHARED_BYTES, SHARED_START, STATIC_SHARED_BYTES, window, window_at};
