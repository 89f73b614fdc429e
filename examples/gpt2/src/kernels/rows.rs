//! The steps that take each token on its own.

use tune_runtime::{Buffer, Input, Queue, Result, tunable};

/// Each row of `out` is a token's row of `table` plus its row of `places`. An unknown token counts as the last.
#[tunable(
    portable = ["kernels/group.cl", "kernels/embed.cl"],
    types(T = [f32, f16]),
    params(GROUP = [1, 32, 128]),
    define(WIDTH = 1, IS_HALF = size_of::<T>() == 2),
    require(vocabulary > 0),
    workload(rows = 16, width = 768, vocabulary = 1000),
    reference = host("src/kernels/host.rs", embed),
)]
pub fn embed<T>(
    queue: &Queue,
    rows: u32,
    width: u32,
    vocabulary: u32,
    #[len(rows)]
    #[fill(0..vocabulary + 1)]
    tokens: &Buffer<u32>,
    #[len(vocabulary * width)] table: &Buffer<T>,
    #[len(rows * width)] places: &Buffer<f32>,
    #[len(rows * width)]
    #[out]
    out: &mut Buffer<f32>,
) -> Result<()> {
    // SAFETY: the kernel takes these types, has a group for each row, and keeps each token below `vocabulary`.
    unsafe {
        launch!(
            embed(width, vocabulary, tokens, table, places.whole(), places.offset(), out),
            groups = rows,
            local = GROUP
        )
    }
}

/// Adds `bias` to each row of `x`, and writes that row's layer norm to `out`.
#[tunable(
    portable = ["kernels/group.cl", "kernels/norm.cl"],
    params(GROUP = [1, 32, 128], WIDTH = [1, 4, 16]),
    default(GROUP = 128, WIDTH = 1),
    require(width % WIDTH == 0, x.is_aligned(4 * WIDTH), epsilon > 0.0),
    workload(rows = 16, width = 768, epsilon = 1e-5),
    reference = host("src/kernels/host.rs", norm),
)]
pub fn norm(
    queue: &Queue,
    rows: u32,
    width: u32,
    epsilon: f32,
    #[len(width)] bias: Option<&dyn Input<f32>>,
    #[len(width)] gain: &Buffer<f32>,
    #[len(width)] shift: &Buffer<f32>,
    #[len(rows * width)] x: &mut Buffer<f32>,
    #[len(rows * width)]
    #[out]
    out: &mut Buffer<f32>,
) -> Result<()> {
    // SAFETY: the kernel takes these types, tests `bias`, and has a group for each row of whole, aligned vectors.
    unsafe {
        launch!(layer_norm(width, epsilon, bias, gain, shift, x.whole(), x.offset(), out), groups = rows, local = GROUP)
    }
}

/// Adds `bias` to each row of `x`, and applies GPT-2's activation.
#[tunable(
    portable = ["kernels/group.cl", "kernels/gelu.cl"],
    params(GROUP = [1, 32, 128], WIDTH = [1, 4, 16]),
    default(GROUP = 128, WIDTH = 1),
    require(width % WIDTH == 0),
    workload(rows = 16, width = 3072),
    reference = host("src/kernels/host.rs", gelu),
)]
pub fn gelu(
    queue: &Queue,
    rows: u32,
    width: u32,
    #[len(width)] bias: &Buffer<f32>,
    #[len(rows * width)]
    #[fill(-6.0..6.0)]
    x: &mut Buffer<f32>,
) -> Result<()> {
    // SAFETY: the kernel takes these types, and has a group for each row of whole vectors.
    unsafe { launch!(gelu(width, bias, x), groups = rows, local = GROUP) }
}

/// The first position of the greatest number, or `n` if all are NaN.
#[tunable(
    portable = ["kernels/group.cl", "kernels/argmax.cl"],
    params(GROUP = [1, 32, 128], WIDTH = [1, 4, 16]),
    default(GROUP = 128, WIDTH = 1),
    workload(n = 50_000),
    reference = host("src/kernels/host.rs", argmax),
)]
pub fn argmax(
    queue: &Queue,
    n: u32,
    #[len(n)] x: &Buffer<f32>,
    #[len(1)]
    #[out]
    at: &mut Buffer<u32>,
) -> Result<()> {
    // SAFETY: the kernel takes these types, reads x[..n] and writes at[0].
    unsafe { launch!(argmax(n, x, at), groups = 1, local = GROUP) }
}
