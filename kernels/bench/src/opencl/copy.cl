// A group of one work-item copies up to RUN vectors, as suits a CPU.
__kernel void copy(ulong vectors, __global const float16 *from, __global float16 *to) {
    size_t start = get_group_id(0) * RUN;
    for (size_t i = start; i < start + RUN && i < vectors; i++) {
#if STREAM && defined(__clang__)
        __builtin_nontemporal_store(from[i], to + i);
#else
        to[i] = from[i];
#endif
    }
}
