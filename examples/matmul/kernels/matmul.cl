// C = A B, row-major. A group computes a tile of TILE_M by TILE_N, and each of its work-items ROWS rows of WIDTH columns.
// With STAGE, the group first copies DEPTH columns of A and DEPTH rows of B to local memory.

#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
#define floatW JOIN(float, WIDTH)
#define vloadW JOIN(vload, WIDTH)
#define vstoreW JOIN(vstore, WIDTH)

// WIDTH elements of a row from `column` on, with zeros past its end.
floatW load_row(__global const float *row, size_t column, uint n) {
    if (column + WIDTH <= n) return vloadW(0, row + column);
    float part[WIDTH];
    for (int j = 0; j < WIDTH; j++) part[j] = column + j < n ? row[column + j] : 0;
    return vloadW(0, part);
}

__kernel void matmul(uint m, uint n, uint k, __global const float *a, __global const float *b, __global float *c) {
    size_t column = get_global_id(0) * WIDTH, row = get_global_id(1) * ROWS;
    floatW sum[ROWS];
    for (int r = 0; r < ROWS; r++) sum[r] = (floatW)(0);

#if STAGE
    __local float a_tile[TILE_M][DEPTH];
    __local floatW b_tile[DEPTH][GROUP_X];
    int x = get_local_id(0), y = get_local_id(1);
    for (uint start = 0; start < k; start += DEPTH) {
        for (int i = x; i < DEPTH; i += GROUP_X)
            for (int r = 0; r < ROWS; r++)
                a_tile[y * ROWS + r][i] = row + r < m && start + i < k ? a[(row + r) * k + start + i] : 0;
        for (int i = y; i < DEPTH; i += GROUP_Y)
            b_tile[i][x] = start + i < k ? load_row(b + (start + i) * (size_t)n, column, n) : (floatW)(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = 0; i < DEPTH; i++) {
            floatW from_b = b_tile[i][x];
#pragma unroll
            for (int r = 0; r < ROWS; r++) sum[r] += a_tile[y * ROWS + r][i] * from_b;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
#else
    if (row >= m || column >= n) return;
    for (uint i = 0; i < k; i++) {
        floatW from_b = load_row(b + i * (size_t)n, column, n);
        // Rows past the last repeat it, and are not stored.
#pragma unroll
        for (int r = 0; r < ROWS; r++) sum[r] += a[(row + r < m ? row + r : m - 1) * k + i] * from_b;
    }
#endif

#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        float part[WIDTH];
        vstoreW(sum[r], 0, part);
        for (int j = 0; j < WIDTH; j++)
            if (row + r < m && column + j < n) c[(row + r) * n + column + j] = part[j];
    }
}
