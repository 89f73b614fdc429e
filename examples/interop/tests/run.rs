//! Each program checks its own result.

use std::process::Command;

fn run(program: &str, backend: &str) {
    let output = Command::new(program).env("TUNE_DEVICE", backend).output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(
        output.status.success() && said.starts_with("squared") && said.contains(&format!(" on {backend}:")),
        "{output:?}"
    );
}

#[cfg(feature = "opencl")]
#[test]
fn on_opencl() {
    run(env!("CARGO_BIN_EXE_with-ocl"), "opencl");
    run(env!("CARGO_BIN_EXE_with-opencl3"), "opencl");
    run(env!("CARGO_BIN_EXE_with-slices"), "opencl");
    run(env!("CARGO_BIN_EXE_streaming"), "opencl");
}

#[cfg(feature = "cuda")]
#[test]
#[ignore = "needs an NVIDIA GPU"]
fn on_cuda() {
    run(env!("CARGO_BIN_EXE_with-cudarc"), "cuda");
    run(env!("CARGO_BIN_EXE_with-raw-cuda"), "cuda");
    run(env!("CARGO_BIN_EXE_with-slices"), "cuda");
    run(env!("CARGO_BIN_EXE_streaming"), "cuda");
}
