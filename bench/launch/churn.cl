// Adds 1 to each element `steps` times. Each work-item has a run of its own, so a launch may have any size.
__kernel void churn(uint n, uint steps, __global const float *x, __global float *y) {
    size_t run = (n / 4 + get_global_size(0) - 1) / get_global_size(0), first = get_global_id(0) * run;
    for (size_t i = first; i < first + run && i < n / 4; i++) {
        float4 value = vload4(i, x);
        for (uint step = 0; step < steps; step++) value += 1.0f;
        vstore4(value, i, y);
    }
}
