#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)

// Each group adds its part of x, in pairs, to its own element of `totals`.
__kernel void sums(uint n, __global const T *x, __global T *totals, __local T *tile) {
    size_t item = get_local_id(0);
    JOIN(T, 2) pair = 0;
    for (size_t i = 2 * get_global_id(0); i < n; i += 2 * get_global_size(0))
        pair += i + 1 < n ? vload2(0, x + i) : (JOIN(T, 2))(x[i], NOTHING);
    tile[item] = pair.x + pair.y;
    for (size_t rest = GROUP / 2; rest > 0; rest /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < rest) tile[item] += tile[item + rest];
    }
    if (item == 0) totals[get_group_id(0)] += tile[0];
}
