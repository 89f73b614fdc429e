// Each pair of elements of `y` gets the sums of those of `a` and `b`, exchanged.
__kernel void crossed(__local int *first, __global const int *a, __local int2 *second, __global const int *b,
                      __global int *y) {
    size_t i = get_global_id(0), item = get_local_id(0);
    first[item] = a[i];
    second[item] = b ? b[i] : -1;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (y) y[i] = first[item ^ 1] + second[item ^ 1].y;
}

typedef struct { int key; float weight; } Entry;

__kernel void exchanged(__local Entry *tile, __global Entry *entries) {
    tile[get_local_id(0)] = entries[get_local_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    entries[get_local_id(0)] = tile[get_local_id(0) ^ 1];
}

__kernel void stored(Entry entry, __global Entry *entries) {
    entries[entry.key] = entry;
}

// Copies one element of `from` to `to`. If `n` is zero, it writes whether the two are one buffer.
__kernel void moved(int n, __global const int *from, __global int *to) {
    *to = n ? *from : from == to;
}
