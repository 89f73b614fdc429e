//! The product of a matrix and a vector.

use tune_runtime::{Buffer, Input, Output, Queue, Result, Scalar, f16, tunable};

/// `y = alpha * a * x + beta * y`, where `a` is `m` by `n`.
///
/// With `beta` zero, `y` is not read. With `alpha` zero, `a` and `x` are not.
#[allow(clippy::too_many_arguments)]
pub fn gemv<T: Scalar>(
    queue: &Queue,
    m: u32,
    n: u32,
    alpha: T,
    a: &(impl Input<T> + ?Sized),
    x: &(impl Input<T> + ?Sized),
    beta: T,
    y: &mut (impl Output<T> + ?Sized),
) -> Result<()> {
    product(queue, m, n, alpha, a, x, beta, y)
}

/// [`gemv`] with `a` stored as `f16`. The sums are in `f32`, so any device will do.
#[allow(clippy::too_many_arguments)]
pub fn gemv_f16(
    queue: &Queue,
    m: u32,
    n: u32,
    alpha: f32,
    a: &(impl Input<f16> + ?Sized),
    x: &(impl Input<f32> + ?Sized),
    beta: f32,
    y: &mut (impl Output<f32> + ?Sized),
) -> Result<()> {
    product(queue, m, n, alpha, a, x, beta, y)
}

/// [`gemv`] with `a` stored as `A`.
#[tunable(
    name = "gemv",
    portable = ["kernels/vector.cl", "kernels/stored.cl", "kernels/group.cl", "kernels/gemv.cl"],
    types((T, A) = [(f32, f32), (f32, f16), (f64, f64)]),
    params(BY_GROUP = bool, GROUP = [1, 8, 32, 128, 256], WIDTH = [1, 2, 4, 8, 16], ROWS = [1, 2, 4, 8]),
    default(BY_GROUP = true, GROUP = 128, WIDTH = 4, ROWS = 2),
    hide(A),
    define(IS_HALF = size_of::<A>() == 2),
    require(GROUP >= 32 || !BY_GROUP && !device.is_gpu, WIDTH * size_of::<T>() <= if BY_GROUP { 32 } else { 64 }),
    workload(m = 16..=1 << 15, n = 16..=1 << 13, alpha = 2, beta = -1, within(m * n >= 1 << 16, m * n <= 1 << 24)),
    reference = gemv_reference,
)]
pub fn product<T, A>(
    queue: &Queue,
    m: u32,
    n: u32,
    alpha: T,
    #[len(m * n)] a: &Buffer<A>,
    #[len(n)] x: &Buffer<T>,
    beta: T,
    #[len(m)] y: &mut Buffer<T>,
) -> Result<()> {
    let n = (if alpha == 0 { 0 } else { n }) as u32;
    // SAFETY: the kernels take these types, and test each row against m and each column against n.
    unsafe {
        if BY_GROUP {
            launch!(gemv_by_group(m, n, alpha, a, x, beta, y), groups = m.div_ceil(ROWS), local = GROUP)
        } else {
            launch!(gemv_by_item(m, n, alpha, a, x, beta, y), global = m.div_ceil(ROWS), local = GROUP)
        }
    }
}

#[tunable(
    portable = ["kernels/vector.cl", "kernels/stored.cl", "kernels/gemv_reference.cl"],
    types((T, A) = [(f32, f32), (f32, f16), (f64, f64)]),
    hide(A),
    define(WIDTH = 1, IS_HALF = size_of::<A>() == 2),
)]
fn gemv_reference<T, A>(
    queue: &Queue,
    m: u32,
    n: u32,
    alpha: T,
    #[len(m * n)] a: &Buffer<A>,
    #[len(n)] x: &Buffer<T>,
    beta: T,
    #[len(m)] y: &mut Buffer<T>,
) -> Result<()> {
    // SAFETY: as above.
    unsafe { launch!(gemv_plain(m, n, alpha, a, x, beta, y), global = m, local = 64) }
}
