// The product of `m` rows and a square matrix of SIDE, as in a layer of a model. Each work-item makes a tile of HEIGHT by
// WIDTH elements. One that overhangs the last row computes that again, and does not store it.
__kernel void layer(uint m, __global const float *a, __global const float *b, __global float *c) {
    size_t left = get_global_id(0) * WIDTH, top = get_global_id(1) * HEIGHT;
    float16 sums[HEIGHT][WIDTH / 16] = {{0}};
    for (size_t k = 0; k < SIDE; k++) {
#pragma unroll
        for (size_t y = 0; y < HEIGHT; y++) {
            float factor = a[min(top + y, (size_t)m - 1) * SIDE + k];
#pragma unroll
            for (size_t x = 0; x < WIDTH / 16; x++) sums[y][x] += factor * ((__global const float16 *)(b + k * SIDE + left))[x];
        }
    }
#pragma unroll
    for (size_t y = 0; y < HEIGHT; y++) {
#pragma unroll
        for (size_t x = 0; x < WIDTH / 16; x++) {
            if (top + y < m) vstore16(sums[y][x], x, c + (top + y) * SIDE + left);
        }
    }
}
