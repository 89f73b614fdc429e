//! Seeded work on several queues and one buffer, beside the same work on the host. Where an order is missing, the
//! simulator's streams give old values, and a real device's may.

use std::ops::Range;
use tune_runtime::{Buffer, Download, Queue, Result, SliceMut, tunable};

on_each_back_end!(siblings_give_what_one_queue_would, threads_on_siblings_share_one_buffer);

/// Views that begin at a multiple of this many elements suit any device.
const ALIGNED: usize = 1024;
const PIECES: usize = 6;

#[tunable(
    portable = source("__kernel void mix_in(uint n, __global const uint *x, __global uint *y) { size_t i = get_global_id(0); if (i < n) y[i] = y[i] * 3 + x[i]; }"),
    workload(n = 1024),
)]
fn mix_in(
    queue: &Queue,
    n: u32,
    #[len(n)]
    #[fill(|i| i)]
    x: &Buffer<u32>,
    #[len(n)]
    #[fill(1)]
    y: &mut Buffer<u32>,
) -> Result<()> {
    // SAFETY: the kernel takes these types, and stays below n.
    unsafe { launch!(mix_in(n, x, y), global = n, local = 32) }
}

fn mix_on_host(x: &[u32], y: &mut [u32]) {
    y.iter_mut().zip(x).for_each(|(y, x)| *y = y.wrapping_mul(3).wrapping_add(*x));
}

fn any_range(random: &mut fastrand::Rng, len: usize) -> Range<usize> {
    let start = random.usize(..=len);
    start..random.usize(start..=len.min(start + 2 * ALIGNED))
}

/// Does seeded work on `memory`, which holds zeros, and gives what it should hold after.
fn work(seed: u64, queues: &[Queue], memory: &mut SliceMut<u32>) -> Result<Vec<u32>> {
    let (mut random, mut host) = (fastrand::Rng::with_seed(seed), vec![0; memory.len()]);
    let mut downloads: Vec<(Download<u32>, Vec<u32>)> = Vec::new();
    for step in 0..150 {
        let mut any_queue = || &queues[random.usize(..queues.len())];
        let (queue, other) = (any_queue(), any_queue());
        let range = any_range(&mut random, host.len());
        match random.u8(..16) {
            0..4 => {
                host[range.clone()].fill_with(|| random.u32(..));
                queue.write(&mut memory.slice_mut(range.clone())?, &host[range])?;
            }
            4..10 => {
                let middle = random.usize(1..host.len() / ALIGNED) * ALIGNED;
                let (mut x, mut y) = memory.split_at_mut(middle)?;
                let (mut host_x, mut host_y) = host.split_at_mut(middle);
                if random.bool() {
                    (x, y, host_x, host_y) = (y, x, host_y, host_x);
                }
                let n = random.usize(..=ALIGNED);
                let [from, to] = [x.len(), y.len()].map(|len| random.usize(..len / ALIGNED) * ALIGNED);
                mix_in(queue, n as u32, &x.slice(from..from + n)?, &mut y.slice_mut(to..to + n)?)?;
                mix_on_host(&host_x[from..from + n], &mut host_y[to..to + n]);
            }
            10..12 => {
                // One queue makes and frees a buffer that another uses.
                let values = vec![random.u32(..); ALIGNED];
                mix_in(other, ALIGNED as u32, &queue.upload(&values)?, memory)?;
                mix_on_host(&values, &mut host);
            }
            12..15 => downloads.push((queue.download_later(&memory.slice(range.clone())?)?, host[range].to_vec())),
            _ if random.bool() => queue.finish()?,
            _ => assert!(queue.download(&memory.slice(range.clone())?)? == host[range], "seed {seed}, step {step}"),
        }
    }
    for (download, wanted) in downloads.into_iter().rev() {
        assert!(download.wait()? == wanted, "seed {seed}");
    }
    Ok(host)
}

fn siblings_give_what_one_queue_would(queue: &Queue) -> Result<()> {
    let mut queues = vec![queue.clone()];
    for seed in 0..6 {
        let mut buffer = queue.zeros(PIECES * ALIGNED)?;
        if seed % 2 == 1 {
            queues.push(queues[queues.len() - 1].sibling()?);
        }
        let wanted = work(seed, &queues, &mut buffer.slice_mut(..)?)?;
        assert!(queues[queues.len() - 1].download(&buffer)? == wanted, "seed {seed}");
    }
    Ok(())
}

fn threads_on_siblings_share_one_buffer(queue: &Queue) -> Result<()> {
    let mut buffer = queue.zeros(2 * PIECES * ALIGNED)?;
    let (mut front, mut back) = buffer.split_at_mut(PIECES * ALIGNED)?;
    let on_a_sibling = |seed, half| work(seed, &[queue.clone(), queue.sibling()?], half);
    let (first, second) = std::thread::scope(|scope| {
        let first = scope.spawn(|| on_a_sibling(10, &mut front));
        (on_a_sibling(11, &mut back), first.join().unwrap())
    });
    assert!(queue.download(&buffer)? == [second?, first?].concat());
    Ok(())
}
