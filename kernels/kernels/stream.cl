// Stores that pass a CPU's caches by. An ordinary store first reads the line that it is about to overwrite.

#if STREAM && defined(__clang__) && !defined(__CUDACC__)
INLINE void stream(vec value, __global T *aligned) { __builtin_nontemporal_store(value, (__global vec *)aligned); }
#else
INLINE void stream(vec value, __global T *aligned) { *(__global vec *)aligned = value; }
#endif

// On x86, streamed stores are not ordered with the ones that tell the host that the kernel has ended.
INLINE void end_streaming(void) {
#if STREAM && defined(__clang__) && defined(__SSE__)
    __builtin_ia32_sfence();
#endif
}
