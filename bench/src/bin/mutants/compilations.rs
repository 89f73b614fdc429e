//! Counts what verifying compiles for a kernel that is compiled anew for each size.

use crate::package;
use crate::verifier::Verifier;
use std::fs;
use std::path::Path;

const FINALISTS: [&str; 4] = ["GROUP=16 STEP=1", "GROUP=16 STEP=4", "GROUP=64 STEP=1", "GROUP=64 STEP=4"];

/// Each run has its own `NAME`, so that it finds nothing of the other's in the driver's cache.
const KERNELS: &str = "
__kernel void NAME(__global const float *x, __global float *sums) {
    size_t row = get_global_id(0);
    if (row >= ROWS) return;
    float sum = 0;
    for (size_t first = 0; first < COLUMNS; first += STEP)
        for (size_t at = first; at < first + STEP && at < COLUMNS; at++) sum += x[row * COLUMNS + at];
    sums[get_group_id(0) * GROUP + get_local_id(0)] = sum;
}
";

const PLAIN_KERNEL: &str = "
__kernel void plain(uint rows, uint columns, __global const float *x, __global float *sums) {
    size_t row = get_global_id(0);
    if (row >= rows) return;
    sums[row] = 0;
    for (size_t at = 0; at < columns; at++) sums[row] += x[row * columns + at];
}
";

const FUNCTIONS: &str = r#"
#[tunable(
    opencl = "sums.cl",
    params(GROUP = [16, 32, 64], STEP = [1, 2, 4]),
    define(ROWS = rows, COLUMNS = columns),
    workload(rows = 512, columns = 512),
    REFERENCE
)]
fn NAME(queue: &Queue, rows: u32, columns: u32, #[len(rows * columns)] x: &Buffer<f32>, #[len(rows)] #[out] sums: &mut Buffer<f32>) -> Result<()> {
    unsafe { launch!(NAME(x, sums), global = rows, local = GROUP) }
}

#[tunable(opencl = "plain.cl")]
fn plain(queue: &Queue, rows: u32, columns: u32, #[len(rows * columns)] x: &Buffer<f32>, #[len(rows)] #[out] sums: &mut Buffer<f32>) -> Result<()> {
    unsafe { launch!(plain(rows, columns, x, sums), global = rows, local = 16) }
}
"#;

/// `cache` is PoCL's, and is empty.
pub fn run(cache: &Path) -> anyhow::Result<()> {
    let verifier = Verifier::new()?;
    for (name, reference) in [("with_reference", "reference = plain"), ("default_as_reference", "")] {
        let root = tempfile::tempdir()?;
        fs::create_dir(root.path().join("src"))?;
        for (path, text) in [("sums.cl", KERNELS), ("plain.cl", PLAIN_KERNEL), ("src/lib.rs", FUNCTIONS)] {
            fs::write(root.path().join(path), text.replace("NAME", name).replace("REFERENCE", reference))?;
        }
        let one = package::instance(root.path(), name, "")?;
        let configs = FINALISTS.iter().map(|text| package::config(&one.instance, text));
        let configs = configs.collect::<anyhow::Result<Vec<_>>>()?;
        let before = programs_in(cache)?;
        for verdict in verifier.verify(&one, &configs, None)?.verdicts.map_err(anyhow::Error::msg)? {
            anyhow::ensure!(verdict.verdict.is_right(), "a finalist does not pass: {}", verdict.reason);
        }
        let (made, count) = (programs_in(cache)? - before, configs.len());
        let each = made as f64 / count as f64;
        println!("{name}: {made} programs for {count} finalists, the reference's among them, or {each:.1} for each");
    }
    Ok(())
}

/// PoCL keeps one `program.bc` for each source that it has compiled.
fn programs_in(folder: &Path) -> std::io::Result<usize> {
    let count = |entry: std::io::Result<fs::DirEntry>| match entry?.path() {
        path if path.is_dir() => programs_in(&path),
        path => Ok(usize::from(path.ends_with("program.bc"))),
    };
    fs::read_dir(folder)?.map(count).sum()
}
