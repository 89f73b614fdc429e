// `load_columns` makes a vector of each of four columns, from WIDTH rows that are `stride` apart. WIDTH is at least 4.

#if !TILED && defined(__clang__)
// Loads put each row's four numbers in their place in a vector. What is left is to shuffle within each four, which is
// the cheapest shuffle that a CPU has. Written with swizzles, it is compiled to twice as many dearer ones.
typedef JOIN(T, 4) loose_four __attribute__((aligned(sizeof(T))));
#define FOUR(from, row) (*(__global const loose_four *)((from) + (row) * stride))
#define EIGHT(from, row) __builtin_shufflevector(FOUR(from, row), FOUR(from, row + 4), 0, 1, 2, 3, 4, 5, 6, 7)
#define PICK(a, b, c, d, at) a + at, b + at, c + at, d + at
#if WIDTH == 4
#define EVERY_FOURTH_ROW(from) FOUR(from, 0)
#define IN_EACH_FOUR(a, b, c, d) a, b, c, d
#elif WIDTH == 8
#define EVERY_FOURTH_ROW(from) EIGHT(from, 0)
#define IN_EACH_FOUR(a, b, c, d) a, b, c, d, PICK(a, b, c, d, 4)
#else
#define EVERY_FOURTH_ROW(from) __builtin_shufflevector(EIGHT(from, 0), EIGHT(from, 8), IN_EACH_FOUR(0, 1, 2, 3))
#define IN_EACH_FOUR(a, b, c, d) a, b, c, d, PICK(a, b, c, d, 4), PICK(a, b, c, d, 8), PICK(a, b, c, d, 12)
#endif
// These take turns between two vectors, by one number and by two. They start at the first of each four, or the third.
#define BY_ONES(x, y, at) __builtin_shufflevector(x, y, IN_EACH_FOUR(at, WIDTH + at, at + 1, WIDTH + at + 1))
#define BY_TWOS(x, y, at) __builtin_shufflevector(x, y, IN_EACH_FOUR(at, at + 1, WIDTH + at, WIDTH + at + 1))

INLINE void load_columns(vec *columns, __global const T *corner, size_t stride) {
    vec a = EVERY_FOURTH_ROW(corner), b = EVERY_FOURTH_ROW(corner + stride);
    vec c = EVERY_FOURTH_ROW(corner + 2 * stride), d = EVERY_FOURTH_ROW(corner + 3 * stride);
    vec ab_left = BY_ONES(a, b, 0), cd_left = BY_ONES(c, d, 0), ab_right = BY_ONES(a, b, 2), cd_right = BY_ONES(c, d, 2);
    columns[0] = BY_TWOS(ab_left, cd_left, 0), columns[1] = BY_TWOS(ab_left, cd_left, 2);
    columns[2] = BY_TWOS(ab_right, cd_right, 0), columns[3] = BY_TWOS(ab_right, cd_right, 2);
}
#elif !TILED
INLINE void load_columns(vec *columns, __global const T *corner, size_t stride) {
    for (size_t x = 0; x < 4; x++) {
        lanes column;
        for (size_t y = 0; y < WIDTH; y++) column.lane[y] = corner[y * stride + x];
        columns[x] = column.all;
    }
}
#endif
