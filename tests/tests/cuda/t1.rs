//! `cargo tune t1` on a CUDA problem of Kernel Tuner's.

use serde_json::json;
use tune_tests::{Project, Run, Simulator};

const KERNEL: &str = r#"__constant__ float filter[4];
extern "C" __global__ void blur(const float *copy, float *y) {
    #pragma unroll loop_unroll_factor_i
    for (int i = 0; i < 4; i++)
        if (threadIdx.x < 8 && blockIdx.x + blockIdx.y == 0) y[threadIdx.x] += filter[i];
    if (filter[threadIdx.x % 4] != copy[threadIdx.x % 4]) __trap();
    if (block_size_x != 256) for (int i = 0; i < 100; i++) (void)*(volatile const float *)copy;
    static_assert(kernel_tuner && loop_unroll_factor_i == 2, "");
}
"#;

#[test]
fn a_problem_gets_its_grid_and_its_constant_memory() {
    let (project, driver) = (Project::new("cuda-t1"), Simulator::default());
    let problem = json!({
        "ConfigurationSpace": {"TuningParameters": [
            {"Name": "block_size_x", "Type": "int", "Values": "[64, 256]"},
            {"Name": "loop_unroll_factor_i", "Type": "int", "Values": "[2]"},
        ]},
        "KernelSpecification": {
            "Language": "CUDA", "KernelName": "blur", "KernelFile": "blur.cu", "CompilerOptions": ["-std=c++11"],
            "GlobalSize": {"X": "1"}, "LocalSize": {"X": "block_size_x"}, "SharedMemory": 48,
            "ProblemSize": [1000, 7], "GridDivX": ["block_size_x"], "GridDivY": ["2"],
            "Arguments": [
                {"Name": "filter", "Type": "float", "MemoryType": "Vector", "MemType": "Constant", "FillType": "Random", "Size": 4},
                {"Name": "y", "Type": "float", "MemoryType": "Vector", "FillType": "Constant", "FillValue": 1, "Size": 8},
            ],
        },
    });
    project.write("blur.cu", KERNEL).write("t1.json", problem.to_string());
    project.tune("t1 t1.json").envs(driver.variables()).ok().says(r#"best: {"block_size_x":256,"#).lacks("Rejected");
    let log = driver.take_log();
    for part in ["grid [16, 4, 1] block [64, 1, 1] shared 48", "grid [4, 4, 1] block [256, 1, 1] shared 48"] {
        assert!(log.contains(part), "no `{part}` in:\n{log}");
    }
}
