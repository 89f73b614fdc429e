// A row of `qkv` holds a token's query, key and value, each as `heads` parts of `size` numbers. This adds their bias, and
// lays them out head by head: the queries on their own and scaled, the keys and values after the `past` ones.
__kernel void split_heads(uint rows, uint heads, uint size, uint past, uint room, __global const vec *bias,
                          __global const vec *qkv, __global vec *queries, __global vec *keys, __global vec *values) {
    size_t row = get_group_id(0), count = size / WIDTH, third = heads * count;
    float scale = rsqrt((float)size);
    qkv += 3 * third * row;
    for (size_t head = 0; head < heads; head++)
        FOR_SHARE(i, count) {
            size_t from = head * count + i, kept = (head * room + past + row) * count + i;
            queries[(head * rows + row) * count + i] = (qkv[from] + bias[from]) * scale;
            keys[kept] = qkv[third + from] + bias[third + from];
            values[kept] = qkv[2 * third + from] + bias[2 * third + from];
        }
}
