// The transpose for CPUs, and a matrix that is too large for the caches.

#if STREAM
// The numbers in a line of the cache, and the rows in a strip.
#define LINE (64 / sizeof(T))
#define TALL (LINES * LINE)
// The lines of a row that are fetched together. One at a time, a stride of a power of two would keep to few of memory's banks.
#define RUN 8

#if defined(__clang__) && (defined(__SSE__) || defined(__ARM_NEON))
// PoCL's `prefetch` does nothing, and it makes `vloadn` and `vstoren` of pieces.
INLINE void fetch(__global const T *line) { __builtin_prefetch((const void *)(size_t)line); }
INLINE vec load_private(const T *from) { return *(const loose_vec *)from; }
INLINE void store_private(vec value, T *to) { *(loose_vec *)to = value; }
#else
INLINE void fetch(__global const T *line) { prefetch(line, 1); }
INLINE vec load_private(const T *from) { return LOAD(from); }
INLINE void store_private(vec value, T *to) { STORE(value, to); }
#endif

// A panel is LINE columns of a strip, transposed. Each is led by the LINE numbers above the strip, and has this many in all.
#define PITCH (LINE + TALL)

// Transposes LINE rows of LINE numbers into a panel.
INLINE void gather(T *into, __global const T *corner, size_t columns) {
#pragma unroll
    for (size_t y = 0; y < LINE; y += WIDTH) {
#pragma unroll
        for (size_t x = 0; x < LINE; x += 4) {
            vec four[4];
            load_columns(four, corner + y * columns + x, columns);
#pragma unroll
            for (size_t i = 0; i < 4; i++) store_private(four[i], into + (x + i) * PITCH + y);
        }
    }
}

// Writes a panel's column, whose strip starts at `to`. Only whole lines can be streamed, so both its ends move back to
// where lines begin.
INLINE void write_inner(const T *column, __global T *to) {
    size_t past = (size_t)to / sizeof(T) % LINE;
    column += LINE - past, to -= past;
#pragma unroll
    for (size_t y = 0; y < TALL; y += WIDTH) stream(load_private(column + y), to + y);
}

// The same for any strip, given the start of the column's `row`. The first strip and the last go to that row's very ends.
INLINE void write_any(const T *column, __global T *row, size_t top, size_t rows) {
    size_t past = (size_t)row / sizeof(T) % LINE;
    size_t at = top > 0 ? top - past : 0, end = top + TALL < rows ? top + TALL - past : rows;
    for (; (past + at) % LINE != 0; at++) row[at] = column[LINE + at - top];
    for (; at + LINE <= end; at += LINE) {
#pragma unroll
        for (size_t y = 0; y < LINE; y += WIDTH) stream(load_private(column + (LINE + at + y - top)), row + at + y);
    }
    for (; at < end; at++) row[at] = column[LINE + at - top];
}

// A group is one work-item, which takes BLOCK_Y rows by BLOCK_X columns, in strips of TALL rows. The matrix has at least
// LINE of each. Memory is fastest when it reads and writes at once. So while one panel is transposed, the one before is
// written and later ones are fetched, all in small turns.
__kernel void transpose_strips(uint rows, uint columns, __global const T *restrict from, __global T *restrict to) {
    size_t left = get_group_id(0) * BLOCK_X, right = min(left + BLOCK_X, (size_t)columns);
    size_t first = get_group_id(1) * BLOCK_Y, bottom = min(first + BLOCK_Y, (size_t)rows);
    bool is_in_lines = rows % LINE == 0 && (size_t)to / sizeof(T) % LINE == 0;
    vec panels[2][LINE * PITCH / WIDTH];
    size_t turn = 0;
    // Where the panel before goes, unless it has been written.
    __global T *behind = 0;
    for (size_t top = first; top < bottom; top += TALL) {
        for (size_t x = left; x < right; x += LINE, turn ^= 1) {
            T *panel = (T *)panels[turn];
            const T *before = (const T *)panels[turn ^ 1];
            // The last panel of a strip is moved back to fit, as are the last rows of a panel.
            size_t start = min(x, columns - LINE);
            // Each of RUN panels fetches a share of the rows of the next RUN.
            size_t in_run = x / LINE % RUN, next_run = x + (RUN - in_run) * LINE;
            size_t ahead = (top + in_run * (TALL / RUN)) * columns + (next_run < right ? next_run : TALL * columns + left);
            if (top > 0 && !is_in_lines) gather(panel, from + (top - LINE) * columns + start, columns);
#pragma unroll 1
            for (size_t y = top; y < top + TALL; y += LINE) {
                size_t row = min(y, rows - LINE);
                if (y < rows) gather(panel + (LINE + row - top), from + row * columns + start, columns);
#pragma unroll 1
                for (size_t step = 0; step < LINE / RUN; step++, ahead += columns) {
                    if (ahead + RUN * LINE <= (size_t)rows * columns) {
#pragma unroll
                        for (size_t i = 0; i < RUN; i++) fetch(from + ahead + i * LINE);
                    }
                    if (!behind) continue;
#pragma unroll
                    for (size_t i = 0; i < RUN / LINES; i++, before += PITCH, behind += rows) write_inner(before, behind);
                }
            }
            behind = top > 0 && top + TALL < rows && start == x ? to + x * rows + top : 0;
            for (size_t i = x - start; !behind && i < LINE; i++) write_any(panel + i * PITCH, to + (start + i) * rows, top, rows);
        }
    }
    for (size_t i = 0; behind && i < LINE; i++) write_inner((const T *)panels[turn ^ 1] + i * PITCH, behind + i * rows);
    end_streaming();
}
#endif
