// Replaces the first `seen` numbers of a row by their softmax, and the rest of its `pitch` by zeros.
INLINE void softmax_of_row(__global float *row, size_t seen, size_t pitch, __local float *shared) {
    __global vec *vectors = (__global vec *)row;
    size_t count = (seen + WIDTH - 1) / WIDTH;
    FOR_SHARE(i, count * WIDTH - seen) row[seen + i] = -INFINITY;
    barrier(CLK_GLOBAL_MEM_FENCE);

    vec most = (vec)(-INFINITY), sum = (vec)(0);
    FOR_SHARE(i, count) most = GREATER(most, vectors[i]);
    float greatest = greatest_of_group(most, shared);
    FOR_SHARE(i, count) {
        vectors[i] = exp(vectors[i] - greatest);
        sum += vectors[i];
    }
    float scale = 1 / sum_of_group(sum, shared);
    FOR_SHARE(i, pitch / WIDTH) vectors[i] = i < count ? vectors[i] * scale : (vec)(0);
}

// Each head has `rows` rows of scores. A token sees the `past` ones, those of the rows above it, and itself.
__kernel void softmax(uint rows, uint past, uint pitch, __global float *scores) {
    __local float shared[GROUP];
    size_t row = get_group_id(0);
    softmax_of_row(scores + row * pitch, past + row % rows + 1, pitch, shared);
}

// All of one token's attention. A group has a head.
__kernel void attend(uint size, uint seen, uint room, uint pitch, __global const vec *query, __global const vec *keys,
                     __global const vec *values, __global float *scores, __global vec *out) {
    __local float shared[GROUP];
    size_t head = get_group_id(0), count = size / WIDTH, first = head * room * count;
    __global float *weights = scores + head * pitch;

    FOR_SHARE(token, seen) {
        vec sum = (vec)(0);
        for (size_t i = 0; i < count; i++) sum += query[head * count + i] * keys[first + token * count + i];
        weights[token] = sum_of_lanes(sum);
    }
    softmax_of_row(weights, seen, pitch, shared);
    barrier(CLK_GLOBAL_MEM_FENCE);
    FOR_SHARE(i, count) {
        vec sum = (vec)(0);
        for (size_t token = 0; token < seen; token++) sum += weights[token] * values[first + token * count + i];
        out[head * count + i] = sum;
    }
}
