//! On a device that the built-in cache lacks: what each kernel borrows, beside what tuning there gives.

use crate::Device;
use anyhow::{Context, Result};
use std::path::Path;
use tune_kernels::__bench as given;
use tune_kernels_bench::winners::{Sizes, Winners};
use tune_kernels_bench::{check_agreement, numbers, params, race_without_rest};
use tune_runtime::ocl::Buffer;

/// More than any call below needs of an input.
const INPUT: usize = 1 << 24;
const LENGTHS: [u32; 3] = [100_000, 1_500_000, 12_000_000];

pub fn run(device: &Device, winners: &Path) -> Result<()> {
    let queue = &device.queue;
    let winners = Winners::read(winners, &queue.device().id())?;
    // The sums of positive numbers agree in any order.
    let input = |seed| device.upload(&numbers(INPUT, seed).into_iter().map(f32::abs).collect::<Vec<_>>());
    let (x, y) = (&input(1)?, &input(2)?);
    println!("The time with borrowed constants, over that with this device's own");
    for [m, n, k] in [[1, 3000, 3000], [12, 2500, 900], [3000, 6, 700], [70, 70, 20000], [900, 900, 900]] {
        let sizes = [("m", m), ("n", n), ("k", k)];
        let own = params!(winners.find("gemm", &sizes)?, given::GemmParams: width, rows, vectors, group_x, group_y, depth, panel, few; tiled);
        compare(device, "gemm", &sizes, m * n, own, |params, c| match params {
            Some(params) => given::gemm(queue, params, false, false, 1, m, n, k, 1.0, x, k, 0, y, n, 0, 0.0, c, n, 0),
            None => tune_kernels::gemm(queue, m, n, k, 1.0, x, y, 0.0, c),
        })?;
    }
    for [m, n] in [[700, 700], [20000, 50], [3500, 3500]] {
        let sizes = [("m", m), ("n", n)];
        let own = params!(winners.find("gemv", &sizes)?, given::GemvParams: group, width, rows; by_group);
        compare(device, "gemv", &sizes, m, own, |params, out| match params {
            Some(params) => given::gemv(queue, params, m, n, 1.0, x, y, 0.0, out),
            None => tune_kernels::gemv(queue, m, n, 1.0, x, y, 0.0, out),
        })?;
    }
    for [side, size] in [[300, 7], [1500, 3], [1500, 7]] {
        let sizes = [("width", side), ("size", size)];
        let own = params!(winners.find("conv2d", &sizes)?, given::Conv2dParams: group_x, group_y, width, rows; stage);
        compare(device, "conv2d", &sizes, side * side, own, |params, out| match params {
            Some(params) => given::conv2d(queue, params, side, side, size, x, y, out),
            None => tune_kernels::conv2d(queue, side, side, size, x, y, out),
        })?;
    }
    for [rows, columns] in [[400, 400], [300, 3500], [3000, 3000]] {
        let sizes = [("rows", rows), ("columns", columns)];
        let own = params!(winners.find("transpose", &sizes)?, given::TransposeParams: width, tile, group_y, block_x, block_y, lines; tiled, stream);
        compare(device, "transpose", &sizes, rows * columns, own, |params, to| match params {
            Some(params) => given::transpose(queue, params, rows, columns, x, to),
            None => tune_kernels::transpose(queue, rows, columns, x, to),
        })?;
    }
    LENGTHS.into_iter().try_for_each(|n| vectors(device, &winners, n, x, y))
}

fn vectors(device: &Device, winners: &Winners, n: u32, x: &Buffer<f32>, y: &Buffer<f32>) -> Result<()> {
    let (queue, sizes) = (&device.queue, &[("n", n)]);
    let own = params!(winners.find("axpy", sizes)?, given::AxpyParams: group, width, chains, steps);
    compare(device, "axpy", sizes, n, own, |params, out| match params {
        Some(params) => given::axpy(queue, params, n, 2.0, x, out),
        None => tune_kernels::axpy(queue, n, 2.0, x, out),
    })?;
    let own = params!(winners.find("dot", sizes)?, given::DotParams: group, width, chains, steps);
    compare(device, "dot", sizes, 1, own, |params, total| match params {
        Some(params) => given::dot(queue, params, n, x, y, total),
        None => tune_kernels::dot(queue, n, x, y, total),
    })?;
    let own = params!(winners.find("sum", sizes)?, given::SumParams: group, width, chains, steps);
    compare(device, "sum", sizes, 1, own, |params, total| match params {
        Some(params) => given::sum(queue, params, n, x, total),
        None => tune_kernels::sum(queue, n, x, total),
    })?;
    let own = params!(winners.find("scan", sizes)?, given::ScanParams: group, width, steps; stream);
    compare(device, "scan", sizes, n, own, |params, out| match params {
        Some(params) => given::scan(queue, params, n, x, out),
        None => tune_kernels::scan(queue, n, x, out),
    })
}

/// Races a launch that chooses its constants against one with the device's `own`. Its output has `len` numbers.
fn compare<P: Copy>(
    device: &Device,
    name: &str,
    sizes: Sizes,
    len: u32,
    own: Option<P>,
    launch: impl Fn(Option<P>, &mut Buffer<f32>) -> tune_runtime::Result<()>,
) -> Result<()> {
    let (own, zeros) = (Some(own.context("there are no winners")?), vec![0.0; len as usize]);
    let (mut borrowed_out, mut own_out) = (device.upload(&zeros)?, device.upload(&zeros)?);
    launch(None, &mut borrowed_out)?;
    launch(own, &mut own_out)?;
    check_agreement("the tuned kernel", &device.download(&borrowed_out)?, &device.download(&own_out)?)?;
    // Both get one buffer, since where a buffer lies can change a time.
    let mut same_out = own_out.clone();
    let [borrowed, tuned] = race_without_rest([
        device.awaited(|| launch(None, &mut same_out)),
        device.awaited(|| launch(own, &mut own_out)),
    ])?;
    let sizes: Vec<String> = sizes.iter().map(|(name, size)| format!("{name}={size}")).collect();
    println!("{name:<10} {:<24} {:>8.0} µs {:>6.2}", sizes.join(" "), 1e6 * borrowed, borrowed / tuned);
    Ok(())
}
