// Sums across a vector, and across a group of GROUP work-items.

INLINE T add_lanes(vec value) {
    lanes sum = {value};
#pragma unroll
    for (int step = WIDTH / 2; step > 0; step /= 2)
#pragma unroll
        for (int i = 0; i < step; i++) sum.lane[i] += sum.lane[i + step];
    return sum.lane[0];
}

// Every work-item must call this. The first gets the sum.
INLINE T add_group(T value, __local T *shared) {
#if GROUP > 1
    uint id = get_local_id(0);
    shared[id] = value;
    for (uint step = GROUP / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < step) shared[id] = value += shared[id + step];
    }
#endif
    return value;
}
