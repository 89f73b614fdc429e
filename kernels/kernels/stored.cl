// `stored`, the numbers of a matrix that may be kept as halves, and the loads that make a T or a `vec` of them.

#if !IS_HALF
typedef T stored;
INLINE T load_one_stored(__global const stored *from) { return *from; }
INLINE vec load_stored(__global const stored *from) { return load(from); }
#else
// Few devices can compute with a half, so it goes by its bits until it is loaded.
typedef ushort stored;

#ifdef __CUDACC__
INLINE T load_one_stored(const stored *from) {
    T value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(*from));
    return value;
}
#else
INLINE T load_one_stored(__global const stored *from) { return vload_half(0, (__global const half *)from); }
#endif

INLINE vec load_stored(__global const stored *from) {
#if WIDTH == 1
    return load_one_stored(from);
#elif defined(__CUDACC__)
    typedef JOIN(ushort, WIDTH) bits;
    union {
        bits all;
        stored lane[WIDTH];
    } narrow = {(size_t)from % sizeof(bits) == 0 ? *(__global const bits *)from : LOAD(from)};
    lanes wide;
#pragma unroll
    for (int i = 0; i < WIDTH; i++) wide.lane[i] = load_one_stored(narrow.lane + i);
    return wide.all;
#elif defined(__clang__) && defined(__AVX512F__) && WIDTH == 16
    // PoCL's `vload_half16` converts eight at a time.
    typedef short16 loose_bits __attribute__((aligned(2)));
    return __builtin_ia32_vcvtph2ps512_mask(*(__global const loose_bits *)from, (vec)(0), 0xffff, 4);
#else
    return JOIN(vload_half, WIDTH)(0, (__global const half *)from);
#endif
}
#endif
