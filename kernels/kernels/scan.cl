// Running totals within a group's `steps` vectors for each work-item, starting from `before[group - 1]`.

// A step of Sklansky's scan: every other run of `by` lanes gets the last lane of the run before it, and the rest zero.
INLINE vec spread(vec value, int by) {
    lanes from = {value}, to;
#pragma unroll
    for (int i = 0; i < WIDTH; i++) to.lane[i] = i & by ? from.lane[(i ^ by) | (by - 1)] : 0;
    return to.all;
}

__kernel void scan(uint n, uint steps, __global const T *restrict x, __global const T *restrict before,
                   __global T *restrict out) {
    __local T shared[GROUP];
    uint id = get_local_id(0);
    size_t group = get_group_id(0), at = (group * steps * GROUP + id) * WIDTH;
    // The carry grows from zero, so that its small steps are not rounded at the scale of `start`.
    T start = group > 0 ? before[group - 1] : 0, carry = 0;
    steps = min((size_t)steps, (n + (size_t)GROUP * WIDTH - 1) / (GROUP * WIDTH) - group * steps);
    for (uint step = 0; step < steps; step++, at += GROUP * WIDTH) {
        lanes sums = {load_within(x, at, n)};
#pragma unroll
        for (int by = 1; by < WIDTH; by *= 2) sums.all += spread(sums.all, by);
        T total = sums.lane[WIDTH - 1];
#if GROUP > 1
        for (uint by = 1; by < GROUP; by *= 2) {
            shared[id] = total;
            barrier(CLK_LOCAL_MEM_FENCE);
            if (id >= by) total += shared[id - by];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        shared[id] = total;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id > 0) sums.all += shared[id - 1];
        total = shared[GROUP - 1];
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
        vec result = sums.all + carry + start;
        if (STREAM && at + WIDTH <= n && is_aligned(out + at)) stream(result, out + at);
        else store_within(result, out, at, n);
        carry += total;
    }
    end_streaming();
}
