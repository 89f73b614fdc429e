// The plain versions, which say what the right output is.

// A work-item computes 8 by 16 numbers of C. One each would take a CPU half a minute at the largest workload.
__kernel void gemm(uint transpose_a, uint transpose_b, uint m, uint n, uint k, T alpha, __global const T *a, uint lda,
                   __global const T *b, uint ldb, T beta, __global T *c, uint ldc) {
    size_t top = get_global_id(0) * 8, left = get_global_id(1) * 16;
    T sums[8][16] = {{0}}, from_b[16] = {0};
    for (size_t l = 0; l < k; l++) {
        for (size_t j = 0; j < 16 && left + j < n; j++)
            from_b[j] = transpose_b ? b[(left + j) * ldb + l] : b[l * ldb + left + j];
        for (size_t i = 0; i < 8 && top + i < m; i++) {
            T from_a = transpose_a ? a[l * lda + top + i] : a[(top + i) * lda + l];
            for (size_t j = 0; j < 16; j++) sums[i][j] += from_a * from_b[j];
        }
    }
    for (size_t i = 0; i < 8 && top + i < m; i++)
        for (size_t j = 0; j < 16 && left + j < n; j++) {
            __global T *to = c + (top + i) * ldc + left + j;
            *to = alpha * sums[i][j] + (beta != 0 ? beta * *to : 0);
        }
}

__kernel void gemv(uint m, uint n, T alpha, __global const T *a, __global const T *x, T beta, __global T *y) {
    size_t row = get_global_id(0);
    if (row >= m) return;
    T sum = 0;
    for (size_t column = 0; column < n; column++) sum += a[row * n + column] * x[column];
    y[row] = alpha * sum + (beta != 0 ? beta * y[row] : 0);
}

__kernel void conv2d(uint width, uint height, uint size, __global const T *image, __global const T *filter,
                     __global T *out) {
    size_t x = get_global_id(0), y = get_global_id(1), pitch = (size_t)width + size - 1;
    if (x >= width || y >= height) return;
    T sum = 0;
    for (size_t v = 0; v < size; v++)
        for (size_t u = 0; u < size; u++) sum += filter[v * size + u] * image[(y + v) * pitch + x + u];
    out[y * width + x] = sum;
}

__kernel void transpose(uint rows, uint columns, __global const T *from, __global T *to) {
    size_t column = get_global_id(0), row = get_global_id(1);
    if (row < rows && column < columns) to[column * rows + row] = from[row * columns + column];
}

__kernel void axpy(uint n, T alpha, __global const T *x, __global T *y) {
    size_t i = get_global_id(0);
    if (i < n) y[i] += alpha * x[i];
}

// Kahan's summation: `lost` is what rounding has dropped so far. A plain sum of millions of floats is far off.
static void add(T term, T *sum, T *lost) {
    T step = term + *lost, next = *sum + step;
    *lost = step - (next - *sum);
    *sum = next;
}

__kernel void add_products(uint n, __global const T *x, __global const T *y, __global T *total) {
    T sum = 0, lost = 0;
    for (size_t i = 0; i < n; i++) add(x[i] * y[i], &sum, &lost);
    *total = sum;
}

__kernel void add_terms(uint n, __global const T *x, __global T *total) {
    T sum = 0, lost = 0;
    for (size_t i = 0; i < n; i++) add(x[i], &sum, &lost);
    *total = sum;
}

__kernel void scan(uint n, __global const T *x, __global T *out) {
    T sum = 0, lost = 0;
    for (size_t i = 0; i < n; i++) {
        add(x[i], &sum, &lost);
        out[i] = sum;
    }
}
