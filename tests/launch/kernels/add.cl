__kernel void add(uint n, int amount, __global const int *x, __global int *y) {
    size_t i = get_global_id(0);
    if (i < n) y[i] += x[i] + amount;
}

__kernel void reverse(__global const float4 *x, __global float4 *y) {
    y[get_global_id(0)] = x[get_global_id(0)].wzyx;
}
