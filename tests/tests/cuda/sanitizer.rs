//! `cargo tune verify --sanitize`, with a script in the place of compute-sanitizer.

use super::no_nvrtc;
use crate::verify::row;
use tune_tests::{Project, Run, Simulator};

const KERNEL: &str = "__global__ void zero(float *y) {
    y[threadIdx.x % 8] = 0;
}
";

const LIBRARY: &str = r#"#[tune_runtime::tunable(cuda = "kernels/zero.cu", params(BLOCK = [32, 64, 128, 256]), default(BLOCK = 256), workload())]
fn zero(queue: &Queue, #[len(8)] #[out] y: &mut Buffer<f32>) -> Result<()> {
    unsafe { launch!(zero(y), groups = 1, local = BLOCK) }
}
"#;

/// Each tool objects to one size of block. Like the real one, it has written its log only some time after the worker.
/// It hands the worker neither its standard input nor its standard output.
const SANITIZER: &str = r#"#!/bin/sh
while [ "${1#--}" != "$1" ]; do
    case $1 in --tool) tool=$2 ;; --log-file) log=$2 ;; esac
    shift 2
done
[ "$REFUSE" != to-start ] || { echo 'no worker today' >&2; exit 3; }
CUDA_SIM_LOG=$log.driver "$@" </dev/null >/dev/null || exit
sleep 0.05
{
    echo COMPUTE-SANITIZER
    case $tool$REFUSE:$(cat "$log.driver") in
    *refuse:*) echo 'Error: Device not supported' ;;
    memcheck:*'block [64,'*) printf 'Invalid __global__ read of size 4 bytes\n    at zero(float *)+0x90 in zero.cu:2\n    by thread (9,0,0)\n' ;;
    racecheck:*'block [128,'*) printf 'Error: Race reported between Write access at zero(float *)+0x9 in zero.cu:1\n    and Read access at zero(float *)+0x10 in zero.cu:2 [4 hazards]\n' ;;
    synccheck:*'block [32,'*) printf 'Barrier error detected. Divergent thread(s) in block\n    at zero(float *)+0x90 in zero.cu:3\n' ;;
    esac
    echo 'ERROR SUMMARY: some errors'
} | sed 's/^/========= /' >"$log"
rm "$log.driver"
"#;

#[test]
fn each_tools_finding_goes_to_its_row() {
    let project = Project::new("compute-sanitizer");
    project.write("kernels/zero.cu", KERNEL).write("src/lib.rs", LIBRARY).write("bin/compute-sanitizer", SANITIZER);
    project.command("chmod").args(["+x", "bin/compute-sanitizer"]).ok();
    let driver = Simulator::default().set("PATH", format!("{}:/usr/bin:/bin", project.root().join("bin").display()));
    let tune = |words: &str| {
        let mut command = project.tune(words);
        command.envs(driver.variables()).env("TUNE_DEVICE", "cuda");
        command
    };
    tune("").ok();

    let found = tune("verify --sanitize -j 1").fails();
    found.says("3 of 4 rows failed").says("--> kernels/zero.cu:2: y[threadIdx.x % 8] = 0;");
    for (block, cells) in
        [(32, "right DIVERGENT BARRIER"), (64, "right BAD READ"), (128, "right RACE"), (256, "is the reference clean")]
    {
        assert_eq!(row(&found, "zero", &format!("BLOCK={block}")), format!("own {cells} BLOCK={block}"));
    }

    let refused = tune("verify --sanitize --quick").env("REFUSE", "refuse").fails();
    refused.says("could not be checked: compute-sanitizer says: Error: Device not supported").lacks("clean");
    let unstarted = tune("verify --sanitize --quick").env("REFUSE", "to-start").fails();
    unstarted.says("could not be checked").says("no worker today").lacks("clean");
    let missing = tune("verify --sanitize").env("PATH", project.no_platforms()).envs(no_nvrtc(&project)).fails();
    missing.says("compute-sanitizer, which checks CUDA kernels, is neither on PATH").says("install the CUDA toolkit");
    tune("verify --simulate all").fails().says("its kernel is CUDA's own").says("no row was checked");
}
