// y = alpha A x + beta y, where A is `m` by `n` and row-major. ROWS rows share each load of x.

// A sum must wait for the one before it, so a lone row is added up in several parts.
#define PARTS (ROWS < 4 ? 4 / ROWS : 1)

// The products of x with the rows from `top` on, over every `step`th column from `column` on.
INLINE void multiply(T *totals, uint m, uint n, __global const stored *a, __global const T *x, size_t top, size_t column,
                     size_t step) {
    __global const stored *rows[ROWS];
    vec sums[ROWS][PARTS];
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        // Rows past the last repeat it, and are not stored.
        rows[r] = a + min(top + r, (size_t)m - 1) * n;
#pragma unroll
        for (int part = 0; part < PARTS; part++) sums[r][part] = (vec)(0);
    }
    while (column + (PARTS - 1) * step + WIDTH <= n)
#pragma unroll
        for (int part = 0; part < PARTS; part++, column += step) {
            vec from_x = load(x + column);
#pragma unroll
            for (int r = 0; r < ROWS; r++) sums[r][part] += load_stored(rows[r] + column) * from_x;
        }
    for (; PARTS > 1 && column + WIDTH <= n; column += step)
#pragma unroll
        for (int r = 0; r < ROWS; r++) sums[r][0] += load_stored(rows[r] + column) * load(x + column);
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
#pragma unroll
        for (int part = 1; part < PARTS; part++) sums[r][0] += sums[r][part];
        totals[r] = add_lanes(sums[r][0]);
    }
    for (; column < n; column++)
#pragma unroll
        for (int r = 0; r < ROWS; r++) totals[r] += load_one_stored(rows[r] + column) * x[column];
}

INLINE void update(T total, T alpha, T beta, __global T *y) { *y = beta != 0 ? alpha * total + beta * *y : alpha * total; }

// For CPUs, and for short rows anywhere: a work-item has its rows to itself.
__kernel void gemv_by_item(uint m, uint n, T alpha, __global const stored *restrict a, __global const T *restrict x,
                           T beta, __global T *restrict y) {
    size_t top = get_global_id(0) * ROWS;
    if (top >= m) return;
    T totals[ROWS];
    multiply(totals, m, n, a, x, top, 0, WIDTH);
#pragma unroll
    for (int r = 0; r < ROWS; r++)
        if (top + r < m) update(totals[r], alpha, beta, y + top + r);
}

// For long rows on GPUs: a group shares its rows, so that neighbouring work-items read neighbouring numbers.
__kernel void gemv_by_group(uint m, uint n, T alpha, __global const stored *restrict a, __global const T *restrict x,
                            T beta, __global T *restrict y) {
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
