//! Chooses a block for a launch that names none, as an OpenCL driver would.

use crate::backend::Info;

/// Threads in a block that keep any NVIDIA GPU occupied.
const USUAL_THREADS: usize = 256;

/// A block of at most `most` threads that divides `global`, since such a kernel need not check its bounds.
/// `None` if every one leaves more blocks than a grid can have.
pub fn block(global: [usize; 3], most: usize, device: &Info) -> Option<[usize; 3]> {
    let divides = |side: usize| move |threads: &usize| global[side].is_multiple_of(*threads);
    let mut block = [1; 3];
    for side in 0..3 {
        let fewest = global[side].div_ceil(device.max_groups[side]);
        block[side] = (fewest..=device.max_group_sides[side]).find(divides(side))?;
    }
    for side in 0..3 {
        let others = block.iter().product::<usize>() / block[side];
        let room = (most.min(USUAL_THREADS) / others).min(device.max_group_sides[side]);
        block[side] = (block[side]..=room).rfind(divides(side)).unwrap_or(block[side]);
    }
    (block.iter().product::<usize>() <= most).then_some(block)
}
