// C = alpha A B + beta C, row-major. In both kernels a work-item keeps ROWS by VECTORS vectors of C in registers.

INLINE void update(vec sum, T alpha, T beta, __global T *row, size_t column, uint n) {
    sum *= alpha;
    if (beta != 0) sum += beta * load_within(row, column, n);
    store_within(sum, row, column, n);
}

#if TILED
// For GPUs. A group computes TILE_M by TILE_N, from DEPTH columns of A and DEPTH rows of B at a time in local memory.

#define GROUP (GROUP_X * GROUP_Y)
#define SHARE_A (TILE_M * DEPTH / WIDTH / GROUP)
#define SHARE_B (TILE_N * DEPTH / WIDTH / GROUP)

// A work-item's `share` of a tile that is `across` vectors wide. The matrix has `rows` and `columns` from `corner` on;
// `is_whole` says that the tile is inside it, and aligned.
INLINE void fetch(vec *to, int share, uint across, __global const T *corner, size_t stride, uint rows, uint columns,
                  bool is_whole) {
    uint id = get_local_id(0);
    if (is_whole) {
#pragma unroll
        for (int i = 0; i < share; i++)
            to[i] = ((__global const vec *)(corner + (id + i * GROUP) / across * stride))[(id + i * GROUP) % across];
        return;
    }
#pragma unroll
    for (int i = 0; i < share; i++) {
        uint row = (id + i * GROUP) / across, column = (id + i * GROUP) % across * WIDTH;
        lanes piece;
#pragma unroll
        for (int j = 0; j < WIDTH; j++)
            piece.lane[j] = row < rows && column + j < columns ? corner[row * stride + column + j] : 0;
        to[i] = piece.all;
    }
}

// Two groups on a multiprocessor hide each other's barriers, so the compiler is to leave registers for both.
#ifdef __CUDACC__
#define BOUNDS __attribute__((launch_bounds(GROUP, 2)))
#else
#define BOUNDS __attribute__((reqd_work_group_size(GROUP, 1, 1)))
#endif

__kernel BOUNDS
void gemm_tiled(uint m, uint n, uint k, T alpha, __global const T *restrict a, uint lda, __global const T *restrict b,
                uint ldb, T beta, __global T *restrict c, uint ldc) {
    // Two of each, so that one is written while the other is read. A's are transposed, and padded against bank conflicts.
    __local vec a_tiles[2][DEPTH][TILE_M / WIDTH + 1];
    __local vec b_tiles[2][DEPTH][TILE_N / WIDTH];
    // A warp covers 8 by 4 work-items, the shape that reads least from local memory.
    uint id = get_local_id(0), x = id % 8 + id / (8 * GROUP_Y) * 8, y = id / 8 % GROUP_Y;
    uint across = (n - 1) / TILE_N + 1, group = get_group_id(0);
    size_t left = group % across * TILE_N, top = group / across * TILE_M;
    uint rows = m - top, columns = n - left;
    a += top * lda, b += left, c += top * ldc + left;
    bool a_is_whole = rows >= TILE_M && lda % WIDTH == 0 && is_aligned(a);
    bool b_is_whole = columns >= TILE_N && ldb % WIDTH == 0 && is_aligned(b);

    vec sum[ROWS][VECTORS];
#pragma unroll
    for (int r = 0; r < ROWS; r++)
#pragma unroll
        for (int v = 0; v < VECTORS; v++) sum[r][v] = (vec)(0);

    vec a_next[SHARE_A], b_next[SHARE_B];
    fetch(a_next, SHARE_A, DEPTH / WIDTH, a, lda, rows, k, a_is_whole && k >= DEPTH);
    fetch(b_next, SHARE_B, TILE_N / WIDTH, b, ldb, k, columns, b_is_whole && k >= DEPTH);
    for (uint side = 0; k > 0; side = 1 - side) {
#pragma unroll
        for (int i = 0; i < SHARE_A; i++) {
            uint row = (id + i * GROUP) / (DEPTH / WIDTH), column = (id + i * GROUP) % (DEPTH / WIDTH) * WIDTH;
            lanes piece = {a_next[i]};
#pragma unroll
            for (int j = 0; j < WIDTH; j++) ((__local T *)a_tiles[side][column + j])[row] = piece.lane[j];
        }
#pragma unroll
        for (int i = 0; i < SHARE_B; i++)
            b_tiles[side][(id + i * GROUP) / (TILE_N / WIDTH)][(id + i * GROUP) % (TILE_N / WIDTH)] = b_next[i];
        barrier(CLK_LOCAL_MEM_FENCE);

        // The next tiles are on their way while these are multiplied.
        k -= min(k, (uint)DEPTH), a += DEPTH, b += (size_t)DEPTH * ldb;
        fetch(a_next, SHARE_A, DEPTH / WIDTH, a, lda, rows, k, a_is_whole && k >= DEPTH);
        fetch(b_next, SHARE_B, TILE_N / WIDTH, b, ldb, k, columns, b_is_whole && k >= DEPTH);
#pragma unroll
        for (int l = 0; l < DEPTH; l++)
#pragma unroll
            for (int r = 0; r < ROWS; r++) {
                lanes from_a = {a_tiles[side][l][r / WIDTH * GROUP_Y + y]};
#pragma unroll
                for (int v = 0; v < VECTORS; v++) sum[r][v] += from_a.lane[r % WIDTH] * b_tiles[side][l][v * GROUP_X + x];
            }
    }

#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        size_t row = (r / WIDTH * GROUP_Y + y) * WIDTH + r % WIDTH;
#pragma unroll
        for (int v = 0; v < VECTORS; v++)
            if (row < rows) update(sum[r][v], alpha, beta, c + row * ldc, (v * GROUP_X + x) * WIDTH, columns);
    }
}

#else
// For CPUs. A group is one work-item, which packs PANEL rows by TILE_N columns of B so that they are contiguous and
// stay in its core's cache, and runs `band` rows of A past them.

// PoCL ignores OpenCL's own `prefetch`. Any address will do for this one.
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define PREFETCH(address) __builtin_prefetch(address, 0, 2)
#else
#define PREFETCH(address)
#endif

__kernel void gemm_packed(uint m, uint n, uint k, uint band, T alpha, __global const T *restrict a, uint lda,
                          __global const T *restrict b, uint ldb, T beta, __global T *restrict c, uint ldc) {
    __local vec panel[PANEL][VECTORS];
    size_t left = get_group_id(0) * TILE_N, top = get_group_id(1) * band, bottom = min(top + band, (size_t)m);
    do {
        uint depth = min(k, (uint)PANEL);
        for (size_t l = 0; l < depth; l++)
#pragma unroll
            for (int v = 0; v < VECTORS; v++) panel[l][v] = load_within(b + l * ldb, left + v * WIDTH, n);

        for (size_t row = top; row < bottom; row += ROWS) {
            __global const T *from_a[ROWS];
            vec sum[ROWS][VECTORS];
#pragma unroll
            for (int r = 0; r < ROWS; r++) {
                // Rows past the last repeat it, and are not stored.
                from_a[r] = a + min(row + r, bottom - 1) * lda;
#pragma unroll
                for (int v = 0; v < VECTORS; v++) {
                    sum[r][v] = (vec)(0);
                    // This block of C, and the start of the next rows of A: too short for a CPU to foresee.
                    PREFETCH(c + (row + r) * ldc + left + v * WIDTH);
                    PREFETCH(from_a[r] + (size_t)ROWS * lda + v * WIDTH);
                }
            }
            for (size_t l = 0; l < depth; l++)
#pragma unroll
                for (int r = 0; r < ROWS; r++)
#pragma unroll
                    for (int v = 0; v < VECTORS; v++) sum[r][v] += from_a[r][l] * panel[l][v];

            // Indexing a copy leaves `sum` in registers, and `update` with its edge cases is compiled only once.
            vec block[ROWS * VECTORS];
#pragma unroll
            for (int i = 0; i < ROWS * VECTORS; i++) block[i] = sum[i / VECTORS][i % VECTORS];
#pragma unroll 1
            for (int r = 0; r < ROWS && row + r < bottom; r++)
#pragma unroll 1
                for (int v = 0; v < VECTORS; v++)
                    update(block[r * VECTORS + v], alpha, beta, c + (row + r) * ldc, left + v * WIDTH, n);
        }
        a += depth, b += (size_t)depth * ldb, k -= depth, beta = 1;
    } while (k > 0);
}
#endif

// Copies a transposed operand into the order that the kernels above read, a square for each work-item.
__kernel void gemm_flip(uint rows, uint columns, __global const T *restrict from, uint stride, __global T *restrict to) {
    size_t across = (columns - 1) / WIDTH + 1;
    size_t top = get_global_id(0) / across * WIDTH, left = get_global_id(0) % across * WIDTH;
    from += top * stride + left, to += left * rows + top;
    if (top + WIDTH <= rows && left + WIDTH <= columns) {
        vec square[WIDTH];
        load_transposed(square, from, stride);
#pragma unroll
        for (size_t i = 0; i < WIDTH; i++) store(square[i], to + i * rows);
    } else if (top < rows) {
        transpose_edge(min(rows - top, (size_t)WIDTH), min(columns - left, (size_t)WIDTH), from, stride, to, rows);
    }
}
