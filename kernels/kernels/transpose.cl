// `to` is the transpose of `from`, which is `rows` by `columns`. Both are row-major.

#if TILED
// For GPUs. A group passes TILE by TILE numbers through local memory, so that it both reads and writes along rows.
__kernel void transpose_tiled(uint rows, uint columns, __global const T *restrict from, __global T *restrict to) {
    __local T tile[TILE][TILE + 1];
    uint across = (columns - 1) / TILE + 1, group = get_group_id(0), x = get_local_id(0) * WIDTH;
    size_t left = group % across * TILE, top = group / across * TILE;
#pragma unroll
    for (uint i = 0; i < TILE; i += GROUP_Y) {
        uint y = i + get_local_id(1);
        if (top + y < rows) STORE(load_within(from + (top + y) * columns, left + x, columns), &tile[y][x]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (uint i = 0; i < TILE; i += GROUP_Y) {
        uint y = i + get_local_id(1);
        lanes column;
#pragma unroll
        for (int j = 0; j < WIDTH; j++) column.lane[j] = tile[x + j][y];
        if (left + y < columns) store_within(column.all, to + (left + y) * rows, top + x, rows);
    }
}

#else
// For CPUs, and a matrix that the caches hold. A group is one work-item, which takes BLOCK_Y rows by BLOCK_X columns, a
// square of WIDTH at a time.
__kernel void transpose_squares(uint rows, uint columns, __global const T *restrict from, __global T *restrict to) {
    size_t left = get_group_id(0) * BLOCK_X, top = get_group_id(1) * BLOCK_Y;
    size_t width = min(columns - left, (size_t)BLOCK_X), height = min(rows - top, (size_t)BLOCK_Y);
    from += top * columns + left, to += left * rows + top;
    if (width < WIDTH || height < WIDTH) {
        for (size_t x = 0; x < width; x++)
            for (size_t y = 0; y < height; y++) to[x * rows + y] = from[y * columns + x];
        return;
    }
    for (size_t y = 0; y < height; y += WIDTH) {
        for (size_t x = 0; x < width; x += WIDTH) {
            // The last square each way is moved back to fit.
            size_t row = min(y, height - WIDTH), column = min(x, width - WIDTH);
#pragma unroll
            for (size_t step = 0; step < WIDTH; step += 4) {
                vec four[4];
                load_columns(four, from + row * columns + column + step, columns);
#pragma unroll
                for (size_t i = 0; i < 4; i++) store(four[i], to + (column + step + i) * rows + row);
            }
        }
    }
}
#endif
