//! Small packages that many tests start from.

use crate::{Project, Run, repository};

/// Defines `WAIT(units)`, by which a kernel makes a configuration lose, on a busy machine too. Only the first
/// work-item waits, so neither the call's size nor the number of threads matters, and a unit takes several times as long
/// as an empty launch. Let each configuration wait at least four times as long as the one that must beat it.
pub const WAIT: &str = "#define WAIT(units) if (get_global_id(0) + get_global_id(1) == 0) \
    for (volatile int spin = 0; spin < (units) * 100000; spin++) {}\n";

/// The kernel of [`scale`], in `kernels/scale.cl`.
pub const SCALE_KERNEL: &str = r#"#include "factor.h"
__kernel void scale(uint n, __global const float *x, __global float *y) {
    size_t i = get_global_id(0);
    if (i < n) y[i] = FACTOR * x[i];
}
"#;

/// The `src/main.rs` of [`scale`]. It checks one launch, and prints `explain`.
pub const SCALE_MAIN: &str = r#"use tune_runtime::{Buffer, Queue, Result, tunable};

#[tunable(
    opencl = "kernels/scale.cl",
    params(GROUP = [16, 64]),
    workload(n = 4096),
)]
fn scale(queue: &Queue, n: u32, #[len(n)] x: &Buffer<f32>, #[len(n)] #[out] y: &mut Buffer<f32>) -> Result<()> {
    // SAFETY: the kernel takes these types, and stays below n.
    unsafe { launch!(scale(n, x, y), global = n, local = GROUP) }
}

fn main() -> Result<()> {
    let queue = Queue::open()?;
    let (x, mut y) = (queue.upload(&[1.5f32; 100])?, queue.upload(&[0.0f32; 100])?);
    scale(&queue, 100, &x, &mut y)?;
    assert_eq!(queue.download(&y)?, [3.0; 100]);
    println!("{}", scale_tuning::explain(&queue, 100)?);
    Ok(())
}
"#;

/// A program with one function, `scale`, that has two configurations and includes `kernels/factor.h`.
pub fn scale(name: &str) -> Project {
    let project = Project::new(name);
    project.write("src/main.rs", SCALE_MAIN).write("kernels/scale.cl", SCALE_KERNEL);
    project.write("kernels/factor.h", "#define FACTOR 2.0f\n");
    project
}

/// A copy of a package in `examples`, which depends on this checkout by path.
pub fn example(name: &str) -> Project {
    let project = Project::new(name);
    std::fs::remove_file(project.root().join("build.rs")).unwrap();
    project.command("cp").arg("-R").arg(repository().join("examples").join(name).join(".")).arg(".").ok();
    let manifest = project.read("Cargo.toml").replace("../..", repository().to_str().unwrap());
    project.write("Cargo.toml", manifest + "\n[profile.dev]\ndebug = \"line-tables-only\"\n");
    project
}

/// A `.npy` file of one dimension.
pub fn npy<const SIZE: usize>(kind: &str, elements: &[[u8; SIZE]]) -> Vec<u8> {
    let header = format!("{{'descr': '{kind}', 'fortran_order': False, 'shape': ({},), }}", elements.len());
    [&b"\x93NUMPY\x01\x00\x76\x00"[..], format!("{header:117}\n").as_bytes(), elements.as_flattened()].concat()
}
