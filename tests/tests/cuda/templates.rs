//! A template's instance is tuned, embedded and compiled at run time, and a hidden parameter compiles nothing.

use super::no_nvrtc;
use tune_tests::{Project, Run, Simulator};

/// `T` and `BLOCK` are the template's own names, and `UNROLL` is a macro too, which a call's argument sets.
const KERNEL: &str = "#include \"float.h\"
namespace ops {
template <typename T, int BLOCK, int TIMES> __global__ void clamp(T most, T *x) {
    static_assert(TIMES == UNROLL, \"\");
    for (int i = blockIdx.x * BLOCK + threadIdx.x; i < 1024; i += gridDim.x * BLOCK) x[i] = min(most, (T)FLT_MAX) * TIMES;
}
}";

const MAIN: &str = r#"use tune_runtime::{Buffer, Queue, Result, tunable};

#[tunable(
    cuda = "clamp.cu",
    types(T = [f64]),
    params(BLOCK = [32, 64], GRID = 1..=14),
    define(UNROLL = if wide { 5 } else { 3 }),
    hide(GRID),
    workload(most = 1.0, wide = false),
)]
fn clamp<T>(queue: &Queue, most: T, wide: bool, #[len(1024)] x: &mut Buffer<T>) -> Result<()> {
    unsafe { launch!(ops::clamp::<T, BLOCK, UNROLL>(most, x), groups = GRID, local = BLOCK) }
}

fn main() -> Result<()> {
    let queue = Queue::open()?;
    let mut x = queue.upload(&[0f64; 1024])?;
    match std::env::args().nth(1) {
        None => clamp(&queue, 1.0, false, &mut x)?,
        Some(_) => clamp_tuning::with_params(&queue, clamp_tuning::Params { block: 64, grid: 13 }, 1.0, true, &mut x)?,
    }
    println!("the sum is {}.", queue.download(&x)?.iter().sum::<f64>());
    Ok(())
}
"#;

#[test]
fn an_instance_is_tuned_embedded_and_compiled_at_run_time() {
    let project = Project::new("cuda-template");
    project.features(&["cuda"], &["cuda"]).write("clamp.cu", KERNEL).write("src/main.rs", MAIN);
    let driver = Simulator::default();
    project.tune("--device cuda --jobs 1 --strategy full").envs(driver.variables()).ok().lacks("Rejected");
    let log = driver.take_log();
    // Each `BLOCK` has one for each value of `wide`.
    assert_eq!((project.journal().len() >= 28, log.matches("load ptx").count()), (true, 2 * 2));

    project.cargo("build").env("TUNE_MODE", "locked").envs(driver.variables()).ok().lacks("cannot compile");
    project.command(project.program()).envs(driver.variables()).envs(no_nvrtc(&project)).ok().says("is 3072.");
    assert!(driver.take_log().contains("_ZN3ops5clampIdLi"));
    project.command(project.program()).arg("other").envs(driver.variables()).ok().says("is 5120.");
    assert!(driver.take_log().contains("_ZN3ops5clampIdLi64ELi5EE"));
}
