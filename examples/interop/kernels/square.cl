__kernel void square(uint n, __global const float *x, __global float *y) {
    size_t i = get_global_id(0);
    if (i < n) y[i] = x[i] * x[i];
}
