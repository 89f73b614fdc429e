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
// For CPUs. A group is one work-item, which takes BLOCK_Y rows by BLOCK_X columns, a square of registers at a time.
__kernel void transpose_squares(uint rows, uint columns, __global const T *restrict from, __global T *restrict to) {
    __local vec above[BLOCK_X];
    size_t left = get_group_id(0) * BLOCK_X, top = get_group_id(1) * BLOCK_Y;
    size_t width = min(columns - left, (size_t)BLOCK_X), height = min(rows - top, (size_t)BLOCK_Y);
    size_t inner_width = width - width % WIDTH, inner_height = height - height % WIDTH;
    from += top * columns + left, to += left * rows + top;
    bool is_even = rows % WIDTH == 0 && is_aligned(to);
    for (size_t y = 0; y < inner_height; y += WIDTH) {
        for (size_t x = 0; x < inner_width; x += WIDTH) {
            vec square[WIDTH];
            load_transposed(square, from + y * columns + x, columns);
            __global T *corner = to + x * rows + y;
            if (is_even) {
#pragma unroll
                for (size_t i = 0; i < WIDTH; i++) stream(square[i], corner + i * rows);
                continue;
            }
            // Only aligned vectors can be streamed, so each is made up from this square and the one above it.
            vec pairs[WIDTH][2];
#pragma unroll
            for (int i = 0; i < WIDTH; i++) pairs[i][0] = above[x + i], pairs[i][1] = above[x + i] = square[i];
#pragma unroll 1
            for (int i = 0; i < WIDTH; i++, corner += rows) {
                size_t past = (size_t)corner / sizeof(T) % WIDTH;
                if (y > 0) stream(LOAD((T *)pairs[i] + WIDTH - past), corner - past);
                if (y == 0 || y + WIDTH == inner_height) STORE(pairs[i][1], corner);
            }
        }
        transpose_edge(WIDTH, width - inner_width, from + y * columns + inner_width, columns, to + inner_width * rows + y, rows);
    }
    transpose_edge(height - inner_height, width, from + inner_height * columns, columns, to + inner_height, rows);
    end_streaming();
}
#endif
