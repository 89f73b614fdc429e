// What every kernel of `gemm` knows of its operands. All are row-major, and B may be stored as halves.

// `Product` in gemm.rs. A `stride` is how far apart the matrices of a batch begin.
typedef struct {
    uint m, n, k, parts, lda, ldb, ldc, stride_c;
    ulong stride_a, stride_b;
} Product;

// One part of the depth of one product of the batch.
typedef struct {
    __global const T *a;
    __global const stored *b;
    __global T *c;
    size_t ldc;
    T beta;
} Task;

// Where C is too small to keep a device busy, the depth `k` is cut into parts. The first updates C. Each of the others
// writes a matrix to `later_parts`, and `gemm_add_parts` adds those to C.
INLINE Task task_of(Product p, size_t item, size_t part, __global const T *a, __global const stored *b, T beta,
                    __global T *c, __global T *later_parts) {
    Task task = {a + item * p.stride_a, b + item * p.stride_b, c + item * p.stride_c, p.ldc, beta};
    if (part > 0) task.c = later_parts + (item * (p.parts - 1) + part - 1) * p.m * p.n, task.ldc = p.n, task.beta = 0;
    return task;
}

__kernel void gemm_add_parts(Product p, uint batch, __global const T *restrict later_parts, __global T *restrict c) {
    size_t across = (p.n - 1) / WIDTH + 1, column = get_global_id(0) % across * WIDTH;
    size_t row = get_global_id(0) / across % p.m, item = get_global_id(0) / across / p.m;
    if (item >= batch) return;
    c += item * p.stride_c + row * p.ldc;
    vec sum = load_within(c, column, p.n);
    for (size_t part = item * (p.parts - 1); part < (item + 1) * (p.parts - 1); part++)
        sum += load_within(later_parts + (part * p.m + row) * p.n, column, p.n);
    store_within(sum, c, column, p.n);
}

// Copies `count` matrices that are `stride` apart, each transposed. A work-item takes a square.
__kernel void gemm_flip(uint count, uint rows, uint columns, __global const T *restrict from, uint pitch, uint stride,
                        __global T *restrict to) {
    size_t across = (columns - 1) / WIDTH + 1, down = (rows - 1) / WIDTH + 1, item = get_global_id(0) / across / down;
    size_t top = get_global_id(0) / across % down * WIDTH, left = get_global_id(0) % across * WIDTH;
    if (item >= count) return;
    from += item * stride + top * pitch + left, to += (item * columns + left) * rows + top;
    if (top + WIDTH <= rows && left + WIDTH <= columns) {
        vec square[WIDTH];
#pragma unroll
        for (size_t i = 0; i < WIDTH; i++) square[i] = load(from + i * pitch);
        transpose_square(square);
#pragma unroll
        for (size_t i = 0; i < WIDTH; i++) store(square[i], to + i * rows);
    } else {
        transpose_edge(min(rows - top, (size_t)WIDTH), min(columns - left, (size_t)WIDTH), from, pitch, to, rows);
    }
}
