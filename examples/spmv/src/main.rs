//! A sparse matrix-vector product. Its best constants depend on the matrix's shape, so it is tuned on a real one:
//! `TUNE_CAPTURE=data cargo run` saved the files below and printed the `workload(..)` line.

use tune_runtime::{Buffer, Queue, Result, tunable};

/// `y = A x`, for a square matrix in compressed rows.
///
/// # Safety
/// No element of `starts` is above `entries`, and every element of `columns` is below `rows`.
#[tunable(
    portable = "kernels/spmv.cl",
    params(GROUP = pow2(32..=256), LANES = pow2(1..=32)),
    workload(
        rows = 1000,
        entries = 7069,
        starts = "data/spmv-1/starts.npy",
        columns = "data/spmv-1/columns.npy",
        values = "data/spmv-1/values.npy",
        x = "data/spmv-1/x.npy",
    ),
    search(evals = 12),
)]
pub unsafe fn spmv(
    queue: &Queue,
    rows: u32,
    entries: u32,
    #[len(rows + 1)] starts: &Buffer<u32>,
    #[len(entries)] columns: &Buffer<u32>,
    #[len(entries)] values: &Buffer<f32>,
    #[len(rows)] x: &Buffer<f32>,
    #[len(rows)]
    #[out]
    y: &mut Buffer<f32>,
) -> Result<()> {
    // SAFETY: the kernel takes these types, and the caller vouches for the indices.
    unsafe { launch!(spmv(rows, starts, columns, values, x, y), global = rows * LANES, local = GROUP) }
}

fn main() -> Result<()> {
    // Row r has a one in each column c for which r + 1 divides c + 1: a few long rows and many short ones.
    let rows = 1000;
    let (mut starts, mut columns) = (vec![0], Vec::new());
    for row in 0..rows {
        columns.extend((row..rows).step_by(row as usize + 1));
        starts.push(columns.len() as u32);
    }
    let (queue, entries) = (Queue::open()?, columns.len() as u32);
    let ones = |len: u32| queue.upload(&vec![1.0f32; len as usize]);
    let (values, x, mut y) = (ones(entries)?, ones(rows)?, queue.zeros(rows as usize)?);
    // SAFETY: the loop above made the indices within these bounds.
    unsafe { spmv(&queue, rows, entries, &queue.upload(&starts)?, &queue.upload(&columns)?, &values, &x, &mut y) }?;
    assert!(queue.download(&y)?.into_iter().eq((1..=rows).map(|divisor| (rows / divisor) as f32)));
    println!("{}", spmv_tuning::explain(&queue, rows, entries)?);
    Ok(())
}
