//! Tuning, building and running CUDA programs. NVRTC is real, and the GPU is simulated.
#![cfg(target_os = "linux")]

mod cooperative;
mod programs;
mod sanitizer;
mod t1;
mod templates;
mod toolkits;

use std::fs;
use std::process::Command;
use tune_nvrtc::Compiler;
use tune_tests::{Project, Run, Simulator, samples};

/// A larger block is faster, but one of 128 threads faults.
const KERNEL: &str = "__constant__ float weights[4];
__global__ void heavy(float a, float *y) {
    extern __shared__ volatile float tile[];
    if (threadIdx.x > 0) return;
    for (int i = 0; i < 65536 / blockDim.x; i++) tile[i] = 1;
    // These are all live at once, so that a block of 1024 threads would need more registers than there are.
    float held[96];
    for (int i = 0; i < 96; i++) held[i] = tile[i];
    for (int i = 0; i < 96; i++) ((volatile float *)y)[i % 8] = held[95 - i] * a * weights[i % 4];
    if (blockDim.x == 128) y[1 << 28] = 0;
}
";

const MAIN: &str = r#"use tune_runtime::{Buffer, Queue, Result, tunable};

#[tunable(
    cuda = "heavy.cu",
    // With this a CUBIN has its PTX too, which is what the simulator runs.
    options = ["-lineinfo"],
    params(BLOCK = [64, 128, 256, 1024], KIB = [64, 240]),
    default(BLOCK = 64, KIB = 64),
    workload(a = 2.0),
)]
fn heavy(queue: &Queue, a: f32, #[len(4)] w: &Buffer<f32>, #[len(8)] #[out] y: &mut Buffer<f32>) -> Result<()> {
    // SAFETY: the simulator checks every access.
    unsafe { launch!(heavy(a, y), groups = 3, local = BLOCK, shared = KIB * 1024, symbols(weights = w)) }
}

fn main() -> Result<()> {
    let queue = Queue::open()?;
    println!("{}", heavy_tuning::explain(&queue, 2.0)?);
    let mut y = queue.upload(&[1.0; 8])?;
    heavy(&queue, 2.0, &queue.upload(&[1.0, 2.0, 3.0, 4.0])?, &mut y)?;
    assert_eq!(queue.download(&y)?, [2.0, 4.0, 6.0, 8.0, 2.0, 4.0, 6.0, 8.0]);
    Ok(())
}
"#;

/// `None`, with the reason printed, where NVRTC is not installed. CI must have it.
#[allow(clippy::disallowed_methods)]
pub fn nvrtc() -> Option<&'static Compiler> {
    let skip = |why: &String| {
        assert!(std::env::var_os("CI").is_none(), "{why}");
        eprintln!("skipped: {why}");
    };
    Compiler::any().inspect_err(skip).ok()
}

/// Keeps NVRTC from this build script alone. cudarc watches the same variables, so setting them for Cargo would
/// compile it again, and the whole tuner after it.
const BUILD_SCRIPT: &str = r#"fn main() {
    println!("cargo::rerun-if-env-changed=EMPTY_TOOLKIT");
    if let Some(folder) = std::env::var_os("EMPTY_TOOLKIT") {
        for name in ["CUDA_ROOT", "CUDA_PATH", "CUDA_HOME"] {
            // SAFETY: there is no other thread yet.
            unsafe { std::env::set_var(name, &folder) };
        }
    }
    tune_build::run();
}
"#;

/// A program for CUDA alone, and a simulator that stands for a GPU which NVRTC makes machine code for.
fn heavy(name: &str) -> (Project, Simulator) {
    let project = Project::new(name);
    project.features(&["cuda"], &["cuda"]).write("heavy.cu", KERNEL).write("src/main.rs", MAIN);
    project.write("build.rs", BUILD_SCRIPT);
    (project, Simulator::default().set("CUDA_SIM_ARCH", "80"))
}

/// With this, NVRTC is looked for only where it is not.
fn no_nvrtc(project: &Project) -> [(&'static str, std::path::PathBuf); 3] {
    ["CUDA_ROOT", "CUDA_PATH", "CUDA_HOME"].map(|name| (name, project.no_platforms()))
}

/// A build that cannot find NVRTC.
fn build_without_nvrtc(project: &Project) -> Command {
    let mut build = project.cargo("build");
    build.env("EMPTY_TOOLKIT", project.no_platforms());
    build
}

#[test]
fn a_build_prunes_survives_a_fault_and_ships_without_nvrtc_or_opencl() {
    let (project, driver) = heavy("cuda-auto");
    project.cargo("build").envs(driver.variables()).ok().lacks("its defaults");
    let outcome = |config: &str| {
        let records = project.journal();
        records.iter().rfind(|record| record["config"] == config).map(ToString::to_string).unwrap_or_default()
    };
    assert!(outcome("BLOCK=128 KIB=64").contains("CUDA_ERROR_ILLEGAL_ADDRESS"), "{:?}", project.journal());
    assert!(outcome("BLOCK=1024 KIB=64").contains("asks for 1024 work-items in a group"), "{:?}", project.journal());
    let log = driver.take_log();
    assert!(!log.contains("block [1024") && !log.contains("shared 245760"), "what cannot fit is not launched:\n{log}");

    let run = project.command(project.program()).envs(driver.variables()).envs(no_nvrtc(&project)).ok();
    run.says("BLOCK = 256, KIB = 64").says("tuned on this device").says("loaded from an embedded binary");
    let log = driver.take_log();
    for line in ["load cubin 80", "allow 65536", "grid [3, 1, 1] block [256, 1, 1] shared 65536"] {
        assert!(log.contains(line), "no `{line}` in:\n{log}");
    }
    project.command("ldd").arg(project.program()).ok().lacks("OpenCL").lacks("cuda").lacks("nvrtc");
}

#[test]
fn a_build_with_no_gpu_embeds_a_cubin_for_each_cached_architecture_and_ptx_for_the_rest() {
    let (project, driver) = heavy("cuda-cached");
    for architecture in ["80", "90"] {
        // As on many clusters, the GPU takes one process at a time.
        let mut tune = project.tune("--device cuda --jobs 4");
        tune.envs(driver.variables()).env("CUDA_SIM_ARCH", architecture).env("CUDA_SIM_EXCLUSIVE", "lock").ok();
    }
    assert_eq!(project.winners().iter().filter(|winner| winner["params"]["BLOCK"] == 256).count(), 2);
    project.cargo("build").env("TUNE_MODE", "locked").ok().lacks("warning");
    let on = |architecture| {
        let mut command = project.command(project.program());
        command.envs(driver.variables()).envs(no_nvrtc(&project)).env("CUDA_SIM_ARCH", architecture);
        command
    };
    let (binary, ptx) = ("an embedded binary", "embedded PTX");
    for (architecture, form, loaded) in [
        ("80", binary, "cubin 80"),
        ("86", binary, "cubin 80"),
        ("90", binary, "cubin 90"),
        ("75", ptx, "ptx"),
        ("120", ptx, "ptx"),
    ] {
        driver.take_log();
        on(architecture).ok().says("BLOCK = 256").says(form);
        assert!(driver.take_log().contains(&format!("load {loaded}")), "sm_{architecture}");
    }
    if nvrtc().is_some_and(|nvrtc| nvrtc.installation().major() == 13) && Compiler::for_device(12, 80).is_err() {
        on("80").env("CUDA_SIM_VERSION", "12080").fails().says("the embedded code is for CUDA 13").says("nvrtc-cu12");
    }

    // Without NVRTC the build embeds only source, which a machine that has NVRTC compiles.
    build_without_nvrtc(&project).env("TUNE_MODE", "locked").ok().lacks("warning");
    project.command(project.program()).envs(driver.variables()).ok().says("BLOCK = 256").says("compiled from source");
    on("80").fails().says("NVRTC was not found").says("pip install");
}

#[test]
fn a_missing_driver_or_nvrtc_and_a_broken_kernel_are_each_named() {
    let (project, driver) = heavy("cuda-missing");
    let no_gpu = [("CUDA_VISIBLE_DEVICES", "-1")];
    project.cargo("build").envs(no_gpu).ok().says("`heavy` uses its defaults").says("no device was found");
    project.command(project.program()).envs(no_gpu).fails().says("CUDA was skipped");

    let build = build_without_nvrtc(&project).envs(driver.variables()).ok();
    build.says("NVRTC was not found").says("pip install").says("`heavy` uses its defaults");
    let mut tune = project.tune("--device cuda");
    tune.envs(driver.variables()).envs(no_nvrtc(&project)).fails().says("NVRTC was not found");
    assert!(project.journal().is_empty(), "no configuration is blamed");

    project.edit("heavy.cu", "* a *", "* b *");
    project.cargo("build").envs(no_gpu).ok().says("cannot compile `heavy`").says("heavy.cu(9): error");
}

#[test]
fn one_portable_kernel_serves_both_back_ends_in_one_program() {
    let (project, driver) = (samples::scale("cuda-both"), Simulator::default());
    project.tune("").ok();
    project.features(&["cuda", "opencl"], &["opencl"]).edit("src/main.rs", "opencl =", "portable =");
    project.tune("check").ok();
    project.cargo("build").envs(driver.variables()).ok().lacks("warning");
    let on = |device| project.command(project.program()).envs(driver.variables()).env("TUNE_DEVICE", device).ok();
    on("opencl").says("tuned on this device").says("an embedded binary");
    on("").says("on cuda:").says("the default").says("embedded PTX");
    assert!(driver.take_log().contains("launch scale"));

    let has_cuda = || fs::read(project.program()).unwrap().windows(8).any(|bytes| bytes == b"__opencl");
    assert!(has_cuda());
    project.features(&["opencl"], &["opencl"]).cargo("build").ok();
    assert!(!has_cuda(), "a program for OpenCL alone carries nothing for CUDA");

    project.edit("kernels/scale.cl", "    size_t i", "    __local float a[4], *p;\n    size_t i");
    project.cargo("build").fails().says("kernels/scale.cl:3: ").says("`opencl =` instead of `portable =`");
}
