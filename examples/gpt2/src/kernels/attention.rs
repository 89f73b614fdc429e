//! The steps in which a token looks at those before it. A head has `size` numbers for each token, and its keys and its
//! values have `room` for that many tokens.

use tune_runtime::{Buffer, Queue, Result, tunable};

/// A row of scores is padded to a multiple of this, so that it holds whole vectors of any `WIDTH`.
pub const LANES: u32 = 16;

/// Adds `bias` to each row of `qkv`, and deals that out: to `queries`, scaled, and after the `past` keys and values.
#[tunable(
    portable = ["kernels/group.cl", "kernels/split_heads.cl"],
    params(GROUP = [1, 32], WIDTH = [1, 4, 16]),
    default(GROUP = 32, WIDTH = 1),
    require(size % WIDTH == 0, past + rows <= room),
    workload(rows = 16, heads = 12, size = 64, past = 16, room = 64),
    reference = host("src/kernels/host.rs", split_heads),
)]
pub fn split_heads(
    queue: &Queue,
    rows: u32,
    heads: u32,
    size: u32,
    past: u32,
    room: u32,
    #[len(3 * heads * size)] bias: &Buffer<f32>,
    #[len(rows * 3 * heads * size)] qkv: &Buffer<f32>,
    #[len(heads * rows * size)]
    #[out]
    queries: &mut Buffer<f32>,
    #[len(heads * room * size)]
    #[out]
    keys: &mut Buffer<f32>,
    #[len(heads * room * size)]
    #[out]
    values: &mut Buffer<f32>,
) -> Result<()> {
    // SAFETY: the kernel takes these types, and has a group for each row of whole vectors. There is room for the rows.
    unsafe {
        launch!(
            split_heads(rows, heads, size, past, room, bias, qkv, queries, keys, values),
            groups = rows,
            local = GROUP
        )
    }
}

/// Turns each head's `rows` rows of scores into weights. A token gives none to those after it.
#[tunable(
    portable = ["kernels/group.cl", "kernels/attention.cl"],
    params(GROUP = [1, 32, 128], WIDTH = [1, 4, 16]),
    default(GROUP = 32, WIDTH = 1),
    workload(heads = 12, rows = 16, past = 16),
    reference = host("src/kernels/host.rs", softmax),
)]
pub fn softmax(
    queue: &Queue,
    heads: u32,
    rows: u32,
    past: u32,
    #[len(heads * rows * (past + rows).next_multiple_of(LANES))] scores: &mut Buffer<f32>,
) -> Result<()> {
    let pitch = (past + rows).next_multiple_of(LANES);
    // SAFETY: the kernel takes these types, and has a group for each row of whole vectors.
    unsafe { launch!(softmax(rows, past, pitch as u32, scores), groups = heads * rows, local = GROUP) }
}

/// One token's attention to the first `seen` keys and values, in one launch where products would take three.
#[tunable(
    portable = ["kernels/group.cl", "kernels/attention.cl"],
    params(GROUP = [1, 32, 128], WIDTH = [1, 4, 16]),
    default(GROUP = 128, WIDTH = 1),
    require(size % WIDTH == 0, seen > 0, seen <= room),
    workload(heads = 12, size = 64, seen = 32, room = 64),
    reference = host("src/kernels/host.rs", attend),
)]
pub fn attend(
    queue: &Queue,
    heads: u32,
    size: u32,
    seen: u32,
    room: u32,
    #[len(heads * size)] query: &Buffer<f32>,
    #[len(heads * room * size)] keys: &Buffer<f32>,
    #[len(heads * room * size)] values: &Buffer<f32>,
    #[len(heads * size)]
    #[out]
    out: &mut Buffer<f32>,
) -> Result<()> {
    let pitch = seen.next_multiple_of(LANES);
    let scores = scratch!(f32, heads * pitch);
    // SAFETY: the kernel takes these types, has a group for each head of whole vectors, and stays below `seen`.
    unsafe {
        launch!(attend(size, seen, room, pitch as u32, query, keys, values, scores, out), groups = heads, local = GROUP)
    }
}
