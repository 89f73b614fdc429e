// x = gelu(x + bias), row by row. GPT-2's is x (1 + tanh u) / 2, which is x / (1 + exp(-2u)).
__kernel void gelu(uint width, __global const vec *bias, __global vec *x) {
    size_t count = width / WIDTH, row = get_group_id(0) * count;
    FOR_SHARE(i, count) {
        vec value = x[row + i] + bias[i];
        vec u = 0.7978845608f * (value + 0.044715f * value * value * value);
        x[row + i] = value / (1.0f + exp(-2.0f * u));
    }
}
