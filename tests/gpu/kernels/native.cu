#include <stdint.h>

__constant__ float taps[3];

namespace signal {
template <int Taps> __device__ float weigh(const float *x) {
    float sum = 0;
    for (int tap = 0; tap < Taps; tap++) sum += taps[tap] * x[tap];
    return sum;
}

__global__ void filter(uint32_t n, int8_t sign, double offset, const float *x, float *y) {
    uint32_t i = blockIdx.x * BLOCK + threadIdx.x;
    if (i < n) y[i] = sign * weigh<3>(x + i) + offset;
}
}

// One block reverses x by way of shared memory.
__global__ void __launch_bounds__(512) reverse(uint32_t n, uint32_t *x) {
    extern __shared__ uint32_t held[];
    for (uint32_t i = threadIdx.x; i < n; i += BLOCK) held[i] = x[i];
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < n; i += BLOCK) x[i] = held[n - 1 - i];
}
