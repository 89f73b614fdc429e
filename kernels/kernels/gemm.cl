// C = alpha A B + beta C on a GPU. A group computes TILE_M by TILE_N, from DEPTH columns of A and DEPTH rows of B at a time
// in local memory. A work-item keeps ROWS by VECTORS vectors of C in registers.
#if TILED

INLINE void update(vec sum, T alpha, T beta, __global T *row, size_t column, uint n) {
    sum *= alpha;
    if (beta != 0) sum += beta * load_within(row, column, n);
    store_within(sum, row, column, n);
}

#define GROUP (GROUP_X * GROUP_Y)
#define SHARE_A (TILE_M * DEPTH / WIDTH / GROUP)
#define SHARE_B (TILE_N * DEPTH / WIDTH / GROUP)
// The vectors in a row of a tile in local memory. One that is written by columns is padded against bank conflicts.
#define PITCH_A (TILE_M / WIDTH + 1)
#define PITCH_B(is_transposed) (TILE_N / WIDTH + (is_transposed))

// A work-item's `share` of a tile of A or B that is `across` vectors wide. The matrix has `rows` and `columns` from
// `corner` on; `is_whole` says that the tile is inside it, and aligned.
INLINE void fetch(vec *to, int share, uint across, bool is_b, __global const void *corner, size_t stride, uint rows,
                  uint columns, bool is_whole) {
    __global const T *a = (__global const T *)corner;
    __global const stored *b = (__global const stored *)corner;
    uint id = get_local_id(0);
    if (is_whole) {
#pragma unroll
        for (int i = 0; i < share; i++) {
            size_t at = (id + i * GROUP) / across * stride + (id + i * GROUP) % across * WIDTH;
            to[i] = is_b && IS_HALF ? load_stored(b + at) : *(__global const vec *)(a + at);
        }
        return;
    }
#pragma unroll
    for (int i = 0; i < share; i++) {
        uint row = (id + i * GROUP) / across, column = (id + i * GROUP) % across * WIDTH;
        lanes piece;
#pragma unroll
        for (int j = 0; j < WIDTH; j++) {
            size_t at = row * stride + column + j;
            piece.lane[j] = row >= rows || column + j >= columns ? 0 : is_b ? load_one_stored(b + at) : a[at];
        }
        to[i] = piece.all;
    }
}

// Puts a work-item's `share` of a tile whose rows are DEPTH long in local memory, transposed.
INLINE void put_transposed(const vec *from, int share, __local vec *tile, uint pitch) {
#pragma unroll
    for (int i = 0; i < share; i++) {
        uint at = (uint)get_local_id(0) + i * GROUP, row = at / (DEPTH / WIDTH), column = at % (DEPTH / WIDTH) * WIDTH;
        lanes piece = {from[i]};
#pragma unroll
        for (int j = 0; j < WIDTH; j++) ((__local T *)(tile + (column + j) * pitch))[row] = piece.lane[j];
    }
}

INLINE void fetch_b(vec *to, int is_transposed, __global const stored *b, uint ldb, uint k, uint columns, bool is_whole) {
    if (is_transposed) fetch(to, SHARE_B, DEPTH / WIDTH, true, b, ldb, columns, k, is_whole && k >= DEPTH);
    else fetch(to, SHARE_B, TILE_N / WIDTH, true, b, ldb, k, columns, is_whole && k >= DEPTH);
}

// There are two tiles of each operand, so that one is written while the other is read. `transpose_b` is a constant.
INLINE void multiply_tiles(int transpose_b, Product p, uint share, T alpha, __global const T *a, __global const stored *b,
                           T beta, __global T *c, __global T *later_parts, __local vec *a_tiles, __local vec *b_tiles) {
    // A warp covers 8 by 4 work-items, the shape that reads least from local memory.
    uint id = get_local_id(0), x = id % 8 + id / (8 * GROUP_Y) * 8, y = id / 8 % GROUP_Y;
    uint across = (p.n - 1) / TILE_N + 1, down = (p.m - 1) / TILE_M + 1, group = get_group_id(0);
    size_t left = group % across * TILE_N, top = group / across % down * TILE_M, start = get_group_id(1) * share;
    uint rows = p.m - top, columns = p.n - left, k = min(p.k - (uint)start, share);
    Task task = task_of(p, group / across / down, get_group_id(1), a, b, beta, c, later_parts);
    a = task.a + top * p.lda + start, b = task.b + (transpose_b ? left * p.ldb + start : start * p.ldb + left);
    bool a_is_whole = rows >= TILE_M && p.lda % WIDTH == 0 && is_aligned(a);
    bool b_is_whole = columns >= TILE_N && p.ldb % WIDTH == 0 && (size_t)b % (WIDTH * sizeof(stored)) == 0;

    vec sum[ROWS][VECTORS];
#pragma unroll
    for (int r = 0; r < ROWS; r++)
#pragma unroll
        for (int v = 0; v < VECTORS; v++) sum[r][v] = (vec)(0);

    vec a_next[SHARE_A], b_next[SHARE_B];
    fetch(a_next, SHARE_A, DEPTH / WIDTH, false, a, p.lda, rows, k, a_is_whole && k >= DEPTH);
    fetch_b(b_next, transpose_b, b, p.ldb, k, columns, b_is_whole);
    for (uint side = 0; k > 0; side = 1 - side) {
        __local vec *a_tile = a_tiles + side * DEPTH * PITCH_A;
        __local vec *b_tile = b_tiles + side * DEPTH * PITCH_B(transpose_b);
        put_transposed(a_next, SHARE_A, a_tile, PITCH_A);
        if (transpose_b) put_transposed(b_next, SHARE_B, b_tile, PITCH_B(1));
        else
#pragma unroll
            for (int i = 0; i < SHARE_B; i++) b_tile[id + i * GROUP] = b_next[i];
        barrier(CLK_LOCAL_MEM_FENCE);

        // The next tiles are on their way while these are multiplied.
        k -= min(k, (uint)DEPTH), a += DEPTH, b += transpose_b ? DEPTH : (size_t)DEPTH * p.ldb;
        fetch(a_next, SHARE_A, DEPTH / WIDTH, false, a, p.lda, rows, k, a_is_whole && k >= DEPTH);
        fetch_b(b_next, transpose_b, b, p.ldb, k, columns, b_is_whole);
#pragma unroll
        for (int l = 0; l < DEPTH; l++)
#pragma unroll
            for (int r = 0; r < ROWS; r++) {
                lanes from_a = {a_tile[l * PITCH_A + r / WIDTH * GROUP_Y + y]};
#pragma unroll
                for (int v = 0; v < VECTORS; v++)
                    sum[r][v] += from_a.lane[r % WIDTH] * b_tile[l * PITCH_B(transpose_b) + v * GROUP_X + x];
            }
    }

    c = task.c + top * task.ldc + left;
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        size_t row = (r / WIDTH * GROUP_Y + y) * WIDTH + r % WIDTH;
#pragma unroll
        for (int v = 0; v < VECTORS; v++)
            if (row < rows) update(sum[r][v], alpha, task.beta, c + row * task.ldc, (v * GROUP_X + x) * WIDTH, columns);
    }
}

// Two groups on a multiprocessor hide each other's barriers, so the compiler is to leave registers for both.
#ifdef __CUDACC__
#define BOUNDS __attribute__((launch_bounds(GROUP, 2)))
#else
#define BOUNDS __attribute__((reqd_work_group_size(GROUP, 1, 1)))
#endif

__kernel BOUNDS
void gemm_tiled(Product p, uint share, T alpha, __global const T *restrict a, __global const stored *restrict b, T beta,
                __global T *c, __global T *later_parts) {
    __local vec a_tiles[2 * DEPTH * PITCH_A];
    __local vec b_tiles[2 * DEPTH * PITCH_B(0)];
    multiply_tiles(0, p, share, alpha, a, b, beta, c, later_parts, a_tiles, b_tiles);
}

__kernel BOUNDS
void gemm_tiled_transposed(Product p, uint share, T alpha, __global const T *restrict a, __global const stored *restrict b,
                           T beta, __global T *c, __global T *later_parts) {
    __local vec a_tiles[2 * DEPTH * PITCH_A];
    __local vec b_tiles[2 * DEPTH * PITCH_B(1)];
    multiply_tiles(1, p, share, alpha, a, b, beta, c, later_parts, a_tiles, b_tiles);
}
#endif
