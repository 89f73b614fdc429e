//! SGEMM beside NumPy, in the shapes that programs have.

use crate::Device;
use crate::floor::empty_launch;
use crate::numpy::Numpy;
use anyhow::{Context, Result};
use std::path::Path;
use std::time::Duration;
use tune_kernels::{Buffer, f16, gemm_strided, gemm_strided_f16};
use tune_kernels_bench::{Call, check_agreement, fastest_call, numbers};
use tune_runtime::Scalar;

/// `m`, `n` and `k`.
pub type Shape = [u32; 3];

#[rustfmt::skip]
const FAMILIES: [(&str, &[Shape]); 6] = [
    ("one row or column", &[[1, 4096, 4096], [1, 11008, 4096], [1, 1000, 2048], [4096, 1, 4096]]),
    ("2 to 32 rows", &[[2, 4096, 1024], [4, 2048, 2048], [8, 768, 3072], [16, 4096, 4096], [32, 3072, 768]]),
    ("few columns", &[[4096, 4, 1024], [10000, 10, 784], [4096, 16, 4096], [8192, 32, 512], [65536, 3, 32]]),
    ("short or long k", &[[2048, 2048, 16], [1024, 1024, 64], [64, 64, 65536], [16, 16, 262144], [256, 256, 8192]]),
    ("convolutions", &[[64, 12544, 147], [64, 3136, 576], [256, 196, 2304], [512, 49, 4608], [3136, 64, 576]]),
    ("squares", &[[256, 256, 256], [999, 999, 999], [2048, 2048, 2048]]),
];

const ROUNDS: usize = 5;
const TURN: Duration = Duration::from_millis(50);
/// Hundreds of empty launches fit in this.
const FLOOR_TURN: Duration = Duration::from_millis(10);
/// OpenBLAS's threads spin for a while after a call, and would take the cores from us.
const REST: Duration = Duration::from_millis(120);

/// With `--uncached`, the copies of `b` have this many bytes in all, which no cache holds.
const UNCACHED_BYTES: usize = 256 << 20;

/// How `b` is kept.
#[derive(Clone, Copy, clap::Args)]
pub struct Storage {
    /// Keep b as N rows of K
    #[arg(long)]
    transpose_b: bool,
    /// Keep our b as f16; NumPy's stays f32
    #[arg(long)]
    f16: bool,
    /// Take turns among copies of b, so that it comes from memory as a model's weights do
    #[arg(long)]
    uncached: bool,
}

impl Storage {
    fn copies<T>(self, b: &[T]) -> usize {
        if self.uncached { UNCACHED_BYTES.div_ceil(size_of_val(b)).min(1 << 12) } else { 1 }
    }

    fn upload<T: Scalar>(self, device: &Device, b: &[T]) -> Result<Vec<Buffer<T>>> {
        (0..self.copies(b)).map(|_| Ok(device.queue.upload(b)?)).collect()
    }
}

/// Reads `1x4096x4096`.
pub fn parse(text: &str) -> Result<Shape> {
    let side = |side: &str| side.parse().ok().filter(|side| (1..=1 << 24).contains(side));
    let sides: Option<Vec<u32>> = text.split('x').map(side).collect();
    sides.and_then(|sides| sides.try_into().ok()).context("expected M, N and K from 1 to 2^24, as in 1x4096x4096")
}

/// Our speed at one shape, over NumPy's.
#[derive(Clone, Copy)]
struct Ratios {
    measured: f64,
    /// That of a kernel as fast as NumPy, which must also pay the driver's floor.
    allowed: f64,
}

pub fn run(device: &Device, given: &[Shape], storage: Storage, python: &Path) -> Result<()> {
    let (mut numpy, mut empty) = (Numpy::start(python)?, empty_launch(device)?);
    let families = if given.is_empty() { &FAMILIES[..] } else { &[("as given", given)] };
    println!("SGEMM, in GFLOP/s. The floor is an empty launch and its wait.");
    println!("It allows a kernel that is as fast as NumPy this ratio: NumPy's time over that time plus the floor.");
    println!("      m       n       k    ours   NumPy  ratio  allowed  NumPy, µs  floor, µs");
    let mut all = Vec::new();
    for (name, shapes) in families {
        let ratios = shapes.iter().map(|shape| compare(device, &mut numpy, &mut empty, *shape, storage));
        let ratios = ratios.collect::<Result<Vec<_>>>()?;
        summarise(name, &ratios);
        all.extend(ratios);
    }
    summarise("all", &all);
    Ok(())
}

/// Times one shape, and prints its line.
fn compare(
    device: &Device,
    numpy: &mut Numpy,
    empty: &mut Call,
    shape @ [m, n, k]: Shape,
    storage: Storage,
) -> Result<Ratios> {
    let (host_a, mut host_b) = (numbers(m as usize * k as usize, 1), numbers(k as usize * n as usize, 2));
    let (singles, halves) = if storage.f16 {
        let halves = Vec::from_iter(host_b.iter().copied().map(f16::from_f32));
        host_b = halves.iter().copied().map(f32::from).collect();
        (Vec::new(), storage.upload(device, &halves)?)
    } else {
        (storage.upload(device, &host_b)?, Vec::new())
    };
    let (flip, ldb) = (storage.transpose_b, if storage.transpose_b { k } else { n });
    let product = numpy.load(shape, &host_a, &host_b, flip, storage.copies(&host_b))?;
    let (a, mut c) = (device.queue.upload(&host_a)?, device.queue.zeros(product.len())?);
    let (queue, mut singles, mut halves) = (&device.queue, singles.iter().cycle(), halves.iter().cycle());
    let mut call = device.awaited(|| match (singles.next(), halves.next()) {
        (Some(b), _) => gemm_strided(queue, false, flip, m, n, k, 1.0, &a, k, b, ldb, 0.0, &mut c, n),
        (_, Some(b)) => gemm_strided_f16(queue, false, flip, m, n, k, 1.0, &a, k, b, ldb, 0.0, &mut c, n),
        (None, None) => Ok(()),
    });
    // The first call compiles.
    call()?;
    // For whole turns the system may keep a side's threads on one core, and NumPy then takes a hundred times as long.
    // So the fastest call of all counts, and not the median turn.
    let [mut ours, mut theirs, mut floor] = [f64::INFINITY; 3];
    for _ in 0..ROUNDS {
        theirs = theirs.min(numpy.fastest_call(TURN)?);
        std::thread::sleep(REST);
        ours = ours.min(fastest_call(&mut call, TURN)?);
        floor = floor.min(fastest_call(empty, FLOOR_TURN)?);
    }
    drop(call);
    check_agreement("NumPy", &device.queue.download(&c)?, &product)?;
    let ratios @ Ratios { measured, allowed } = Ratios { measured: theirs / ours, allowed: theirs / (theirs + floor) };
    let [our_rate, their_rate] = [ours, theirs].map(|time| 2e-9 * f64::from(m) * f64::from(n) * f64::from(k) / time);
    print!("{m:>7} {n:>7} {k:>7} {our_rate:>7.1} {their_rate:>7.1} {measured:>6.2} {allowed:>8.2}");
    println!(" {:>10.1} {:>10.1}", 1e6 * theirs, 1e6 * floor);
    Ok(ratios)
}

fn summarise(name: &str, ratios: &[Ratios]) {
    let mean = (ratios.iter().map(|ratios| ratios.measured.ln()).sum::<f64>() / ratios.len() as f64).exp();
    if let Some(Ratios { measured, allowed }) = ratios.iter().min_by(|a, b| a.measured.total_cmp(&b.measured)) {
        println!(
            "{name}: {mean:.2} in the geometric mean, {measured:.2} at worst, where the floor allows {allowed:.2}"
        );
    }
}
