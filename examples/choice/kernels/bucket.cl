// Two ways to count the sorted `edges` that are at most x[i].

__kernel void by_counting(uint n, uint count, __global const float *edges, __global const float *x,
                          __global uint *buckets) {
    size_t i = get_global_id(0);
    if (i >= n) return;
    uint below = 0;
    for (uint edge = 0; edge < count; edge++) below += edges[edge] <= x[i];
    buckets[i] = below;
}

__kernel void by_halving(uint n, uint count, __global const float *edges, __global const float *x,
                         __global uint *buckets) {
    size_t i = get_global_id(0);
    if (i >= n) return;
    uint low = 0, high = count;
    while (low < high) {
        uint middle = low + (high - low) / 2;
        if (edges[middle] <= x[i]) low = middle + 1;
        else high = middle;
    }
    buckets[i] = low;
}
