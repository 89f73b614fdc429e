//! SGEMM beside cuBLAS's.

use crate::cublas::Cublas;
use crate::{CALLS_IN_A_ROW, Device};
use anyhow::Result;
use tune_kernels::__bench as given;
use tune_kernels_bench::{check_agreement, numbers, params, race_without_rest};

pub fn run(device: &Device, sizes: &[u32]) -> Result<()> {
    let (Device { stream, queue, winners }, cublas) = (device, Cublas::on(&device.stream)?);
    println!("SGEMM in GFLOP/s\n{:>6} {:>9} {:>9} {:>6}", "size", "ours", "cuBLAS", "ratio");
    for &n in sizes {
        let winner = winners.find("gemm", &[("m", n), ("n", n), ("k", n)])?;
        let params = params!(winner, given::GemmParams: width, rows, vectors, group_x, group_y, depth; tiled);
        let len = (n as usize).pow(2);
        let (a, b) = (stream.clone_htod(&numbers(len, 1))?, stream.clone_htod(&numbers(len, 2))?);
        let (mut ours, mut theirs) = (stream.alloc_zeros(len)?, stream.alloc_zeros(len)?);
        let times = race_without_rest([
            device.repeated(|| match params {
                Some(params) => {
                    given::gemm(queue, params, false, false, 1, n, n, n, 1.0, &a, n, 0, &b, n, 0, 0.0, &mut ours, n, 0)
                }
                None => tune_kernels::gemm(queue, n, n, n, 1.0, &a, &b, 0.0, &mut ours),
            }),
            device.repeated(|| cublas.multiply(n, &a, &b, &mut theirs)),
        ])?;
        check_agreement("cuBLAS", &stream.clone_dtoh(&ours)?, &stream.clone_dtoh(&theirs)?)?;
        let [ours, theirs] = times.map(|seconds| 2e-9 * f64::from(n).powi(3) * f64::from(CALLS_IN_A_ROW) / seconds);
        println!("{n:>6} {ours:>9.0} {theirs:>9.0} {:>6.2}", ours / theirs);
    }
    Ok(())
}
