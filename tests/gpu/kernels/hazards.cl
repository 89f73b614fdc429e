// Doubles x. Cases 1 to 3 each go wrong in another way, and the right ones come before and after them.
__kernel void hazards(uint n, __global const float *x, __global float *y) {
    size_t i = get_global_id(0);
    if (i >= n) return;
    y[i] = 2 * x[i];
    if (CASE == 1) ((volatile __global float *)y)[i + ((size_t)1 << 44)] = 0;
    if (CASE == 2 && i == n / 2) y[i] += 1;
    if (CASE == 3 && i == 0) y[n] = 0;
}
