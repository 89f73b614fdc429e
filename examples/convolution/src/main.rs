//! A 5 by 5 convolution: a launch in two dimensions, with the shape of a group and the width of a vector tuned.

use tune_runtime::{Buffer, Queue, Result, tunable};

#[tunable(
    portable = "kernels/convolve.cl",
    params(GROUP_X = [16, 64, 256], GROUP_Y = [1, 4, 16], WIDTH = pow2(2..=16), UNROLL = bool),
    require(GROUP_X * GROUP_Y <= 256),
    workload(width = 1024, height = 1024),
)]
fn convolve(
    queue: &Queue,
    width: u32,
    height: u32,
    #[len((width + 4) * (height + 4))] image: &Buffer<f32>,
    #[len(25)] filter: &Buffer<f32>,
    #[len(width * height)]
    #[out]
    out: &mut Buffer<f32>,
) -> Result<()> {
    // SAFETY: the kernel takes these types, and tests each pixel against the width and the height.
    unsafe {
        launch!(
            convolve(width, height, image, filter, out),
            global = [width.div_ceil(WIDTH), height],
            local = [GROUP_X, GROUP_Y],
        )
    }
}

fn main() -> Result<()> {
    let (queue, width, height) = (Queue::open()?, 300, 200);
    // Each pixel is its column's number, so the sum over 5 by 5 is 25 times the middle one.
    let image: Vec<f32> = (0..(width + 4) * (height + 4)).map(|at| (at % (width + 4)) as f32).collect();
    let want: Vec<f32> = (0..width * height).map(|at| 25.0 * (at % width + 2) as f32).collect();
    let (image, filter, mut out) = (queue.upload(&image)?, queue.upload(&[1.0; 25])?, queue.zeros(want.len())?);
    convolve(&queue, width, height, &image, &filter, &mut out)?;
    assert_eq!(queue.download(&out)?, want);
    println!("{}", convolve_tuning::explain(&queue, width, height)?);
    Ok(())
}
