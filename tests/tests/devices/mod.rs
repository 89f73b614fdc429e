//! One package on many devices: which row a launch takes, and how results from several machines come together.

mod machines;
mod selection;
mod slurm;
mod submit;

use std::path::{Path, PathBuf};
use tune_tests::{Project, samples::WAIT};

/// At the workloads, its time is far shorter with each larger `GROUP`, so the winner is known.
/// `-DBROKEN=N` breaks one `GROUP`.
const KERNEL: &str = r#"#if GROUP == BROKEN
#error this compiler cannot do it
#endif
__kernel void double_up(uint n, __global const float *x, __global float *y) {
    size_t i = get_global_id(0);
    if (i >= n) return;
    WAIT(n < 512 ? 0 : 256 / GROUP)
    y[i] = 2 * x[i];
}
"#;

/// Checks three launches at each size on its command line, and prints `explain`.
const MAIN: &str = r#"use tune_runtime::{Buffer, Queue, Result, tunable};

#[tunable(
    opencl = "double.cl",
    params(GROUP = [2, 8, 32, 128, 512]),
    default(GROUP = 128),
    require(n != 77 || GROUP < 100, n != 13),
    workload(n = 512),
    workload(n = 4096),
)]
fn double(queue: &Queue, n: u32, #[len(n)] x: &Buffer<f32>, #[len(n)] #[out] y: &mut Buffer<f32>) -> Result<()> {
    // SAFETY: the kernel takes these types, and stays below n.
    unsafe { launch!(double_up(n, x, y), global = n, local = GROUP) }
}

fn main() -> Result<()> {
    let queue = Queue::open()?;
    for n in std::env::args().skip(1).map(|n| n.parse::<usize>().unwrap()) {
        let (x, mut y) = (queue.upload(&vec![1.5f32; n])?, queue.upload(&vec![0.0f32; n])?);
        (0..3).try_for_each(|_| double(&queue, n as u32, &x, &mut y))?;
        assert_eq!(queue.download(&y)?, vec![3.0; n]);
        let choice = double_tuning::explain(&queue, n as u32)?;
        println!("{n}: {:?} {} {}\n{choice}", choice.matched, choice.params.group, choice.workload.unwrap_or("-"));
    }
    Ok(())
}
"#;

/// A program with one function, `double`. It is never tuned by a build.
fn double(name: &str) -> Project {
    let project = Project::new(name);
    project.write("double.cl", [WAIT, KERNEL].concat()).write("src/main.rs", MAIN);
    project.write("build.rs", "fn main() { tune_build::Config::new().mode(tune_build::Mode::Offline).run(); }\n");
    project
}

/// A folder for `OCL_ICD_VENDORS` with Oclgrind, a simulator that reports bad memory accesses, and maybe PoCL.
pub fn with_oclgrind(project: &Project, and_pocl: bool) -> PathBuf {
    let library = "/usr/lib/oclgrind/liboclgrind-rt-icd.so";
    assert!(Path::new(library).exists(), "Oclgrind is not installed; `scripts/setup tests` does that");
    let folder = project.root().with_file_name(format!("vendors-{and_pocl}"));
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("oclgrind.icd"), library).unwrap();
    if and_pocl {
        std::fs::copy("/etc/OpenCL/vendors/pocl.icd", folder.join("pocl.icd")).unwrap();
    }
    folder
}
