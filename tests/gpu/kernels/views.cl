// Adds `x`, and `bias` unless that is null, to `y`.
__kernel void add(uint n, __global const T *x, uint x_first, __global const T *bias, ulong bias_first, __global T *y,
                  ushort y_first) {
    size_t i = get_global_id(0);
    if (i < n) y[y_first + i] += x[x_first + i] + (bias ? bias[bias_first + i] : 0);
}

// Sets `y` to the last of the three numbers of each element of `x`.
__kernel void last_of_three(__global const uint *x, uint first, __global uint *y) {
    y[get_global_id(0)] = x[3 * (first + get_global_id(0)) + 2];
}

// Copies `x` to `y`, WIDTH numbers at a time.
__kernel void copied(__global const float *x, __global float *y) {
    size_t i = get_global_id(0);
#if WIDTH == 4
    ((__global float4 *)y)[i] = ((__global const float4 *)x)[i];
#else
    y[i] = x[i];
#endif
}
