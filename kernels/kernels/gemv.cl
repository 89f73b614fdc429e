// y = alpha A x + beta y, where A is `m` by `n` and row-major. ROWS rows share each load of x.

// The products of x with the rows from `top` on, over every `step`th column from `column` on.
INLINE void multiply(T *totals, uint m, uint n, __global const T *a, __global const T *x, size_t top, size_t column,
                     size_t step) {
    __global const T *rows[ROWS];
    vec sums[ROWS];
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        // Rows past the last repeat it, and are not stored.
        rows[r] = a + min(top + r, (size_t)m - 1) * n;
        sums[r] = (vec)(0);
    }
    for (; column + WIDTH <= n; column += step) {
        vec from_x = load(x + column);
#pragma unroll
        for (int r = 0; r < ROWS; r++) sums[r] += load(rows[r] + column) * from_x;
    }
#pragma unroll
    for (int r = 0; r < ROWS; r++) totals[r] = add_lanes(sums[r]);
    for (; column < n; column++)
#pragma unroll
        for (int r = 0; r < ROWS; r++) totals[r] += rows[r][column] * x[column];
}

INLINE void update(T total, T alpha, T beta, __global T *y) { *y = beta != 0 ? alpha * total + beta * *y : alpha * total; }

// For CPUs, and for short rows anywhere: a work-item has its rows to itself.
__kernel void gemv_by_item(uint m, uint n, T alpha, __global const T *restrict a, __global const T *restrict x, T beta,
                           __global T *restrict y) {
    size_t top = get_global_id(0) * ROWS;
    if (top >= m) return;
    T totals[ROWS];
    multiply(totals, m, n, a, x, top, 0, WIDTH);
#pragma unroll
    for (int r = 0; r < ROWS; r++)
        if (top + r < m) update(totals[r], alpha, beta, y + top + r);
}

// For long rows on GPUs: a group shares its rows, so that neighbouring work-items read neighbouring numbers.
__kernel void gemv_by_group(uint m, uint n, T alpha, __global const T *restrict a, __global const T *restrict x, T beta,
                            __global T *restrict y) {
    __local T shared[ROWS][GROUP];
    size_t top = get_group_id(0) * ROWS;
    T totals[ROWS];
    multiply(totals, m, n, a, x, top, get_local_id(0) * WIDTH, GROUP * WIDTH);
#pragma unroll
    for (int r = 0; r < ROWS; r++) totals[r] = add_group(totals[r], shared[r]);
#pragma unroll
    for (int r = 0; r < ROWS; r++)
        if (get_local_id(0) == 0 && top + r < m) update(totals[r], alpha, beta, y + top + r);
}
