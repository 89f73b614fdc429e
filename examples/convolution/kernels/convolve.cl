// A 5 by 5 filter over an image that is 4 larger each way than the result. A work-item computes WIDTH pixels of a row.

#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)

__kernel void convolve(uint width, uint height, __global const float *image, __global const float *filter,
                       __global float *out) {
    size_t x = get_global_id(0) * WIDTH, y = get_global_id(1), pitch = (size_t)width + 4;
    if (y >= height) return;
    if (x + WIDTH <= width) {
        JOIN(float, WIDTH) sum = 0.0f;
#if UNROLL
#pragma unroll
#endif
        for (int v = 0; v < 5; v++)
            for (int u = 0; u < 5; u++) sum += filter[v * 5 + u] * JOIN(vload, WIDTH)(0, image + (y + v) * pitch + x + u);
        JOIN(vstore, WIDTH)(sum, 0, out + y * width + x);
        return;
    }
    // The end of a row, where no whole vector fits.
    for (; x < width; x++) {
        float sum = 0;
        for (int v = 0; v < 5; v++)
            for (int u = 0; u < 5; u++) sum += filter[v * 5 + u] * image[(y + v) * pitch + x + u];
        out[y * width + x] = sum;
    }
}
