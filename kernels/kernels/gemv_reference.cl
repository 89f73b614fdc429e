// The plain version of `gemv`, which says what the right output is.

__kernel void gemv_plain(uint m, uint n, T alpha, __global const stored *a, __global const T *x, T beta, __global T *y) {
    size_t row = get_global_id(0);
    if (row >= m) return;
    T sum = 0;
    for (size_t column = 0; column < n; column++) sum += load_one_stored(a + row * n + column) * x[column];
    y[row] = alpha * sum + (beta != 0 ? beta * y[row] : 0);
}
