// GROUP and PER_ITEM are macros that the tuner defines.
__kernel void saxpy(uint n, float a, __global const float *x, __global float *y) {
    size_t first = get_group_id(0) * GROUP * PER_ITEM + get_local_id(0);
    for (int step = 0; step < PER_ITEM; step++) {
        size_t i = first + step * GROUP;
        if (i < n) y[i] += a * x[i];
    }
}
