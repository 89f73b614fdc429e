//! Runs a grid of blocks on the multiprocessors, and says how long that took on the simulated clock.

use super::block::Block;
use super::launch::Launch;
use super::memory::Memory;
use crate::error::{Result, Status};

/// Each runs one block at a time, or its share of a cooperative grid.
pub const MULTIPROCESSORS: usize = 4;

/// A multiprocessor issues one instruction of one warp in a cycle. This length keeps the simulated clock near the time
/// that the host takes to simulate, so that a program's own time limits and batches stay sensible.
const CYCLE_NS: u64 = 100;

/// Where a cooperative grid meets. NVIDIA's headers count the blocks that have come in its second word.
const MEETING_BYTES: usize = 8;

/// Gives the nanoseconds until the last multiprocessor is done.
pub fn run(launch: &Launch, memory: &mut Memory) -> Result<u64> {
    if !launch.is_cooperative {
        return run_blocks(launch, memory, launch.blocks().min(MULTIPROCESSORS as u64), 0);
    }
    let meeting = memory.allocate(MEETING_BYTES)?;
    meeting.bytes.fill(0);
    let meeting = meeting.start;
    let took = run_blocks(launch, memory, launch.blocks(), meeting)?;
    memory.free(meeting).map(|()| took)
}

fn run_blocks(launch: &Launch, memory: &mut Memory, at_once: u64, meeting: u64) -> Result<u64> {
    let mut waiting = 0..launch.blocks();
    let mut blocks: Vec<Block> =
        (0..at_once as usize).map(|at| Block::new(launch, at % MULTIPROCESSORS, meeting)).collect();
    let mut parameters = launch.arguments.clone();
    // What the meeting held after the last round, if all blocks waited there in it.
    let mut stalled = None;
    loop {
        let idle = blocks.iter_mut().filter(|block| !block.is_running());
        idle.zip(&mut waiting).for_each(|(block, index)| block.start(index));
        if !blocks.iter().any(Block::is_running) {
            let cycles =
                |first| blocks.iter().skip(first).step_by(MULTIPROCESSORS).map(|block| block.clock).sum::<u64>();
            return Ok((0..MULTIPROCESSORS).map(cycles).max().unwrap_or(0) * CYCLE_NS);
        }
        let all_wait = blocks.iter().all(|block| block.has_polled || !block.is_running());
        let held = if all_wait { Some(memory.bytes(meeting, MEETING_BYTES)?.to_vec()) } else { None };
        if held.is_some() && held == stalled {
            let cause = format!("the grid of `{}` waits for ever for blocks that have exited", launch.kernel.name);
            return Err(Status::LaunchFailed.because(cause));
        }
        stalled = held;
        // Later blocks go first, so that a block cannot count on earlier ones being done.
        for block in blocks.iter_mut().rev().filter(|block| block.is_running()) {
            block.take_turn(memory, &mut parameters)?;
        }
    }
}
