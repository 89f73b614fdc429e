// y = A x for a matrix in compressed rows. LANES work-items share each row.
__kernel void spmv(uint rows, __global const uint *starts, __global const uint *columns, __global const float *values,
                   __global const float *x, __global float *y) {
    size_t row = get_global_id(0) / LANES;
    uint item = get_local_id(0), lane = item % LANES;
    float sum = 0;
    if (row < rows)
        for (size_t at = starts[row] + (size_t)lane; at < starts[row + 1]; at += LANES) sum += values[at] * x[columns[at]];
#if LANES > 1
    __local float parts[GROUP];
    parts[item] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane == 0)
        for (int other = 1; other < LANES; other++) sum += parts[item + other];
#endif
    if (row < rows && lane == 0) y[row] = sum;
}
