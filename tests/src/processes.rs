//! Finding and signalling a project's own processes.

use crate::{Project, Run};
use std::fs;
use std::process::Command;

/// The live workers that have this project's `TUNE_HOME`.
pub fn workers(project: &Project) -> Vec<u32> {
    let home = format!("TUNE_HOME={}\0", project.home().display());
    let is_worker = |id: &u32| {
        let variables =
            String::from_utf8_lossy(&fs::read(format!("/proc/{id}/environ")).unwrap_or_default()).into_owned();
        // A worker's own children, such as a linker, have its variables but another program.
        let program = fs::read_to_string(format!("/proc/{id}/comm")).unwrap_or_default();
        variables.contains(&home) && variables.contains("TUNE_WORKER=") && program.contains("cargo-tune")
    };
    let ids = fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    ids.filter(is_worker).collect()
}

/// Sends a signal, named as `kill` takes it.
pub fn signal(name: &str, id: u32) {
    Command::new("sh").args(["-c", &format!("kill -{name} {id}")]).ok();
}
