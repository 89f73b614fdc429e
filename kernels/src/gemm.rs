//! The matrix product.

use tune_runtime::{Buffer, Input, Output, Queue, Result, Scalar, tunable};

/// `c = alpha * a * b + beta * c`, where `a` is `m` by `k`, `b` is `k` by `n` and `c` is `m` by `n`.
///
/// With `beta` zero, `c` is not read. With `alpha` zero, `a` and `b` are not.
#[allow(clippy::too_many_arguments)]
pub fn gemm<T: Scalar>(
    queue: &Queue,
    m: u32,
    n: u32,
    k: u32,
    alpha: T,
    a: &(impl Input<T> + ?Sized),
    b: &(impl Input<T> + ?Sized),
    beta: T,
    c: &mut (impl Output<T> + ?Sized),
) -> Result<()> {
    gemm_strided(queue, false, false, m, n, k, alpha, a, k, b, n, beta, c, n)
}

/// [`gemm`] with transposes and leading dimensions.
///
/// With `transpose_a`, the buffer `a` holds `k` rows of `m`; with `transpose_b`, `b` holds `n` rows of `k`. The rows
/// as they are held start `lda`, `ldb` and `ldc` elements apart, and what lies between them is left alone.
#[tunable(
    name = "gemm",
    portable = ["kernels/vector.cl", "kernels/square.cl", "kernels/gemm.cl"],
    types(T = [f32, f64]),
    params(
        TILED = bool,
        WIDTH = pow2(2..=16),
        ROWS = [2, 4, 5, 6, 8, 16],
        VECTORS = 1..=4,
        GROUP_X = [8, 16] if TILED,
        GROUP_Y = [8, 16] if TILED,
        DEPTH = [8, 16] if TILED,
        PANEL = [128, 1024, 2048] if !TILED,
    ),
    default(TILED = true, WIDTH = 4, ROWS = 4, VECTORS = 1, GROUP_X = 16, GROUP_Y = 16, DEPTH = 16),
    define(TILE_M = GROUP_Y * ROWS, TILE_N = if TILED { GROUP_X } else { 1 } * VECTORS * WIDTH),
    // On a CPU the tiled kernel takes seconds for a large product, which the search has better uses for.
    require(if device.is_gpu { TILED } else { !TILED || m * n <= (1 << 26) / k.max(1) }),
    // Work-items take equal shares of each tile, and their sums fit in a GPU's registers.
    require(!TILED || WIDTH <= 4 && ROWS % WIDTH == 0 && ROWS * VECTORS * WIDTH * size_of::<T>() <= 512),
    require(!TILED || ROWS * DEPTH % (GROUP_X * WIDTH) == 0 && VECTORS * DEPTH % GROUP_Y == 0),
    // On a CPU the sums fill a good part of the registers: AVX2 has 16, and AVX-512 has 32.
    require(TILED || WIDTH * size_of::<T>() == device.vector_bytes.max(16).min(64)),
    require(TILED || 4 <= ROWS && ROWS <= 8 && 10 <= ROWS * VECTORS && ROWS * VECTORS <= 24),
    require(TILED || if device.vector_bytes < 64 { ROWS <= 6 && VECTORS == 2 } else { ROWS * VECTORS >= 15 }),
    // A shallow panel goes over C more often, so it is only for small local memories.
    require(TILED || PANEL > 128 || device.local_memory < 1 << 19),
    require(lda >= if transpose_a { m } else { k }, ldb >= if transpose_b { k } else { n }, ldc >= n),
    key(m, n, k),
    workload(transpose_a = true, transpose_b = true, m = 64, n = 64, k = 64, alpha = 2, beta = -1, lda = 80, ldb = 80, ldc = 80),
    workload(transpose_a = false, transpose_b = false, m = 256, n = 256, k = 256, alpha = 1, beta = 0, lda = 256, ldb = 256, ldc = 256),
    workload(transpose_a = false, transpose_b = false, m = 2048, n = 2048, k = 2048, alpha = 1, beta = 0, lda = 2048, ldb = 2048, ldc = 2048),
    reference = gemm_reference,
)]
pub fn gemm_strided<T>(
    queue: &Queue,
    transpose_a: bool,
    transpose_b: bool,
    m: u32,
    n: u32,
    k: u32,
    alpha: T,
    #[len(if m == 0 || k == 0 { 0 } else if transpose_a { (k - 1) * lda + m } else { (m - 1) * lda + k })] a: &Buffer<
        T,
    >,
    lda: u32,
    #[len(if k == 0 || n == 0 { 0 } else if transpose_b { (n - 1) * ldb + k } else { (k - 1) * ldb + n })] b: &Buffer<
        T,
    >,
    ldb: u32,
    beta: T,
    #[len(if m == 0 || n == 0 { 0 } else { (m - 1) * ldc + n })] c: &mut Buffer<T>,
    ldc: u32,
) -> Result<()> {
    if m == 0 || n == 0 {
        return Ok(());
    }
    let k = (if alpha == 0 { 0 } else { k }) as u32;
    let flipped_a = scratch!(T, if transpose_a { m * k } else { 0 });
    let flipped_b = scratch!(T, if transpose_b { k * n } else { 0 });
    // SAFETY: the kernels take these types. They test each row and column against the sizes, which with the leading
    // dimensions that `require` allows keeps them within each `#[len]` and `scratch!`.
    unsafe {
        if transpose_a {
            launch!(gemm_flip(k, m, a, lda, flipped_a), global = k.div_ceil(WIDTH) * m.div_ceil(WIDTH), local = 64)?;
        }
        if transpose_b {
            launch!(gemm_flip(n, k, b, ldb, flipped_b), global = n.div_ceil(WIDTH) * k.div_ceil(WIDTH), local = 64)?;
        }
        let lda = if transpose_a { k } else { lda };
        let ldb = if transpose_b { n } else { ldb };
        let across = n.div_ceil(TILE_N);
        if TILED {
            launch!(
                gemm_tiled(
                    m,
                    n,
                    k,
                    alpha,
                    if transpose_a { flipped_a } else { a },
                    lda,
                    if transpose_b { flipped_b } else { b },
                    ldb,
                    beta,
                    c,
                    ldc,
                ),
                groups = across * m.div_ceil(TILE_M),
                local = GROUP_X * GROUP_Y,
            )
        } else {
            // Each band packs B again, so there are only as many as give every core a few groups.
            let bands = (4 * device.compute_units).div_ceil(across).min(m.div_ceil(64));
            let band = m.div_ceil(bands).next_multiple_of(ROWS).min(m);
            launch!(
                gemm_packed(
                    m,
                    n,
                    k,
                    band as u32,
                    alpha,
                    if transpose_a { flipped_a } else { a },
                    lda,
                    if transpose_b { flipped_b } else { b },
                    ldb,
                    beta,
                    c,
                    ldc,
                ),
                groups = [across, m.div_ceil(band)],
                local = [1, 1],
            )
        }
    }
}

#[tunable(
    portable = "kernels/reference.cl",
    types(T = [f32, f64]),
    require(lda >= if transpose_a { m } else { k }, ldb >= if transpose_b { k } else { n }, ldc >= n),
)]
fn gemm_reference<T>(
    queue: &Queue,
    transpose_a: bool,
    transpose_b: bool,
    m: u32,
    n: u32,
    k: u32,
    alpha: T,
    #[len(if m == 0 || k == 0 { 0 } else if transpose_a { (k - 1) * lda + m } else { (m - 1) * lda + k })] a: &Buffer<
        T,
    >,
    lda: u32,
    #[len(if k == 0 || n == 0 { 0 } else if transpose_b { (n - 1) * ldb + k } else { (k - 1) * ldb + n })] b: &Buffer<
        T,
    >,
    ldb: u32,
    beta: T,
    #[len(if m == 0 || n == 0 { 0 } else { (m - 1) * ldc + n })] c: &mut Buffer<T>,
    ldc: u32,
) -> Result<()> {
    // SAFETY: as above.
    unsafe {
        launch!(
            gemm(transpose_a as u32, transpose_b as u32, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc),
            global = [m.div_ceil(8), n.div_ceil(16)],
            local = [8, 8],
        )
    }
}
