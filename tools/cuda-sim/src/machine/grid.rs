//! Runs a grid of blocks on the multiprocessors, and says how long that took on the simulated clock.

use super::block::Block;
use super::launch::Launch;
use super::memory::Memory;
use crate::error::Result;

/// Each runs one block at a time.
pub const MULTIPROCESSORS: usize = 4;

/// A multiprocessor issues one instruction of one warp in a cycle. This length keeps the simulated clock near the time
/// that the host takes to simulate, so that a program's own time limits and batches stay sensible.
const CYCLE_NS: u64 = 100;

/// Gives the nanoseconds until the last multiprocessor is done.
pub fn run(launch: &Launch, memory: &mut Memory) -> Result<u64> {
    let mut waiting = 0..launch.grid.iter().map(|side| u64::from(*side)).product();
    let used = waiting.end.min(MULTIPROCESSORS as u64) as usize;
    let mut blocks: Vec<Block> = (0..used).map(|multiprocessor| Block::new(launch, multiprocessor)).collect();
    let mut parameters = launch.arguments.clone();
    loop {
        let idle = blocks.iter_mut().filter(|block| !block.is_running());
        idle.zip(&mut waiting).for_each(|(block, index)| block.start(index));
        if !blocks.iter().any(Block::is_running) {
            return Ok(blocks.iter().map(|block| block.clock).max().unwrap_or(0) * CYCLE_NS);
        }
        // Later blocks go first, so that a block cannot count on earlier ones being done.
        for block in blocks.iter_mut().rev().filter(|block| block.is_running()) {
            block.take_turn(memory, &mut parameters)?;
        }
    }
}
