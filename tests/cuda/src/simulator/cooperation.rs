//! Threads that work together: shuffles, votes, barriers and atomics, and each kind of memory.

use crate::kernel::Kernel;
use crate::process::{in_process, on_simulator};

/// Checks what each thread of two blocks of 80 leaves in `out`. A block has two whole warps and half of one.
#[track_caller]
fn check(body: &str, expected: impl Fn(u32) -> u32) {
    let source = format!(
        "__constant__ unsigned squares[4] = {{0, 1, 4, 9}};
        __device__ const unsigned *table = squares + 1;
        struct Pair {{ unsigned low; double high; }};
        __device__ __noinline__ Pair split(Pair p, unsigned by) {{ return by ? Pair{{p.low % by, p.high / by}} : p; }}
        __global__ void k(unsigned *p) {{
            unsigned t = threadIdx.x, lane = t % 32, warp = t < 64 ? ~0u : 0xffff, &out = p[blockIdx.x * 80 + t];
            {body}
        }}"
    );
    let wanted: Vec<u32> = (0..160).map(|at| expected(at % 80)).collect();
    assert_eq!(Kernel::new(&source).run(2, 80, &[0u32; 160]).unwrap(), wanted, "{body}");
}

/// The threads in the warp of `t`.
fn warp(t: u32) -> std::ops::Range<u32> {
    t / 32 * 32..80.min(t / 32 * 32 + 32)
}

#[test]
fn a_warp_shuffles_and_votes() {
    on_simulator(&[], || {
        check("out = __shfl_sync(warp, t, 11, 8) + 100 * __shfl_xor_sync(warp, t, 5);", |t| {
            t / 8 * 8 + 3 + 100 * (t ^ 5)
        });
        check("out = __shfl_up_sync(warp, t, 3, 16) + 100 * __shfl_down_sync(warp, t, 2, 4);", |t| {
            (if t % 16 < 3 { t } else { t - 3 }) + 100 * if t % 4 < 2 { t + 2 } else { t }
        });
        check("out = __ballot_sync(warp, t % 3 == 0);", |t| {
            warp(t).filter(|t| t % 3 == 0).map(|t| 1 << (t % 32)).sum()
        });
        check("out = __all_sync(warp, t != 40) + 2 * __any_sync(warp, t == 70) + 4 * __uni_sync(warp, t < 9);", |t| {
            [1, 4, 7][t as usize / 32]
        });
        check("out = __match_any_sync(warp, t / 4);", |t| 15 << (t % 32 / 4 * 4));
        check("out = __reduce_add_sync(warp, t) + __reduce_min_sync(warp, -(int)t);", |t| {
            warp(t).sum::<u32>() + 1 - warp(t).end
        });
    });
}

#[test]
fn lanes_part_and_meet_again() {
    on_simulator(&[], || {
        check("if (t % 2) out = __activemask();", |t| if t % 2 == 0 { 0 } else { 0xaaaa_aaaa >> (t / 64 * 16) });
        check(
            "unsigned n = 0; for (unsigned x = t + 1; x != 1; n++) x = x % 2 ? 3 * x + 1 : x / 2; out = __shfl_xor_sync(warp, n, 1);",
            |t| {
                let steps =
                    std::iter::successors(Some((t ^ 1) + 1), |x| Some(if x % 2 == 1 { 3 * x + 1 } else { x / 2 }));
                steps.take_while(|x| *x != 1).count() as u32
            },
        );
        // Each lane in turn holds a lock on which the others of its warp spin.
        check(
            "__shared__ unsigned lock, count; if (!t) lock = count = 0; __syncthreads();
            while (atomicCAS(&lock, 0, 1)) {} *(volatile unsigned *)&count += t; __threadfence(); atomicExch(&lock, 0);
            __syncthreads(); out = count;",
            |_| (0..80).sum(),
        );
    });
}

#[test]
fn a_block_shares_memory_across_barriers() {
    on_simulator(&[], || {
        check("__shared__ unsigned s[80]; s[t] = t; __syncthreads(); out = s[79 - t];", |t| 79 - t);
        check(
            "out = __syncthreads_count(t % 8 == 0) + 100 * __syncthreads_and(t < 79) + 1000 * __syncthreads_or(t == 79);",
            |_| 1010,
        );
        check("__shared__ unsigned s; if (t >= 40) return; if (t == 39) s = 5; __syncthreads(); out = s;", |t| {
            5 * u32::from(t < 40)
        });
        check(
            "__shared__ int s[4]; __shared__ float x; if (t < 4) s[t] = 0, x = 0; __syncthreads();
            atomicAdd(s, t), atomicMin(s + 1, -(int)t), atomicInc((unsigned *)s + 2, 6), atomicOr(s + 3, 1 << t % 5), atomicAdd(&x, 0.5f);
            __syncthreads(); out = t < 4 ? s[t] : (int)x;",
            |t| [3160, -79i32 as u32, 80 % 7, 31, 40][t.min(4) as usize],
        );
    });
}

#[test]
fn constants_local_arrays_and_calls_hold_their_values() {
    on_simulator(&[], || {
        check("out = squares[t % 4] + 10 * table[t % 3];", |t| (t % 4).pow(2) + 10 * (t % 3 + 1).pow(2));
        check("unsigned own[40]; for (int i = 0; i < 40; i++) own[(i + t) % 40] = i * t; out = own[out + 7];", |t| {
            (87 - t) % 40 * t
        });
        check(
            "Pair q = split(split({t + 100, 6.0 * t}, t % 3), 7); out = q.low + 10 * unsigned(7 * q.high + 0.5);",
            |t| {
                if t % 3 == 0 { (t + 100) % 7 + 60 * t } else { (t + 100) % (t % 3) + 60 * t / (t % 3) }
            },
        );
    });
}

#[test]
fn a_kernel_prints() {
    let printed = in_process("", &[], || {
        let source = r#"__global__ void k(int *p) { printf("%s %3d|%llx %.2f%%\n", "saw", *p, 1ull << 40, 0.5); }"#;
        Kernel::new(source).run(1, 1, &[-7]).unwrap();
    });
    printed.inspect(|printed| _ = printed.says("saw  -7|10000000000 0.50%\n"));
}
