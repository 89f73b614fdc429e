// Adds `bias`, if there is one, to each row of x, and writes that row's layer norm to `out`.
__kernel void layer_norm(uint width, float epsilon, __global const vec *bias, __global const vec *gain,
                         __global const vec *shift, __global float *whole, ulong offset, __global vec *out) {
    __local float shared[GROUP];
    size_t count = width / WIDTH, row = get_group_id(0) * count;
    __global vec *x = (__global vec *)(whole + offset) + row;

    vec sum = (vec)(0), squares = (vec)(0);
    FOR_SHARE(i, count) {
        if (bias) x[i] += bias[i];
        sum += x[i];
    }
    float mean = sum_of_group(sum, shared) / width;
    FOR_SHARE(i, count) squares += (x[i] - mean) * (x[i] - mean);
    float scale = rsqrt(sum_of_group(squares, shared) / width + epsilon);
    FOR_SHARE(i, count) out[row + i] = (x[i] - mean) * scale * gain[i] + shift[i];
}
