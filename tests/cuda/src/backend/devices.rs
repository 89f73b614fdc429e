//! Finding the driver, its device and NVRTC.

use crate::kernel::{Kernel, ONE};
use crate::process::{in_process, logged, on_simulator};
use std::fs;
use std::process::Command;
use tune_nvrtc::Compiler;
use tune_runtime::driver::DeviceExt;
use tune_runtime::{Device, DeviceKind, ErrorKind, Queue};
use tune_tests::{Run, Simulator, repository};

#[test]
fn a_device_is_described_without_a_context() {
    on_simulator(&[("CUDA_SIM_VERSION", "12040"), ("CUDA_SIM_ARCH", "86")], || {
        let device = Device::find("cuda").unwrap();
        assert_eq!((&*device.id(), device.driver()), ("cuda-simulated-gpu-sm-86-4cu", "12.4"));
        assert_eq!((&*device.info().architecture, device.local_memory()), ("sm_86", 227 << 10));
        assert_eq!((device.info().max_group_sides[2], device.info().max_groups[1]), (64, 65535));
        assert_eq!(logged(), [""; 0]);
    });
}

#[test]
fn the_simulator_is_a_type_of_its_own_that_gpu_selects() {
    on_simulator(&[], || {
        let device = Device::find("gpu").unwrap();
        assert_eq!((&*device.id(), device.kind()), ("cuda-simulated-gpu-4cu", DeviceKind::SimulatedGpu));
    });
}

#[test]
fn an_unusable_driver_is_an_error_that_says_why() {
    for (variable, why) in
        [(("CUDA_VISIBLE_DEVICES", "-1"), "cuInit failed"), (("CUDA_SIM_VERSION", "11080"), "CUDA 11.8")]
    {
        in_process(why, &[variable], || {
            let error = Device::find("cuda").unwrap_err();
            assert!(error.kind() == ErrorKind::NoDevice && error.to_string().contains(why), "{error}");
        });
    }
}

#[test]
fn no_driver_is_an_error() {
    match Device::find("cuda") {
        Ok(device) => eprintln!("skipped: this machine has {device}"),
        Err(error) => assert!(error.to_string().contains("CUDA was skipped"), "{error}"),
    }
}

#[test]
fn no_nvrtc_is_an_error_with_the_cure() {
    let nowhere =
        [("CUDA_ROOT", "/no/such/toolkit"), ("CUDA_PATH", ""), ("CUDA_HOME", ""), ("CUDA_SIM_VERSION", "12000")];
    on_simulator(&nowhere, || {
        let error = Kernel::compile("", "").err().unwrap().to_string();
        assert!(error.contains("needs NVRTC 12") && error.contains("pip install nvidia-cuda-nvrtc-cu12"), "{error}");
    });
}

#[test]
fn the_toolkits_stub_on_the_library_path_is_passed_over() {
    let folder = tempfile::tempdir().unwrap();
    let stub = "int cuInit(unsigned flags) { return 34; } int cuDriverGetVersion(int *version) { return 34; }";
    fs::write(folder.path().join("stub.c"), stub).unwrap();
    Command::new("cc").args(["-shared", "-fPIC", "-o", "libcuda.so", "stub.c"]).current_dir(&folder).ok();
    on_simulator(&[("LD_LIBRARY_PATH", &format!("{}:{}", folder.path().display(), Simulator::library_path()))], || {
        let queue = Queue::on(&Device::find("cuda").unwrap()).unwrap();
        assert_eq!(queue.download(&queue.upload(&[7u8]).unwrap()).unwrap(), [7]);
    });
}

#[test]
fn a_gpu_gets_its_own_machine_code_and_one_newer_than_nvrtc_gets_ptx() {
    for (architecture, loaded) in [("86", "load cubin 86"), ("990", "load ptx")] {
        in_process(architecture, &[("CUDA_SIM_ARCH", architecture)], || {
            let mut kernel = Kernel::compile("__global__ void k() {}", "-lineinfo").unwrap();
            assert!(logged().iter().any(|line| line.starts_with(loaded)));
            kernel.launch(ONE).unwrap();
        });
    }
}

#[test]
fn an_image_is_refused_with_the_way_round() {
    on_simulator(&[], || {
        let error = Queue::on(&Device::find("cuda").unwrap()).unwrap().zeros_image::<f32>(2, 2).unwrap_err();
        assert!(error.to_string().contains("has no images\nhelp: open an OpenCL device"), "{error}");
    });
}

/// A later `cuda.h` may name more. This then fails, and says which.
#[test]
fn every_error_after_which_cuda_h_asks_for_a_new_process_is_known_as_one() {
    on_simulator(&[], || {
        let folders = Compiler::any().unwrap().includes().iter().map(|option| option.split_once('=').unwrap().1);
        let header = folders.filter_map(|folder| fs::read_to_string(format!("{folder}/cuda.h")).ok()).next().unwrap();
        let known = fs::read_to_string(repository().join("tune-runtime/src/backend/cuda/api.rs")).unwrap();
        let entries = header.split("/**").filter_map(|entry| entry.split_once("*/"));
        let fatal = entries.filter(|(about, _)| about.contains("relaunched")).filter_map(|(_, declared)| {
            let (name, code) = declared.trim().strip_prefix("CUDA_ERROR_")?.split_once('=')?;
            Some(format!("{} // {}", code.trim(), name.trim()))
        });
        let (listed, missing): (Vec<_>, Vec<_>) = fatal.partition(|line| known.contains(line));
        assert!(listed.len() >= 12 && missing.is_empty(), "{listed:?} are known, and {missing:?} are not");
    });
}
