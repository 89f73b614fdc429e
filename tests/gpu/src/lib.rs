//! Launch functions that between them use all that the CUDA back end has.

#[cfg(test)]
mod tests;

use tune_runtime::{Buffer, Queue, Result, tunable};

/// Runs the portable subset's checks. One that fails sets the element of `failed` that has its line's number.
#[tunable(portable = "../../tune-source/tests/portable/conformance.cl")]
pub fn conformance(
    queue: &Queue,
    one: i32,
    #[len(1024)] failed: &mut Buffer<i32>,
    #[len(1)] counter: &mut Buffer<i32>,
) -> Result<()> {
    // SAFETY: the kernel takes these types, has fewer than 1024 lines, and is launched as its first lines ask.
    unsafe { launch!(conformance(failed, counter, one), groups = 2, local = 4, shared = 16) }
}

/// The sum of `x`, in two launches.
#[tunable(
    portable = "kernels/sums.cl",
    types(T = [f32, f64, u64]),
    options = ["-cl-mad-enable", "-cl-std=CL1.2", "-D NOTHING=0"],
    params(GROUP = [32, 256], GROUPS = [8, 512]),
    workload(n = 1 << 20),
)]
pub fn sum<T>(
    queue: &Queue,
    n: u32,
    #[len(n)]
    #[fill(1)]
    x: &Buffer<T>,
    #[len(1)]
    #[out]
    total: &mut Buffer<T>,
) -> Result<()> {
    let parts = scratch!(T, GROUPS);
    fill!(parts, 0);
    fill!(total, 0);
    // SAFETY: the kernel takes these types, reads below its count, and writes an element for each group.
    unsafe {
        launch!(sums(n, x, parts), groups = GROUPS, local = GROUP, shared = GROUP * 8)?;
        launch!(sums(GROUPS as u32, parts, total), groups = 1, local = GROUP, shared = GROUP * 8)
    }
}

/// Doubles `x`, for the tuner to find the cases that do not.
///
/// # Safety
/// Cases 1 and 3 write outside `y`.
#[tunable(portable = "kernels/hazards.cl", params(CASE = 0..=4), default(CASE = 0), workload(n = 4096), search(strategy = "full"))]
pub unsafe fn hazards(
    queue: &Queue,
    n: u32,
    #[len(n)] x: &Buffer<f32>,
    #[len(n)]
    #[out]
    y: &mut Buffer<f32>,
) -> Result<()> {
    // SAFETY: the kernel takes these types, and the caller vouches for the case.
    unsafe { launch!(hazards(n, x, y), global = n, local = 32) }
}

/// Doubles `x`, for a sanitizer to find a read that changes no output.
///
/// # Safety
/// It reads one element past `x`.
#[tunable(portable = "kernels/unseen.cl", workload(n = 4096))]
pub unsafe fn stray_read(
    queue: &Queue,
    n: u32,
    #[len(n)] x: &Buffer<f32>,
    #[len(n)]
    #[out]
    y: &mut Buffer<f32>,
) -> Result<()> {
    // SAFETY: the kernel takes these types, and the caller vouches for the rest.
    unsafe { launch!(stray_read(n, x, y), global = n, local = 64) }
}

/// Doubles `x`, for a sanitizer to find a race that changes no output.
///
/// # Safety
/// It reads local memory while that is written.
#[tunable(portable = "kernels/unseen.cl", workload(n = 4096))]
pub unsafe fn missing_barrier(
    queue: &Queue,
    n: u32,
    #[len(n)] x: &Buffer<f32>,
    #[len(n)]
    #[out]
    y: &mut Buffer<f32>,
) -> Result<()> {
    // SAFETY: the kernel takes these types, and the caller vouches for the rest.
    unsafe { launch!(missing_barrier(n, x, y), global = n, local = 64) }
}

/// A three-tap filter whose taps are in constant memory.
#[tunable(cuda = "kernels/native.cu", params(BLOCK = [32, 256]), workload(n = 1 << 20, sign = -1, offset = 0.5))]
pub fn filter(
    queue: &Queue,
    n: u32,
    sign: i8,
    offset: f64,
    #[len(3)] weights: &Buffer<f32>,
    #[len(n + 2)] x: &Buffer<f32>,
    #[len(n)]
    #[out]
    y: &mut Buffer<f32>,
) -> Result<()> {
    // SAFETY: the kernel takes these types, reads x[..n + 2] and writes y[..n].
    unsafe { launch!(filter(n, sign, offset, x, y), global = n, local = BLOCK, symbols(taps = weights)) }
}

/// Reverses `x` in shared memory. The workload needs more than the 48 KB that a kernel has without asking.
#[tunable(cuda = "kernels/native.cu", params(BLOCK = [128, 512, 1024]), workload(n = 15_000))]
pub fn reverse(
    queue: &Queue,
    n: u32,
    #[len(n)]
    #[fill(|i| i)]
    x: &mut Buffer<u32>,
) -> Result<()> {
    // SAFETY: the kernel takes these types, and stays below n in both memories.
    unsafe { launch!(reverse(n, x), groups = 1, local = BLOCK, shared = n * 4) }
}
