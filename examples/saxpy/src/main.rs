//! The smallest tuned kernel: `y += a * x`.

use tune_runtime::{Buffer, Queue, Result, tunable};

#[tunable(
    portable = "kernels/saxpy.cl",
    params(GROUP = pow2(32..=1024), PER_ITEM = [1, 2, 4, 8]),
    require(GROUP * PER_ITEM <= 4096),
    workload(n = 1 << 12, a = 2.0),
    workload(n = 1 << 22, a = 2.0),
)]
pub fn saxpy(queue: &Queue, n: u32, a: f32, #[len(n)] x: &Buffer<f32>, #[len(n)] y: &mut Buffer<f32>) -> Result<()> {
    // SAFETY: the kernel takes these types, reads x[..n] and writes y[..n] only.
    unsafe { launch!(saxpy(n, a, x, y), global = n.div_ceil(PER_ITEM), local = GROUP) }
}

fn main() -> Result<()> {
    let queue = Queue::open()?;
    let x = queue.upload(&[1.0f32; 1000])?;
    let mut y = queue.upload(&[2.0f32; 1000])?;
    saxpy(&queue, 1000, 3.0, &x, &mut y)?;
    assert_eq!(queue.download(&y)?, [5.0; 1000]);
    println!("{}", saxpy_tuning::explain(&queue, 1000, 3.0)?);
    Ok(())
}
