//! Structs, arrays and tuples that a body puts together, and numbers whose size the host decides.

use crate::{allocations, refused};
use tune_runtime::{Buffer, Element, ErrorKind, Queue, Result, tunable};

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Scale(f32, i16, [u8; 2]);

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct View {
    dims: [i64; 2],
    scale: Scale,
    step: u8,
    _pad: [u8; 7],
}

/// Writes down all that its kernel is given.
#[tunable(
    opencl = source(r#"
        typedef struct { float gain; short bias; uchar tags[2]; } Scale;
        typedef struct { long dims[2]; Scale scale; uchar step, pad[7]; } View;
        __kernel void spell_out(View v, Scale s, uint2 pair, ulong size, long shift, __global long *y) {
            long seen[] = {v.dims[0], v.dims[1], 4 * v.scale.gain, v.scale.bias, v.scale.tags[1], v.step, v.pad[6],
                           s.bias, pair.x, pair.y, size, shift, get_global_size(1)};
            for (int i = 0; i < 13; i++) y[i] = seen[i];
        }
    "#),
    params(STEP = [3, 300]),
    default(STEP = 3),
)]
fn spell_out(queue: &Queue, rows: usize, shift: isize, given: View, #[len(13)] y: &mut Buffer<i64>) -> Result<()> {
    let (low, high) = if rows < 10 { (rows, 10) } else { (10, rows) };
    let (low, high) = (high, low);
    let View { dims: [.., columns], scale: Scale(gain, ..), .. } = given;
    let view = View { dims: [rows * 2, columns], scale: Scale(gain / 2.0, -7, [1; 2]), step: STEP };
    let view = if shift < 0 { View { step: view.step + 1, ..view } } else { view };
    let grid = [1, view.scale.2[0] + 1];
    // SAFETY: the kernel takes these types, and writes 13 numbers.
    unsafe { launch!(spell_out(view, given.scale, [low as u32, high], rows, shift, y), global = grid) }
}

#[test]
fn a_kernel_gets_each_number_of_what_the_body_puts_together() -> Result<()> {
    let queue = Queue::open()?;
    let (mut y, given) = (queue.zeros(13)?, View { dims: [5, 6], scale: Scale(1.5, 9, [0; 2]), step: 0, _pad: [1; 7] });
    spell_out(&queue, 4, -1 << 40, given, &mut y)?;
    assert_eq!(queue.download(&y)?, [8, 6, 3, -7, 1, 4, 0, 9, 10, 4, 4, -1 << 40, 2]);
    spell_out(&queue, 70, 1, given, &mut y)?;
    assert_eq!(queue.download(&y)?, [140, 6, 3, -7, 1, 3, 0, 9, 70, 10, 70, 1, 2]);
    assert_eq!(
        allocations::count(|| [4, 70].into_iter().for_each(|rows| spell_out(&queue, rows, 1, given, &mut y).unwrap())),
        0
    );
    let too_large = spell_out_tuning::Params { step: 300 };
    refused(
        spell_out_tuning::with_params(&queue, too_large, 4, 1, given, &mut y),
        ErrorKind::NoConfiguration,
        "does not fit",
    );
    Ok(())
}

const GOLDEN: u64 = 0x9E37_79B9_7F4A_7C15;

/// Writes a seed in the forms that generators take it in.
#[tunable(
    opencl = source("__kernel void keys(ulong seed, ulong next, uint2 key, __global ulong *y) {
        y[0] = seed, y[1] = next, y[2] = key.x, y[3] = key.y;
    }"),
    require(seed != 0, seed != u64::MAX - 1),
    workload(seed = GOLDEN),
)]
fn keys(
    queue: &Queue,
    seed: u64,
    #[len(5)]
    #[fill(u64::MAX)]
    y: &mut Buffer<u64>,
) -> Result<()> {
    let (kept, next) = (seed, (seed ^ GOLDEN) + 1);
    fill!(y, u64::MAX)?;
    // SAFETY: the kernel takes these types, and writes four numbers.
    unsafe { launch!(keys(kept, next as u64, [(seed & 0xFFFF_FFFF) as u32, seed >> 32], y), global = 1) }
}

#[test]
fn a_u64_keeps_its_top_bit() -> Result<()> {
    let queue = Queue::open()?;
    let mut y = queue.zeros(5)?;
    for seed in [1, 1 << 63, GOLDEN, u64::MAX] {
        keys(&queue, seed, &mut y)?;
        assert_eq!(queue.download(&y)?, [seed, (seed ^ GOLDEN) + 1, seed & 0xFFFF_FFFF, seed >> 32, u64::MAX]);
    }
    refused(keys(&queue, u64::MAX - 1, &mut y), ErrorKind::NoConfiguration, "is not met");
    refused(keys(&queue, !GOLDEN, &mut y), ErrorKind::NoConfiguration, "overflows");
    Ok(())
}
