// y += alpha x. A group takes CHAINS runs of `steps` vectors for each of its work-items, and advances along all at once.
__kernel void axpy(uint n, uint steps, T alpha, __global const T *restrict x, __global T *restrict y) {
    size_t run = (size_t)steps * GROUP * WIDTH, at = get_group_id(0) * CHAINS * run + get_local_id(0) * WIDTH;
    for (uint step = 0; step < steps; step++, at += GROUP * WIDTH)
#pragma unroll
        for (int chain = 0; chain < CHAINS; chain++) {
            size_t i = at + chain * run;
            if (i + WIDTH <= n) store(alpha * load(x + i) + load(y + i), y + i);
            else
                for (; i < n; i++) y[i] += alpha * x[i];
        }
}
