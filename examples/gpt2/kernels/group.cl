// A group of GROUP work-items shares a row, and each takes WIDTH numbers at a time. A CPU likes groups of one, with wide
// vectors, and a GPU the reverse.

#define INLINE static inline __attribute__((always_inline, unused))
#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)

#if WIDTH == 1
typedef float vec;
#else
typedef JOIN(float, WIDTH) vec;
#endif

typedef union {
    vec all;
    float lane[WIDTH];
} lanes;

// This work-item's share of the indices below `count`.
#define FOR_SHARE(i, count) for (size_t i = get_local_id(0); i < (count); i += GROUP)

// It is `a` if `b` is NaN.
#define GREATER(a, b) select(a, b, (b) > (a))

INLINE float sum_of_lanes(vec value) {
    lanes sums = {value};
#pragma unroll
    for (int step = WIDTH / 2; step > 0; step /= 2)
#pragma unroll
        for (int i = 0; i < step; i++) sums.lane[i] += sums.lane[i + step];
    return sums.lane[0];
}

// Every work-item must call this, and each gets the result. `shared` has room for GROUP numbers.
INLINE float fold_group(float value, int is_sum, __local float *shared) {
#if GROUP > 1
    uint id = get_local_id(0);
    shared[id] = value;
    for (uint step = GROUP / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < step) shared[id] = is_sum ? shared[id] + shared[id + step] : fmax(shared[id], shared[id + step]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    value = shared[0];
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    return value;
}

INLINE float sum_of_group(vec value, __local float *shared) { return fold_group(sum_of_lanes(value), 1, shared); }

INLINE float greatest_of_group(vec value, __local float *shared) {
    lanes values = {value};
    float greatest = values.lane[0];
    for (int i = 1; i < WIDTH; i++) greatest = GREATER(greatest, values.lane[i]);
    return fold_group(greatest, 0, shared);
}
