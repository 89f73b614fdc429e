// Constructs that CUDA would read otherwise than OpenCL does, were they passed on as they are.
// `x` is 0, 1, 2 and so on.

typedef float4 loose __attribute__((aligned(4)));

__kernel void powers(__global const float *x, __global float *y) {
    y[0] = pow(-x[2], 2.0f);
    y[1] = pown(-x[2], 3);
    y[2] = (*(__global const loose *)(x + 1)).w;
}

__kernel void extremes(__global const float *x, __global float *y) {
    y[0] = length((float2)(x[3], x[4]) * 1e20f) / 1e20f;
    y[1] = normalize((float2)(x[3], x[4]) * 1e-30f).x;
    y[2] = powr(x[0], x[0]);
}

// In each turn one work-item writes the slot, and all read it.
#define TAKE_TURNS(fence) \
    float sum = 0; \
    for (int turn = 0; turn < 2; turn++) { \
        if (get_local_id(0) == turn) *slot = x[turn + 1]; \
        barrier(fence); \
        sum += *slot; \
        barrier(fence); \
    }

__kernel void share_global(__global const float *restrict x, __global float *restrict slot, __global float *restrict y) {
    TAKE_TURNS(CLK_GLOBAL_MEM_FENCE)
    y[get_local_id(0)] = sum;
}

float take_turns(__global const float *x, __local float *__restrict slot) {
    TAKE_TURNS(CLK_LOCAL_MEM_FENCE)
    return sum;
}

__kernel void share_local(__global const float *x, __global float *y) {
    __local float slot;
    y[get_local_id(0)] = take_turns(x, &slot);
}

__attribute__((reqd_work_group_size(8, 4, 1)))
__kernel void group_sides(uint n, __global uint *y) {
    y[(get_group_id(1) * 4 + get_local_id(1)) * n + get_group_id(0) * 8 + get_local_id(0)] =
        10 * get_local_size(0) + get_local_size(1);
}

#define PACKED __attribute__((packed))
typedef struct { char tag; int value; } PACKED after_brace;
struct PACKED before_name { char tag; short values[2]; };
typedef struct { char tag; int value PACKED; } one_member;

// Each struct has five bytes, and begins where the one before ends.
__kernel void fill_packed(__global uchar *bytes) {
    __global after_brace *first = (__global after_brace *)bytes;
    __global struct before_name *second = (__global struct before_name *)(first + 1);
    __global one_member *third = (__global one_member *)(second + 1);
    first->value = 0x04030201;
    second->values[bytes[1]] = 0x0605;
    third->value = first->value << bytes[1];
    third[1].tag = 9;
}
