//! A function with a cooperative launch is tuned, embedded, launched and captured.

use tune_tests::{Project, Run, Simulator};

const KERNEL: &str = "#include <cooperative_groups.h>
__global__ void reverse(unsigned n, float *y) {
    auto grid = cooperative_groups::this_grid();
    // This is what makes the smaller block win.
    if (blockDim.x > 32) for (volatile int spin = 0; spin < 20; spin++) {}
    unsigned i = grid.thread_rank();
    float opposite = i < n ? y[n - 1 - i] : 0;
    grid.sync();
    if (i < n) y[i] = opposite;
}";

/// The simulated GPU holds 128 blocks of either size at once.
const MAIN: &str = r#"use tune_runtime::cudarc::driver::{CudaContext, sys};
use tune_runtime::{Buffer, Queue, Result, tunable};

#[tunable(cuda = "reverse.cu", params(BLOCK = [32, 64]), default(BLOCK = 64), hide(BLOCK), workload(n = 1024))]
fn reverse(queue: &Queue, n: u32, #[len(n)] y: &mut Buffer<f32>, #[len(1)] #[out] mark: &mut Buffer<f32>) -> Result<()> {
    fill!(mark, 1.0);
    unsafe { launch!(reverse(n, y), global = n, local = BLOCK, cooperative = true) }
}

fn main() -> Result<()> {
    let stream = CudaContext::new(0).unwrap().new_stream().unwrap();
    let queue = unsafe { Queue::from_raw_cuda(stream.cu_stream() as usize) }?;
    for n in [4096, 4097, 8193, 100] {
        let values = Vec::from_iter((0..n).map(|at| at as f32));
        let (mut y, mut mark) = (queue.upload(&values)?, queue.zeros(1)?);
        if let Err(error) = reverse(&queue, n, &mut y, &mut mark) {
            assert_eq!((queue.download(&y)?, queue.download(&mark)?), (values, vec![0.0]));
            println!("{n}: {error}");
            continue;
        }
        assert!(queue.download(&y)?.iter().rev().eq(&values));
        println!("{n}: blocks of {}", reverse_tuning::explain(&queue, n)?.params.block);

        stream.begin_capture(sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
        reverse(&queue, n, &mut y, &mut mark)?;
        let graph = stream.end_capture(sys::CUgraphInstantiate_flags(0)).unwrap().unwrap();
        (0..3).for_each(|_| graph.launch().unwrap());
        assert_eq!(queue.download(&y)?, values);
    }
    Ok(())
}
"#;

#[test]
fn a_configuration_whose_grid_is_too_large_is_passed_over_for_that_call() {
    let (project, driver) = (Project::new("cuda-cooperative"), Simulator::default());
    project.features(&["cuda"], &["cuda"]).write("reverse.cu", KERNEL).write("src/main.rs", MAIN);
    project.tune("--device cuda -v").envs(driver.variables()).ok().lacks("Rejected").lacks("warning");
    let run = project.cargo("run").env("TUNE_MODE", "locked").envs(driver.variables()).ok();
    run.says("4096: blocks of 32").says("4097: blocks of 64").says("100: blocks of 32");
    run.says("8193: `reverse` cannot run").says("groups in a cooperative launch, and the limit is 128");

    project.edit("src/main.rs", ", cooperative = true", "").tune("check").fails().says("stale");
}
