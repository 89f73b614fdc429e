// Few devices can compute with a half, so it goes by its bits until it is loaded.
#if !IS_HALF
typedef float stored;
INLINE float widened(__global const stored *from) { return *from; }
#elif defined(__CUDACC__)
typedef ushort stored;
INLINE float widened(__global const stored *from) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(*from));
    return value;
}
#else
typedef ushort stored;
INLINE float widened(__global const stored *from) { return vload_half(0, (__global const half *)from); }
#endif

__kernel void embed(uint width, uint vocabulary, __global const uint *tokens, __global const stored *table,
                    __global const float *places, ulong offset, __global float *out) {
    size_t row = get_group_id(0) * width, token = min(tokens[get_group_id(0)], vocabulary - 1);
    FOR_SHARE(i, width) out[row + i] = widened(table + token * width + i) + places[offset + row + i];
}
