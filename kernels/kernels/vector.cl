// `vec`, a vector of WIDTH numbers of type T, and what every kernel does with one.

#define INLINE static inline __attribute__((always_inline, unused))
#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)

// LOAD and STORE take an address in any space, aligned for one number.
#if WIDTH == 1
typedef T vec;
#define LOAD(from) (*(from))
#define STORE(value, to) (*(to) = (value))
#else
typedef JOIN(T, WIDTH) vec;
#define LOAD(from) JOIN(vload, WIDTH)(0, from)
#define STORE(value, to) JOIN(vstore, WIDTH)(value, 0, to)
#endif

typedef union {
    vec all;
    T lane[WIDTH];
} lanes;

INLINE bool is_aligned(__global const T *address) { return (size_t)address % sizeof(vec) == 0; }

#if defined(__CUDACC__)
// CUDA moves a vector in one instruction only if it is known to be aligned.
INLINE vec load(__global const T *from) {
    if (is_aligned(from)) return *(__global const vec *)from;
    return LOAD(from);
}
INLINE void store(vec value, __global T *to) {
    if (is_aligned(to)) *(__global vec *)to = value;
    else STORE(value, to);
}
#elif defined(__clang__)
// PoCL makes `vloadn` of pieces, which its compiler does not always join again.
typedef vec loose_vec __attribute__((aligned(sizeof(T))));
INLINE vec load(__global const T *from) { return *(__global const loose_vec *)from; }
INLINE void store(vec value, __global T *to) { *(__global loose_vec *)to = value; }
#else
INLINE vec load(__global const T *from) { return LOAD(from); }
INLINE void store(vec value, __global T *to) { STORE(value, to); }
#endif

// The vector at `at` in a row that stops at `end`, with zeros past that.
INLINE vec load_within(__global const T *row, size_t at, size_t end) {
    if (at + WIDTH <= end) return load(row + at);
    T part[WIDTH];
    for (int i = 0; i < WIDTH; i++) part[i] = at + i < end ? row[at + i] : 0;
    return LOAD(part);
}

INLINE void store_within(vec value, __global T *row, size_t at, size_t end) {
    if (at + WIDTH <= end) {
        store(value, row + at);
        return;
    }
    T part[WIDTH];
    STORE(value, part);
    for (int i = 0; i < WIDTH; i++)
        if (at + i < end) row[at + i] = part[i];
}
