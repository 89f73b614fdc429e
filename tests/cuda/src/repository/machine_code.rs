//! Each compiles to a GPU's machine code, which the simulator does not ask for.

use crate::process::on_simulator;
use std::sync::Mutex;
use tune_core::Backend;
use tune_core::tuning::Config;
use tune_nvrtc::{Code, Compiler};
use tune_project::instance::Instance;
use tune_project::launches::drawn_config;
use tune_spec::eval::{Env, Properties};

/// What every NVIDIA GPU offers to a kernel that declares its shared memory.
const GPU: Properties =
    Properties { max_group_size: 1024, local_memory: 48 << 10, compute_units: 108, vector_bytes: 4, is_gpu: true };

/// The default, and of a thousand draws the valid one that differs from it most, so that other `#if`s are taken.
fn configs(problem: &Instance) -> Vec<Config> {
    let (function, instance) = (problem.function(), &problem.types[..]);
    let default = function.default_config(instance).unwrap();
    let Some(workload) = function.workloads.first() else { return vec![default] };
    let args = function.arguments(workload, instance);
    let draw = |number| drawn_config(function, instance, number);
    let is_valid = |config: &Config| {
        function.constants(config, instance).is_ok_and(|constants| {
            let env = Env { constants: &constants, args: &args, instance, device: GPU, ..Env::default() };
            function.broken_requirement(&env).is_none()
        })
    };
    let distance = |config: &Config| config.0.iter().zip(&default.0).filter(|(a, b)| a != b).count();
    let other = (0..1000).map(draw).filter(is_valid).max_by_key(distance).filter(|other| *other != default);
    [default].into_iter().chain(other).collect()
}

fn compile(nvrtc: &Compiler, problem: &Instance, config: &Config, architecture: u32) {
    let variant = problem.function().workload_variant(config, &problem.types, 0).unwrap_or_default();
    let source = problem.candidate(&problem.subject, config, &variant);
    let options = problem.options(&problem.subject);
    let kernels: Vec<&str> = problem.function().plan.kernels.iter().map(String::as_str).collect();
    let what = format!("`{}` [{}] for sm_{architecture}", problem.label(), problem.function().config_text(config));
    let output = nvrtc.compile(&source, &options, &kernels, Code::Cubin(architecture));
    let image = output.unwrap_or_else(|log| panic!("{what} does not compile:\n{log}")).image;
    assert!(image.code.starts_with(b"\x7fELF") && image.kernels.iter().any(Option::is_some), "{what} has no kernel");
}

#[test]
fn every_kernel_compiles_to_sm_80_and_sm_90() {
    // This is only for the NVRTC that comes with the simulator.
    on_simulator(&[], compile_all);
}

fn compile_all() {
    let (nvrtc, packages) = (Compiler::any().unwrap(), super::packages());
    let mut work = Vec::new();
    for package in &packages {
        for tunable in package.functions.iter().filter(|one| one.function.kernels_for(Backend::Cuda).is_some()) {
            let problems = tunable.instances.as_ref().unwrap().iter().map(|one| &one.instance);
            let problems: Vec<_> = problems.filter(|problem| problem.backend == Backend::Cuda).collect();
            // Each element type and each architecture is compiled for, but not every pair of them.
            for (turn, problem) in problems.iter().cycle().take(problems.len().max(2)).enumerate() {
                let configs = configs(problem);
                let (config, architecture) = [(&configs[0], 80), (&configs[configs.len() - 1], 90)][turn % 2];
                work.push((*problem, config.clone(), architecture));
            }
        }
    }
    for name in ["saxpy", "matmul"] {
        assert!(work.iter().any(|(problem, ..)| problem.function().name == name), "the scan misses `{name}`");
    }
    let work = Mutex::new(work);
    let next = || work.lock().unwrap().pop();
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                std::iter::from_fn(next).for_each(|(problem, config, sm)| compile(nvrtc, problem, &config, sm))
            });
        }
    });
}
