//! One launch function. The programs in `bin` give it an application's own queues and buffers, and slices, with no copy.

use tune_runtime::{Buffer, Queue, Result, tunable};

/// Squares `x` into `y`.
#[tunable(portable = "kernels/square.cl", params(GROUP = [32, 64, 128, 256]), workload(n = 1 << 20), visibility = pub)]
pub fn square(
    queue: &Queue,
    n: u32,
    #[len(n)] x: &Buffer<f32>,
    #[len(n)]
    #[out]
    y: &mut Buffer<f32>,
) -> Result<()> {
    // SAFETY: the kernel takes these types, and stays below n.
    unsafe { launch!(square(n, x, y), global = n, local = GROUP) }
}
