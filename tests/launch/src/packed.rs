//! An input that is packed for certain constants.

use crate::packer::in_blocks;
use crate::{allocations, refused};
use gather_tuning::{Params, len_of_w, with_params};
use tune_runtime::{Buffer, ErrorKind, Queue, Result, tunable};

/// Copies the plain data to `y`, and all of the packed to `whole`.
#[tunable(
    opencl = source(r#"
        __kernel void gather(uint n, __global const T *w, uint offset, __global T *y) {
            size_t i = get_global_id(0);
            if (i < n) y[i] = w ? w[offset + i / TILE * STRIDE + i % TILE] : 7;
        }
    "#),
    types(T = [i32, f32]),
    params(TILE = [2, 4], GROUP = [8, 16]),
    default(TILE = 4, GROUP = 8),
    define(STRIDE = TILE + 1),
    hide(GROUP),
)]
fn gather<T>(
    queue: &Queue,
    n: u32,
    #[len(n.div_ceil(TILE) * STRIDE)]
    #[packed(plain_len = n, by = host("src/packer.rs", in_blocks(TILE as usize)))]
    w: Option<&dyn tune_runtime::Input<T>>,
    #[len(n)] y: &mut Buffer<T>,
    #[len(12)] whole: &mut Buffer<T>,
) -> Result<()> {
    copy!(whole, w)?;
    // SAFETY: the kernel takes these types, tests `w`, and stays within both lengths.
    unsafe { launch!(gather(n, w.whole(), w.offset() as u32, y), global = n, local = GROUP) }
}

#[test]
fn it_is_launched_with_its_own_constants_and_at_exactly_its_length() -> Result<()> {
    let (queue, plain) = (Queue::open()?, [1, 2, 3, 4, 5]);
    gather_tuning::warm_up::<i32>(&queue, 5, true)?;
    let tuned = gather_tuning::explain::<i32>(&queue, 5, true)?.params;
    let (other_group, other_tile) = (Params { group: 16, ..tuned }, Params { tile: 2, ..tuned });
    assert!(tuned.packs_like(&other_group) && !tuned.packs_like(&other_tile));
    let (mut y, mut whole) = (queue.zeros::<i32>(5)?, queue.zeros::<i32>(12)?);
    for (params, expected) in [(other_tile, &[1, 2, 0, 3, 4, 0, 5, 0, 0][..]), (tuned, &[1, 2, 3, 4, 0, 5, 0, 0, 0, 0])]
    {
        let mut packed = vec![0; 3 + len_of_w::<i32>(params, 5, true)?];
        in_blocks(params.tile as usize, &plain, &mut packed[3..]);
        let longer = queue.upload(&packed)?;
        with_params(&queue, params, 5, Some(&longer.slice(3..)?), &mut y, &mut whole)?;
        assert_eq!((&queue.download(&y)?[..], &queue.download(&whole)?[..expected.len()]), (&plain[..], expected));
    }

    let [short, w] = [9, 10].map(|len| queue.zeros::<i32>(len).unwrap());
    let mut launch = |params: Params, w: &Buffer<i32>| with_params(&queue, params, 5, Some(w), &mut y, &mut whole);
    let mut calls = || [tuned, tuned, other_group].into_iter().for_each(|params| launch(params, &w).unwrap());
    calls();
    assert_eq!(allocations::count(calls), 0);
    refused(launch(other_group, &short), ErrorKind::Argument, "has 9 elements, and with TILE = 4, GROUP = 16");
    refused(launch(other_tile, &w), ErrorKind::Argument, "`#[len(n.div_ceil(TILE) * STRIDE)]` is exactly 9");
    refused(len_of_w::<i32>(Params { tile: 0, ..tuned }, 5, true).map(drop), ErrorKind::Argument, "not in its list");
    with_params(&queue, tuned, 5, None, &mut y, &mut whole)?;
    assert_eq!((queue.download(&y)?, len_of_w::<i32>(tuned, 5, false)?), (vec![7; 5], 0));
    Ok(())
}

/// Writes its parameter.
#[tunable(opencl = source("__kernel void put(__global int *y) { *y = VALUE; }"), params(VALUE = [1, 2]), default(VALUE = 1))]
fn put(queue: &Queue, #[len(1)] y: &mut Buffer<i32>) -> Result<()> {
    // SAFETY: the kernel takes this type, and writes one number.
    unsafe { launch!(put(y), global = 1) }
}

#[test]
fn given_constants_are_remembered_only_for_calls_that_give_them() -> Result<()> {
    let queue = Queue::open()?;
    let mut y = queue.zeros(1)?;
    for given in [Some(2), Some(2), None, Some(2), Some(1), None, Some(1), Some(2)] {
        match given {
            Some(value) => put_tuning::with_params(&queue, put_tuning::Params { value }, &mut y)?,
            None => put(&queue, &mut y)?,
        }
        assert_eq!(i64::from(queue.download(&y)?[0]), given.unwrap_or(1));
    }
    Ok(())
}
