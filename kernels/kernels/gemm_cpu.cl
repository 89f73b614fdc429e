// C = alpha A B + beta C on a CPU, where a group is one work-item. Which kernel is fastest depends on the shape.
#if !TILED

// PoCL ignores OpenCL's own `prefetch`. Any address will do for these, which fill the first cache and the second.
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define PREFETCH_NEAR(address) __builtin_prefetch(address, 0, 3)
#define PREFETCH(address) __builtin_prefetch(address, 0, 2)
#else
#define PREFETCH_NEAR(address) (void)0
#define PREFETCH(address) (void)0
#endif

// The numbers in a line of a cache.
#define LINE (64 / sizeof(T))

// Where the equal share of `count` things begins that is number `index` of `shares`.
INLINE size_t border(size_t count, size_t index, size_t shares) { return count * index / shares; }

// Where this group's share begins along a side of the launch, or with `next` 1, where it ends.
INLINE size_t group_border(size_t count, uint side, uint next) {
    return border(count, get_group_id(side) + next, get_num_groups(side));
}

// The last side of every launch has each part of each product.
#define PART (get_group_id(2) % p.parts)
#define TASK task_of(p, get_group_id(2) / p.parts, PART, a, b, beta, c, later_parts)

// A block of C, and the rows of A that it needs. Of its columns, only those from `first` to `end` are to be written.
typedef struct {
    __global const T *a;
    __global T *c;
    size_t lda, ldc, height, depth, first, end;
    T alpha, beta;
} Block;

// Adds one row of B, times a column of A, to `rows` by `vectors` sums. Both counts are constants.
INLINE void accumulate(vec *sums, int rows, int vectors, Block block, size_t l, const vec *from_b) {
#pragma unroll
    for (int r = 0; r < ROWS; r++)
#pragma unroll
        for (int v = 0; v < VECTORS; v++)
            // Rows past the last repeat it, and are not stored.
            if (r < rows && v < vectors)
                sums[r * VECTORS + v] += (block.a + min((size_t)r, block.height - 1) * block.lda)[l] * from_b[v];
}

INLINE bool is_used(int sum, int rows, int vectors) { return sum / VECTORS < rows && sum % VECTORS < vectors; }

// Where in C a sum belongs.
INLINE __global T *place(int sum, Block block) { return block.c + sum / VECTORS * block.ldc + sum % VECTORS * WIDTH; }

INLINE void clear(vec *sums) {
#pragma unroll
    for (int i = 0; i < ROWS * VECTORS; i++) sums[i] = (vec)(0);
}

// Writes sums to C if all of them are wanted. If not, it leaves them in `ragged` and returns false.
INLINE bool finish(vec *sums, int rows, int vectors, Block block, vec *ragged) {
    bool is_whole = block.height >= rows && block.first == 0 && block.end >= vectors * WIDTH;
#pragma unroll
    for (int i = 0; i < ROWS * VECTORS; i++) sums[i] *= block.alpha;
    if (!is_whole) {
#pragma unroll
        for (int i = 0; i < ROWS * VECTORS; i++)
            if (is_used(i, rows, vectors)) ragged[i] = sums[i];
        return false;
    }
    if (block.beta != 0)
#pragma unroll
        for (int i = 0; i < ROWS * VECTORS; i++)
            if (is_used(i, rows, vectors)) sums[i] += block.beta * load(place(i, block));
#pragma unroll
    for (int i = 0; i < ROWS * VECTORS; i++)
        if (is_used(i, rows, vectors)) store(sums[i], place(i, block));
    return true;
}

// The slow end of `finish`, which all shapes of block share.
INLINE void finish_ragged(const vec *ragged, size_t rows, Block block) {
#pragma unroll 1
    for (size_t r = 0; r < min(rows, block.height); r++) {
        const T *sums = (const T *)(ragged + r * VECTORS);
        __global T *row = block.c + r * block.ldc;
        size_t j = block.first;
#pragma unroll 1
        for (; j + WIDTH <= block.end; j += WIDTH)
            store(block.beta != 0 ? LOAD(sums + j) + block.beta * load(row + j) : LOAD(sums + j), row + j);
#pragma unroll 1
        for (; j < block.end; j++) row[j] = block.beta != 0 ? sums[j] + block.beta * row[j] : sums[j];
    }
}

// The block of B that is to be copied next. It is asked for a little at a time, so that it comes from memory while the
// arithmetic on this one goes on. It has `runs` runs of `length` bytes, which start `pitch` bytes apart.
typedef struct {
    __global const char *run;
    size_t pitch, length, runs, at, lines_in_turn;
} Upcoming;

// `ask_for_more` will be called about `turns` times. More lines in a turn than 16 would only stall the core.
INLINE Upcoming upcoming(__global const stored *corner, size_t ldb, bool is_transposed, size_t depth, size_t width,
                         size_t turns) {
    size_t length = (is_transposed ? depth : width) * sizeof(stored), runs = is_transposed ? width : depth;
    size_t lines_in_turn = min(runs * ((length + 63) / 64) / (turns + 1) + 1, (size_t)16);
    Upcoming next = {(__global const char *)corner, ldb * sizeof(stored), length, runs, 0, lines_in_turn};
    return next;
}

INLINE void ask_for_more(Upcoming *next) {
#pragma unroll 1
    for (size_t i = 0; i < next->lines_in_turn && next->runs > 0; i++) {
        PREFETCH(next->run + next->at);
        next->at += 64;
        if (next->at >= next->length) next->at = 0, next->run += next->pitch, next->runs--;
    }
}

INLINE void add_step(vec *sums, int rows, int vectors, Block block, size_t l, __local const vec *panel) {
    vec from_b[VECTORS];
#pragma unroll
    for (int v = 0; v < VECTORS; v++) from_b[v] = v < vectors ? panel[l * VECTORS + v] : (vec)(0);
    accumulate(sums, rows, vectors, block, l, from_b);
}

INLINE bool multiply_packed(int rows, int vectors, Block block, __local const vec *panel, Upcoming *next, vec *ragged) {
    vec sums[ROWS * VECTORS];
    clear(sums);
#pragma unroll
    for (int i = 0; i < ROWS * VECTORS; i++)
        if (is_used(i, rows, vectors)) PREFETCH(place(i, block));
    size_t l = 0;
    for (; l + LINE <= block.depth; l += LINE) {
        // The rows of A are too short for a CPU to foresee the next ones.
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            if (r < rows) PREFETCH(block.a + (r + rows) * block.lda + l);
        ask_for_more(next);
#pragma unroll 4
        for (size_t i = 0; i < LINE; i++) add_step(sums, rows, vectors, block, l + i, panel);
    }
#pragma unroll 1
    for (; l < block.depth; l++) add_step(sums, rows, vectors, block, l, panel);
    return finish(sums, rows, vectors, block, ragged);
}

// The vector at `at` in a row of B that stops at `end`, with zeros past that.
INLINE vec load_stored_within(__global const stored *row, size_t at, size_t end) {
    if (at + WIDTH <= end) return load_stored(row + at);
    lanes part = {(vec)(0)};
#pragma unroll 1
    for (size_t i = 0; at + i < end; i++) part.lane[i] = load_one_stored(row + at + i);
    return part.all;
}

// Where in a panel the vectors of B's column `j` begin. Each tile is contiguous.
INLINE size_t in_panel(size_t j, size_t depth) { return j / TILE_N * depth * VECTORS + j / WIDTH % VECTORS; }

INLINE void pack(__local vec *panel, __global const stored *b, size_t ldb, size_t depth, size_t width) {
    for (size_t l = 0; l < depth; l++, b += ldb) {
        size_t j = 0;
        for (__local vec *to = panel + l * VECTORS; j + TILE_N <= width; j += TILE_N, to += depth * VECTORS)
#pragma unroll
            for (int v = 0; v < VECTORS; v++) {
                PREFETCH_NEAR(b + 8 * ldb + j + v * WIDTH);
                to[v] = load_stored(b + j + v * WIDTH);
            }
#pragma unroll 1
        for (; j < width; j += WIDTH) {
            PREFETCH_NEAR(b + 8 * ldb + j);
            panel[in_panel(j, depth) + l * VECTORS] = load_stored_within(b, j, width);
        }
    }
}

INLINE void pack_transposed(__local vec *panel, __global const stored *b, size_t ldb, size_t depth, size_t width) {
    for (size_t j = 0; j < width; j += WIDTH, b += WIDTH * ldb) {
        __local vec *to = panel + in_panel(j, depth);
        // Rows past the last repeat it, and their products are not stored.
        size_t last = min(width - j, (size_t)WIDTH) - 1, l = 0;
        for (; l + WIDTH <= depth; l += WIDTH) {
            vec square[WIDTH];
#pragma unroll
            for (size_t i = 0; i < WIDTH; i++) {
                square[i] = load_stored(b + min(i, last) * ldb + l);
                PREFETCH(b + (i + WIDTH) * ldb + l);
            }
            transpose_square(square);
#pragma unroll
            for (size_t i = 0; i < WIDTH; i++) to[(l + i) * VECTORS] = square[i];
        }
        for (; l < depth; l++)
#pragma unroll 1
            for (size_t i = 0; i < WIDTH; i++)
                ((__local T *)(to + l * VECTORS))[i] = load_one_stored(b + min(i, last) * ldb + l);
    }
}

// For many rows. A group copies `step` rows of its columns of B to local memory, where they are contiguous and stay in
// its core's cache, and runs its rows of A past them. The panel has room for `step` rows of each of its tiles.
__kernel void gemm_packed(Product p, uint step, uint transpose_b, T alpha, __global const T *restrict a,
                          __global const stored *restrict b, T beta, __global T *c, __global T *later_parts,
                          __local vec *panel) {
    size_t tiles = (p.n - 1) / TILE_N + 1, left = group_border(tiles, 0, 0) * TILE_N;
    size_t width = min(group_border(tiles, 0, 1) * TILE_N, (size_t)p.n) - left;
    size_t top = group_border(p.m, 1, 0), bottom = group_border(p.m, 1, 1);
    size_t first = border(p.k, PART, p.parts), stop = border(p.k, PART + 1, p.parts), start = first;
    size_t lda = p.lda, ldb = p.ldb;
    Task task = TASK;
    vec ragged[ROWS * VECTORS];
    do {
        size_t depth = min(stop - start, (size_t)step);
        if (transpose_b) pack_transposed(panel, task.b + left * ldb + start, ldb, depth, width);
        else pack(panel, task.b + start * ldb + left, ldb, depth, width);
        // After its last step, a core most often goes on to the next group.
        bool is_last = start + depth == stop;
        size_t next_left = is_last ? left + width : left, next_start = is_last ? first : start + depth;
        Upcoming next = upcoming(task.b + (transpose_b ? next_left * ldb + next_start : next_start * ldb + next_left), ldb,
                                 transpose_b, min(stop - next_start, (size_t)step), min(width, p.n - next_left),
                                 (bottom - top) / ROWS * ((width - 1) / TILE_N + 1) * (depth / LINE));
        for (size_t row = top, rows; row < bottom; row += rows) {
            rows = bottom - row > ROWS - 2 ? ROWS : 2;
            for (size_t j = 0, vectors; j < width; j += vectors * WIDTH) {
                vectors = width - j > TILE_N - WIDTH ? VECTORS : width - j > WIDTH && rows > 2 ? 2 : 1;
                Block block = {task.a + row * lda + start, task.c + row * task.ldc + left + j, lda, task.ldc,
                               bottom - row, depth, 0, min(width - j, vectors * WIDTH), alpha, task.beta};
                __local const vec *tile = panel + in_panel(j, depth);
                bool is_done;
                if (vectors == VECTORS && rows == ROWS) is_done = multiply_packed(ROWS, VECTORS, block, tile, &next, ragged);
                else if (vectors == VECTORS) is_done = multiply_packed(2, VECTORS, block, tile, &next, ragged);
                else if (vectors == 2) is_done = multiply_packed(ROWS, 2, block, tile, &next, ragged);
                else if (rows == ROWS) is_done = multiply_packed(ROWS, 1, block, tile, &next, ragged);
                else is_done = multiply_packed(2, 1, block, tile, &next, ragged);
                if (!is_done) finish_ragged(ragged, rows, block);
            }
        }
        start += depth, task.beta = 1;
    } while (start < stop);
}

// Reads B where it is. Meanwhile it asks for `lines` vectors of each row, which are `ahead` of the tile.
INLINE bool multiply_direct(int rows, int lines, Block block, __global const stored *b, size_t ldb, ptrdiff_t ahead,
                            vec *ragged) {
    vec sums[ROWS * VECTORS], from_b[VECTORS];
    clear(sums);
    for (size_t l = 0; l < block.depth; l++, b += ldb) {
#pragma unroll
        for (int v = 0; v < VECTORS; v++) {
            from_b[v] = load_stored(b + v * WIDTH);
            if (v < lines) PREFETCH(b + ahead + v * WIDTH);
        }
        accumulate(sums, rows, VECTORS, block, l, from_b);
    }
    return finish(sums, rows, VECTORS, block, ragged);
}

// For few rows, which would not repay a copy of B. A group sweeps along `step` rows of B at a time, so that it reads long
// runs of memory. `n` is at least TILE_N.
__kernel void gemm_direct(Product p, uint step, T alpha, __global const T *restrict a, __global const stored *restrict b,
                          T beta, __global T *c, __global T *later_parts) {
    size_t tiles = (p.n - 1) / TILE_N + 1, left = group_border(tiles, 0, 0) * TILE_N;
    size_t right = group_border(tiles, 0, 1) * TILE_N, top = group_border(p.m, 1, 0), bottom = group_border(p.m, 1, 1);
    size_t start = border(p.k, PART, p.parts), stop = border(p.k, PART + 1, p.parts), lda = p.lda, ldb = p.ldb;
    Task task = TASK;
    vec ragged[ROWS * VECTORS];
    do {
        size_t depth = min(stop - start, (size_t)step);
        for (size_t column = left; column < right; column += TILE_N) {
            // The last tile moves left to stay inside B.
            size_t j = min(column, (size_t)p.n - TILE_N), turn = 0;
            ptrdiff_t next = column + TILE_N < right ? column + TILE_N - j : depth * ldb + left - j;
            __global const stored *tile = task.b + start * ldb + j;
            for (size_t row = top, rows; row < bottom; row += rows, turn++) {
                size_t height = bottom - row;
                rows = height <= 2 ? height : height <= 4 || (height > ROWS && height <= 8) ? 4 : ROWS;
                Block block = {task.a + row * lda + start, task.c + row * task.ldc + j, lda, task.ldc, height, depth,
                               column - j, TILE_N, alpha, task.beta};
                // The blocks of a tile take turns to ask for the next, so that memory is busy all the time.
                ptrdiff_t ahead = next + turn % VECTORS * WIDTH;
                bool is_done;
                if (rows == 1) is_done = multiply_direct(1, 0, block, tile, ldb, next, ragged);
                else if (rows == 2) is_done = multiply_direct(2, VECTORS, block, tile, ldb, next, ragged);
                else if (rows == 4) is_done = multiply_direct(4, VECTORS, block, tile, ldb, next, ragged);
                else is_done = multiply_direct(ROWS, 1, block, tile, ldb, ahead, ragged);
                if (!is_done) finish_ragged(ragged, rows, block);
            }
        }
        start += depth, task.beta = 1;
    } while (start < stop);
}

// Adds `count` rows of B, which are `gap` rows apart, to a row of C, each times its number of A. `count` is a constant.
INLINE void add_rows(int count, size_t gap, T alpha, __global const T *a, __global const stored *b, size_t ldb,
                     __global T *c, size_t width) {
    T factors[4];
#pragma unroll
    for (int r = 0; r < count; r++) factors[r] = alpha * a[r * gap];
    size_t j = 0;
    for (; j + WIDTH <= width; j += WIDTH) {
        vec sum = load(c + j);
#pragma unroll
        for (int r = 0; r < count; r++) {
            PREFETCH_NEAR(b + r * gap * ldb + j + 1024 / sizeof(stored));
            sum += factors[r] * load_stored(b + r * gap * ldb + j);
        }
        store(sum, c + j);
    }
#pragma unroll 1
    for (; j < width; j++)
#pragma unroll
        for (int r = 0; r < count; r++) c[j] += factors[r] * load_one_stored(b + r * gap * ldb + j);
}

// For one long row, where only memory counts. It reads the quarters of B side by side, as four long runs.
__kernel void gemm_one_row(Product p, T alpha, __global const T *restrict a, __global const stored *restrict b, T beta,
                           __global T *c, __global T *later_parts) {
    size_t vectors = (p.n - 1) / WIDTH + 1, left = group_border(vectors, 0, 0) * WIDTH;
    size_t width = min(group_border(vectors, 0, 1) * WIDTH, (size_t)p.n) - left;
    size_t start = border(p.k, PART, p.parts), stop = border(p.k, PART + 1, p.parts);
    size_t quarter = (stop - start) / 4, ldb = p.ldb;
    Task task = TASK;
    task.b += left, task.c += left;
    for (size_t j = 0; j < width; j++) task.c[j] = task.beta != 0 ? task.beta * task.c[j] : 0;
    for (size_t l = start; l < start + quarter; l++)
        add_rows(4, quarter, alpha, task.a + l, task.b + l * ldb, ldb, task.c, width);
    for (size_t l = start + 4 * quarter; l < stop; l++)
        add_rows(1, 0, alpha, task.a + l, task.b + l * ldb, ldb, task.c, width);
}

// The first `count` lanes of a vector become zeros.
INLINE vec without_first(vec value, size_t count) {
    lanes position;
#pragma unroll
    for (int i = 0; i < WIDTH; i++) position.lane[i] = i;
    return select((vec)(0), value, position.all >= (vec)((T)count));
}

// An operand of `gemm_dots`. `is_b` is a constant.
typedef struct {
    bool is_b;
    __global const void *first;
    // How far apart its rows start, and the numbers within a row.
    size_t pitch, step;
} Rows;

INLINE __global const void *address(Rows rows, size_t row, size_t l) {
    return (__global const char *)rows.first + (row * rows.pitch + l * rows.step) * (rows.is_b ? sizeof(stored) : sizeof(T));
}

INLINE vec vector_at(Rows rows, size_t row, size_t l) {
    return rows.is_b ? load_stored(address(rows, row, l)) : load(address(rows, row, l));
}

INLINE T number_at(Rows rows, size_t row, size_t l) {
    return rows.is_b ? load_one_stored(address(rows, row, l)) : *(__global const T *)address(rows, row, l);
}

// The rows of X that `gemm_dots` takes at once, and the most rows of Y: as many as the registers have sums for.
#define DOTS_X 4
#define DOTS_Y (ROWS * VECTORS > 16 ? 4 : 2)

// The products of DOTS_X rows of X with `count` rows of Y, which are `pitch` vectors apart.
INLINE void multiply_rows(int count, T *totals, Rows x, size_t height, size_t depth, __local const vec *y, size_t pitch) {
    vec sums[DOTS_X][DOTS_Y];
#pragma unroll
    for (int r = 0; r < DOTS_X; r++)
#pragma unroll
        for (int j = 0; j < DOTS_Y; j++) sums[r][j] = (vec)(0);
    // It asks for what is further along a long row, and otherwise for the next rows.
    size_t ahead = depth > 1024 ? 256 : DOTS_X * x.pitch;
    for (size_t l = 0; l < depth / WIDTH; l++)
#pragma unroll
        for (int r = 0; r < DOTS_X; r++) {
            vec from_x = vector_at(x, min((size_t)r, height - 1), l * WIDTH);
            PREFETCH_NEAR(address(x, min((size_t)r, height - 1), l * WIDTH + ahead));
#pragma unroll
            for (int j = 0; j < DOTS_Y; j++)
                if (j < count) sums[r][j] += from_x * y[j * pitch + l];
        }
    // The last vector moves back to stay inside the row.
    if (depth % WIDTH)
#pragma unroll
        for (int r = 0; r < DOTS_X; r++) {
            vec from_x = without_first(vector_at(x, min((size_t)r, height - 1), depth - WIDTH), WIDTH - depth % WIDTH);
#pragma unroll
            for (int j = 0; j < DOTS_Y; j++)
                if (j < count) sums[r][j] += from_x * y[j * pitch + depth / WIDTH];
        }
#pragma unroll
    for (int r = 0; r < DOTS_X; r++)
#pragma unroll
        for (int j = 0; j < DOTS_Y; j++)
            if (j < count) totals[j * DOTS_X + r] = add_lanes(sums[r][j]);
}

// For a side that is too short to fill a vector: each number of C is the product of two rows, and vectors run along them.
// Y is the operand with that side, and X the other. The panel has room for `step` numbers of each row of Y. `k` and `step`
// are at least WIDTH, and `step` is a multiple of it.
INLINE void multiply_dots(Product p, Task task, size_t step, T alpha, Rows x, Rows y, __local vec *panel) {
    size_t many = x.is_b ? p.n : p.m, few = x.is_b ? p.m : p.n;
    size_t top = group_border(many, 0, 0), bottom = group_border(many, 0, 1);
    // Only the last part ends within a vector.
    size_t start = border(p.k / WIDTH, PART, p.parts) * WIDTH;
    size_t stop = PART + 1 == p.parts ? p.k : border(p.k / WIDTH, PART + 1, p.parts) * WIDTH;
    size_t c_row = x.is_b ? 1 : task.ldc, c_step = x.is_b ? task.ldc : 1;
    do {
        size_t depth = min(stop - start, step), whole = depth / WIDTH * WIDTH, pitch = (depth + WIDTH - 1) / WIDTH;
        for (size_t j = 0; j < few; j++) {
            __local T *to = (__local T *)(panel + j * pitch);
            if (y.step == 1)
                for (size_t l = 0; l < whole; l += WIDTH) panel[j * pitch + l / WIDTH] = vector_at(y, j, start + l);
            else
                for (size_t l = 0; l < whole; l++) to[l] = number_at(y, j, start + l);
            // The rest go in the last lanes, as those of X do.
            for (size_t l = whole, shift = pitch * WIDTH - depth; l < pitch * WIDTH; l++)
                to[l] = l < whole + shift ? 0 : number_at(y, j, start + l - shift);
        }
        for (size_t row = top; row < bottom; row += DOTS_X)
            for (size_t j = 0, count; j < few; j += count) {
                count = few - j >= DOTS_Y ? DOTS_Y : few - j >= 2 ? 2 : 1;
                T totals[DOTS_Y * DOTS_X];
                Rows rows = {x.is_b, address(x, row, start), x.pitch, 1};
                if (count == 1) multiply_rows(1, totals, rows, bottom - row, depth, panel + j * pitch, pitch);
                else if (count == 2) multiply_rows(2, totals, rows, bottom - row, depth, panel + j * pitch, pitch);
                else multiply_rows(DOTS_Y, totals, rows, bottom - row, depth, panel + j * pitch, pitch);
                for (size_t i = 0; i < count; i++)
                    for (size_t r = 0; r < DOTS_X && row + r < bottom; r++) {
                        __global T *to = task.c + (row + r) * c_row + (j + i) * c_step;
                        T total = alpha * totals[i * DOTS_X + r];
                        *to = task.beta != 0 ? total + task.beta * *to : total;
                    }
            }
        start += depth, task.beta = 1;
    } while (start < stop);
}

// For few columns.
__kernel void gemm_dots(Product p, uint step, uint transpose_b, T alpha, __global const T *restrict a,
                        __global const stored *restrict b, T beta, __global T *c, __global T *later_parts,
                        __local vec *panel) {
    Task task = TASK;
    Rows of_a = {false, task.a, p.lda, 1}, of_b = {true, task.b, transpose_b ? p.ldb : 1, transpose_b ? 1 : p.ldb};
    multiply_dots(p, task, step, alpha, of_a, of_b, panel);
}

// For few rows and a transposed B.
__kernel void gemm_dots_transposed(Product p, uint step, T alpha, __global const T *restrict a,
                                   __global const stored *restrict b, T beta, __global T *c, __global T *later_parts,
                                   __local vec *panel) {
    Task task = TASK;
    Rows of_a = {false, task.a, p.lda, 1}, of_b = {true, task.b, p.ldb, 1};
    multiply_dots(p, task, step, alpha, of_b, of_a, panel);
}
#endif
