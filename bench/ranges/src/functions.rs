//! Five kernels of different kinds, each with a range.

use tune_runtime::{Buffer, Queue, Result, tunable};

#[tunable(
    opencl = "kernels/row_sums.cl",
    params(WIDTH = [1, 2, 4, 8, 16, 32, 64], ROWS = [1, 16], GROUP = [8, 128]),
    workload(rows = 2048, columns = 2..=4096),
)]
pub fn row_sums(
    queue: &Queue,
    rows: u32,
    columns: u32,
    #[len(rows * columns)] x: &Buffer<f32>,
    #[len(rows)]
    #[out]
    sums: &mut Buffer<f32>,
) -> Result<()> {
    // SAFETY: the kernel takes these types, and tests each row and column.
    unsafe { launch!(row_sums(rows, columns, x, sums), global = rows.div_ceil(ROWS), local = GROUP) }
}

#[tunable(
    opencl = "kernels/product.cl",
    params(WIDTH = [1, 4, 8, 16, 32], HEIGHT = [1, 2, 4], GROUP = [1, 8]),
    workload(n = 8..=512),
)]
pub fn product(
    queue: &Queue,
    n: u32,
    #[len(n * n)] a: &Buffer<f32>,
    #[len(n * n)] b: &Buffer<f32>,
    #[len(n * n)]
    #[out]
    c: &mut Buffer<f32>,
) -> Result<()> {
    // SAFETY: as above.
    unsafe { launch!(product(n, a, b, c), global = [n.div_ceil(WIDTH), n.div_ceil(HEIGHT)], local = [1, GROUP]) }
}

#[tunable(
    opencl = "kernels/layer.cl",
    define(SIDE = 768),
    params(WIDTH = [16, 32, 64, 128], HEIGHT = [1, 2, 4, 6], GROUP = [1, 2]),
    workload(m = 1..=256),
)]
pub fn layer(
    queue: &Queue,
    m: u32,
    #[len(m * 768)] a: &Buffer<f32>,
    #[len(768 * 768)] b: &Buffer<f32>,
    #[len(m * 768)]
    #[out]
    c: &mut Buffer<f32>,
) -> Result<()> {
    // SAFETY: the kernel takes these types and tests each row. A group's columns divide 768, and buffers are aligned.
    unsafe { launch!(layer(m, a, b, c), global = [768 / WIDTH, m.div_ceil(HEIGHT)], local = [GROUP, 1]) }
}

#[tunable(
    opencl = "kernels/filter.cl",
    params(OUTPUTS = [1, 4, 16, 64, 128], STEP = [1, 4, 8], GROUP = [4, 64]),
    workload(n = 64..=1 << 20, taps = 33),
)]
pub fn filter(
    queue: &Queue,
    n: u32,
    taps: u32,
    #[len(n + taps)] x: &Buffer<f32>,
    #[len(taps)] weights: &Buffer<f32>,
    #[len(n)]
    #[out]
    y: &mut Buffer<f32>,
) -> Result<()> {
    // SAFETY: the kernel takes these types, writes y[..n] and reads no further than x[n + taps].
    unsafe { launch!(filter(n, taps, x, weights, y), global = n.div_ceil(OUTPUTS), local = GROUP) }
}

#[tunable(
    opencl = "kernels/transpose.cl",
    params(WIDE = [1, 16, 256], TALL = [1, 16, 64, 1024], GROUP = [1, 16]),
    workload(rows = 2..=16384, columns = 2..=16384, is_idle = false, within(rows * columns <= 1 << 21)),
)]
pub fn transpose(
    queue: &Queue,
    rows: u32,
    columns: u32,
    is_idle: bool,
    #[len(rows * columns)] from: &Buffer<f32>,
    #[len(rows * columns)]
    #[out]
    to: &mut Buffer<f32>,
) -> Result<()> {
    // An idle call does all that a launch does on the host, short of calling the driver.
    if is_idle {
        return Ok(());
    }
    // SAFETY: the kernel takes these types, and tests each row and column.
    unsafe {
        launch!(
            transpose(rows, columns, from, to),
            global = [columns.div_ceil(WIDE), rows.div_ceil(TALL)],
            local = [GROUP, 1]
        )
    }
}

/// The transpose with nothing to choose between.
#[tunable(opencl = "kernels/transpose.cl", define(WIDE = 1, TALL = 1))]
pub fn fixed_transpose(
    queue: &Queue,
    rows: u32,
    columns: u32,
    is_idle: bool,
    #[len(rows * columns)] from: &Buffer<f32>,
    #[len(rows * columns)] to: &mut Buffer<f32>,
) -> Result<()> {
    if is_idle {
        return Ok(());
    }
    // SAFETY: as above.
    unsafe { launch!(transpose(rows, columns, from, to), global = [columns, rows]) }
}
