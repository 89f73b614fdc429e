// Each group adds up CHAINS runs of `steps` vectors for each of its work-items, and writes one total.
// The chains are independent, so their additions overlap and their loads are fetched ahead together.

INLINE void reduce(uint n, uint steps, __global const T *x, __global const T *y, bool is_dot, __global T *totals,
                   __local T *shared) {
    size_t run = (size_t)steps * GROUP * WIDTH, at = get_group_id(0) * CHAINS * run + get_local_id(0) * WIDTH;
    vec sums[CHAINS];
#pragma unroll
    for (int chain = 0; chain < CHAINS; chain++) sums[chain] = (vec)(0);
    for (uint step = 0; step < steps; step++, at += GROUP * WIDTH)
#pragma unroll
        for (int chain = 0; chain < CHAINS; chain++) {
            size_t i = at + chain * run;
            // Past the end, `load_within` can become a masked load of an unmapped page, which takes a CPU very long.
            if (i >= n) continue;
            sums[chain] += is_dot ? load_within(x, i, n) * load_within(y, i, n) : load_within(x, i, n);
        }
#pragma unroll
    for (int chain = 1; chain < CHAINS; chain++) sums[0] += sums[chain];
    T total = add_group(add_lanes(sums[0]), shared);
    if (get_local_id(0) == 0) totals[get_group_id(0)] = total;
}

__kernel void add_terms(uint n, uint steps, __global const T *restrict x, __global T *restrict totals) {
    __local T shared[GROUP];
    reduce(n, steps, x, x, false, totals, shared);
}

__kernel void add_products(uint n, uint steps, __global const T *restrict x, __global const T *restrict y,
                           __global T *restrict totals) {
    __local T shared[GROUP];
    reduce(n, steps, x, y, true, totals, shared);
}
