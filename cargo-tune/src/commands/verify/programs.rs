//! Finds the sanitizers.

use anyhow::{Result, anyhow};
use std::env;
use std::path::PathBuf;
use tune_core::SanitizerKind;
use tune_engine::Device;
use tune_engine::sanitizer::Program;
use tune_sdk::{Library, Os};

/// The sanitizer that checks a device's kernels.
pub(super) fn for_device(device: &Device) -> Result<Program> {
    let backend = device.backend().capabilities();
    match backend.sanitizer {
        Some(SanitizerKind::Oclgrind) => oclgrind().map(Program::Oclgrind),
        Some(SanitizerKind::ComputeSanitizer) => Ok(Program::ComputeSanitizer(compute_sanitizer()?, device.clone())),
        None => Err(anyhow!("there is no sanitizer for {}\nhelp: leave out `--sanitize`", backend.title)),
    }
}

pub(super) fn oclgrind() -> Result<PathBuf> {
    on_path("oclgrind").ok_or_else(|| {
        anyhow!(
            "Oclgrind, which checks OpenCL kernels, is not on PATH\n\
             help: install it: `sudo apt-get install oclgrind` on Debian and Ubuntu"
        )
    })
}

/// On `PATH`, or else in an installation of CUDA.
fn compute_sanitizer() -> Result<PathBuf> {
    const NAME: &str = "compute-sanitizer";
    let in_toolkit = || {
        // A search for libraries looks in `bin` too, since Windows has them there.
        let program = Library::loaded(NAME).file(Os::Linux, NAME).file(Os::Windows, format!("{NAME}.bat"));
        Some(tune_sdk::cuda::sdk().library(program).find().ok()?.library(NAME)?.to_owned())
    };
    on_path(NAME).or_else(in_toolkit).ok_or_else(|| {
        anyhow!(
            "{NAME}, which checks CUDA kernels, is neither on PATH nor in an installation of CUDA\n\
             help: install the CUDA toolkit, which has it, and put its `bin` on PATH"
        )
    })
}

#[allow(clippy::disallowed_methods, reason = "no build depends on where a command finds a program")]
fn on_path(name: &str) -> Option<PathBuf> {
    let file = format!("{name}{}", env::consts::EXE_SUFFIX);
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(&file)).find(|path| path.is_file())
}
