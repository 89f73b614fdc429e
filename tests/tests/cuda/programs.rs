//! The main job on the simulated GPU: tune, cache, embed, launch, and get the right answer.

use crate::manual::write_files;
use std::fs;
use std::process::Command;
use tune_tests::{Project, Run, Simulator, repository, samples};

/// The README's package, changed as it says for CUDA.
fn readme(name: &str) -> Project {
    let project = Project::new(name);
    write_files(&project, "README.md");
    project.features(&["cuda"], &["cuda"]).edit("src/main.rs", "opencl =", "portable =");
    project
}

/// A command on the simulator, through the script that users have.
fn simulated(project: &Project, command: &Command) -> Command {
    let mut script = project.command(repository().join("scripts/cuda-sim"));
    script.arg(command.get_program()).args(command.get_args()).env("TUNE_DEVICE", "cuda");
    script
}

#[test]
fn the_readmes_package_is_tuned_cached_embedded_and_right() {
    let project = readme("cuda-readme");
    project.edit("src/main.rs", "1 << 22", "1 << 16");
    simulated(&project, &project.tune("--evals 4")).ok().lacks("Rejected");
    project.tune("check").ok();
    let run = simulated(&project, &project.cargo("run")).env("TUNE_MODE", "locked").ok();
    run.says("tuned on this device for workload(n = 4096, a = 2.0)").says("embedded PTX").lacks("warning");
}

#[test]
#[ignore = "slow: `scripts/test-slow` runs it"]
fn the_readmes_commands_work_as_they_are_written() {
    let project = readme("cuda-readme-whole");
    simulated(&project, &project.cargo("run")).ok().says("tuned on this device");
    simulated(&project, &project.tune("")).ok().lacks("Rejected");
    project.tune("check").ok();
    simulated(&project, &project.tune("verify")).ok().says("right");
}

#[test]
fn tuning_gives_the_same_cache_each_time_and_no_gpu_borrows_from_it() {
    let (project, simulator) = (readme("cuda-repeat"), Simulator::default());
    project.edit("src/main.rs", "    workload(n = 1 << 22, a = 2.0),\n", "");
    let caches = [(); 2].map(|()| {
        _ = [project.root().join("tuning"), project.home()].map(fs::remove_dir_all);
        project.tune("--device cuda --evals 8").envs(simulator.variables()).ok();
        let workers = simulator.take_log().lines().filter(|line| *line == "context").count();
        assert_eq!(workers, 1, "with more, the search would follow the order in which they finish");
        // How often a finalist is timed follows the host's clock. Each of those times is the same.
        let cache = fs::read_to_string(&project.cache_files("saxpy")[0]).unwrap();
        cache.lines().filter(|line| !line.starts_with("samples")).collect::<Vec<_>>().join("\n")
    });
    assert_eq!(caches[0], caches[1]);
    assert!(caches[0].contains("kind = \"simulated-gpu\""), "{}", caches[0]);

    let rows = |device| project.tune("verify --quick --simulate").arg(device).ok();
    rows("cuda-simulated-gpu-4cu").says("Verified 2 of 2 rows");
    rows("cuda:gpu").says("Verified 1 of 1 row").says("default");
}

/// Doubles `x`, but in each case from 1 to 7 has a fault.
const PLANTED: &str = "__kernel void planted(uint n, __global const float *x, __global float *y) {
    __local float tile[64], unset[64];
    size_t i = get_global_id(0), id = get_local_id(0);
    tile[63 - id] = i < n ? x[i] : 0;
    if (CASE != 1) barrier(CLK_LOCAL_MEM_FENCE);
    float own = tile[63 - id], opposite = tile[id];
    barrier(CLK_LOCAL_MEM_FENCE);
    tile[id] = opposite;
    if (n == 0) unset[id] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i >= n) return;
    y[i] = own + tile[63 - id];
    if (CASE == 2) y[i] += unset[id];
    if (CASE == 3 && i == 0) y[n] = 0;
    if (CASE == 4) y[i + ((size_t)1 << 44)] = 0;
    if (CASE == 5) y[i] += ((volatile __local float *)tile)[id + 4096] * 0;
    if (CASE == 6) y[i] += *(volatile __global const float *)((__global const char *)x + 2) * 0;
    if (CASE == 7 && i == n / 2) y[i] += 1;
}";

#[test]
fn the_tuner_catches_each_planted_fault_and_outlives_it() {
    let project = Project::new("cuda-planted");
    project.write("planted.cl", PLANTED).write(
        "src/lib.rs",
        r#"#[tune_runtime::tunable(portable = "planted.cl", params(CASE = 0..=8), default(CASE = 0), workload(n = 4096))]
        fn planted(queue: &Queue, n: u32, #[len(n)] x: &Buffer<f32>, #[len(n)] #[out] y: &mut Buffer<f32>) -> Result<()> {
            unsafe { launch!(planted(n, x, y), global = n, local = 64) }
        }"#,
    );
    let simulator = Simulator::default();
    project.tune("--device cuda --strategy full").envs(simulator.variables()).ok();
    let cache = fs::read_to_string(&project.cache_files("planted")[0]).unwrap();
    let faults = ["wrong", "wrong", "out-of-bounds", "crash", "crash", "crash", "wrong"];
    for (case, fault) in (1..).zip(faults) {
        assert!(cache.contains(&format!("\"CASE={case}\", fault = \"{fault}\"")), "case {case} in:\n{cache}");
    }
    assert!(
        cache.contains("CASE=8") && !cache.contains("\"CASE=8\", fault") && !cache.contains("\"CASE=8\" = \""),
        "{cache}"
    );
}

/// Each program checks its own result.
#[test]
#[ignore = "slow: `scripts/test-slow` runs it"]
fn the_examples_are_tuned_and_right() {
    for name in ["choice", "convolution", "interop", "matmul", "nbody", "reduction", "saxpy", "spmv"] {
        let project = samples::example(name);
        let features = if name == "reduction" { "" } else { "--no-default-features --features cuda" };
        simulated(&project, &project.tune("--evals 3")).ok().lacks("Rejected");
        let program = if name == "interop" { "--bin with-cudarc" } else { "" };
        let mut run = simulated(&project, &project.cargo(&format!("run {features} {program}")));
        run.env("TUNE_MODE", "locked").ok().says(if name == "interop" { "squared" } else { "tuned on this device" });
    }
}
