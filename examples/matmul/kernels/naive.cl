// The plain product, which says what the right output is.
__kernel void naive(uint m, uint n, uint k, __global const float *a, __global const float *b, __global float *c) {
    size_t column = get_global_id(0), row = get_global_id(1);
    if (row >= m || column >= n) return;
    float sum = 0;
    for (uint i = 0; i < k; i++) sum += a[row * k + i] * b[i * (size_t)n + column];
    c[row * n + column] = sum;
}
