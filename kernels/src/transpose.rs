//! Transposing a matrix.

use tune_runtime::{Buffer, Queue, Result, tunable};

/// Writes to `to` the transpose of `from`, which is `rows` by `columns`.
#[tunable(
    portable = [
        "kernels/vector.cl", "kernels/columns.cl", "kernels/stream.cl", "kernels/transpose.cl",
        "kernels/transpose_strips.cl",
    ],
    types(T = [f32, f64]),
    params(
        TILED = bool,
        WIDTH = pow2(1..=16),
        TILE = [32, 64] if TILED,
        GROUP_Y = [4, 8, 16] if TILED,
        BLOCK_X = [64, 256, 512, 1024] if !TILED,
        BLOCK_Y = [64, 512, 2048] if !TILED,
        STREAM = bool if !TILED,
        // The lines of the cache that are streamed to one row at a time.
        LINES = [2, 4] if STREAM,
    ),
    default(TILED = true, WIDTH = 1, TILE = 32, GROUP_Y = 8),
    require(TILED || !device.is_gpu, WIDTH * size_of::<T>() <= if TILED { 16 } else { 64 }),
    require(TILED || WIDTH * size_of::<T>() >= 32),
    require(TILED || if STREAM { BLOCK_X >= 512 && BLOCK_Y == 512 } else { BLOCK_X <= 512 }),
    workload(rows = 128..=4096, columns = 128..=4096),
    reference = transpose_reference,
    tolerance(rel = 0, abs = 0),
)]
pub fn transpose<T>(
    queue: &Queue,
    rows: u32,
    columns: u32,
    #[len(rows * columns)] from: &Buffer<T>,
    #[len(rows * columns)]
    #[out]
    to: &mut Buffer<T>,
) -> Result<()> {
    // SAFETY: the kernels take these types, and test each row and column against the sizes. `transpose_strips` has a
    // line of the cache each way.
    unsafe {
        if TILED {
            let tiles = columns.div_ceil(TILE) * rows.div_ceil(TILE);
            launch!(transpose_tiled(rows, columns, from, to), groups = [tiles, 1], local = [TILE / WIDTH, GROUP_Y])
        } else if STREAM && rows.min(columns) * size_of::<T>() >= 64 {
            launch!(
                transpose_strips(rows, columns, from, to),
                groups = [columns.div_ceil(BLOCK_X), rows.div_ceil(BLOCK_Y)],
                local = [1, 1],
            )
        } else {
            launch!(
                transpose_squares(rows, columns, from, to),
                groups = [columns.div_ceil(BLOCK_X), rows.div_ceil(BLOCK_Y)],
                local = [1, 1],
            )
        }
    }
}

#[tunable(portable = "kernels/reference.cl", types(T = [f32, f64]))]
fn transpose_reference<T>(
    queue: &Queue,
    rows: u32,
    columns: u32,
    #[len(rows * columns)] from: &Buffer<T>,
    #[len(rows * columns)]
    #[out]
    to: &mut Buffer<T>,
) -> Result<()> {
    // SAFETY: as above.
    unsafe { launch!(transpose(rows, columns, from, to), global = [columns, rows], local = [8, 8]) }
}
