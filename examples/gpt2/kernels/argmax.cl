// The first position of the greatest number, or n if all are NaN. One group does it all.
__kernel void argmax(uint n, __global const float *x, __global uint *at) {
    __local float shared[GROUP];
    __local uint first;
    __global const vec *vectors = (__global const vec *)x;

    vec most = (vec)(-INFINITY);
    FOR_SHARE(i, n / WIDTH) most = GREATER(most, vectors[i]);
    FOR_SHARE(i, n % WIDTH) most = GREATER(most, (vec)(x[n - 1 - i]));
    float greatest = greatest_of_group(most, shared);

    size_t found = get_local_id(0);
    while (found < n && x[found] != greatest) found += GROUP;
    if (get_local_id(0) == 0) first = n;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (found < n) atomic_min(&first, (uint)found);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) *at = first;
}
