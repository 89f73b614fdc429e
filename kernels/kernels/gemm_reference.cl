// The plain version of `gemm`, which says what the right output is.

#if IS_HALF
typedef ushort stored;
// A finite half's bits, put in a float's places, are too small by the difference of the exponents' biases.
static T value_of(stored bits) { return as_float((uint)(bits & 0x8000) << 16 | (uint)(bits & 0x7fff) << 13) * 0x1p112f; }
#else
typedef T stored;
static T value_of(stored number) { return number; }
#endif

// A work-item computes 16 by 16 numbers of C. One each would take a CPU half a minute at the largest workload.
__kernel void gemm_plain(uint transpose_a, uint transpose_b, uint batch, uint m, uint n, uint k, T alpha,
                         __global const T *a, uint lda, uint stride_a, __global const stored *b, uint ldb, uint stride_b,
                         T beta, __global T *c, uint ldc, uint stride_c) {
    size_t across = ((size_t)n + 15) / 16, down = ((size_t)m + 15) / 16, id = get_global_id(0);
    size_t left = id % across * 16, top = id / across % down * 16, item = id / across / down;
    if (item >= batch) return;
    a += item * stride_a, b += item * stride_b, c += item * stride_c;
    size_t height = min(m - top, (size_t)16), width = min(n - left, (size_t)16);
    T sums[16][16] = {{0}}, from_b[16] = {0};
    for (size_t l = 0; l < k; l++) {
        for (size_t j = 0; j < width; j++) from_b[j] = value_of(b[transpose_b ? (left + j) * ldb + l : l * ldb + left + j]);
        for (size_t i = 0; i < height; i++) {
            T from_a = a[transpose_a ? l * lda + top + i : (top + i) * lda + l];
            for (size_t j = 0; j < 16; j++) sums[i][j] += from_a * from_b[j];
        }
    }
    for (size_t i = 0; i < height; i++)
        for (size_t j = 0; j < width; j++) {
            __global T *to = c + (top + i) * ldc + left + j;
            *to = alpha * sums[i][j] + (beta != 0 ? beta * *to : 0);
        }
}
