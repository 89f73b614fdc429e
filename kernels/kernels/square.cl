// Transposes WIDTH vectors in registers.
INLINE void transpose_square(vec *square) {
    // Each round rotates the bits of an element's index by one.
#pragma unroll
    for (int round = 1; round < WIDTH; round *= 2) {
        vec next[WIDTH];
#pragma unroll
        for (int i = 0; i < WIDTH / 2; i++) {
            next[i] = (vec)(square[2 * i].even, square[2 * i + 1].even);
            next[i + WIDTH / 2] = (vec)(square[2 * i].odd, square[2 * i + 1].odd);
        }
#pragma unroll
        for (int i = 0; i < WIDTH; i++) square[i] = next[i];
    }
}

// Transposes a ragged edge of `rows` by `columns`, a number at a time.
INLINE void transpose_edge(size_t rows, size_t columns, __global const T *from, size_t from_stride, __global T *to,
                           size_t to_stride) {
    for (size_t column = 0; column < columns; column++)
        for (size_t row = 0; row < rows; row++) to[column * to_stride + row] = from[row * from_stride + column];
}
