//! The runtime's stand-in for NVIDIA's driver, for a project's commands to load.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use tune_tests::{Project, Run, repository};

pub struct StandIn {
    log: PathBuf,
    variables: Vec<(&'static str, OsString)>,
}

impl StandIn {
    /// A driver for this major version of CUDA.
    #[allow(clippy::disallowed_methods)]
    pub fn build(project: &Project, major: u32) -> Self {
        let folder = project.root().with_file_name("driver");
        fs::create_dir(&folder).unwrap();
        let (source, library) = (repository().join("tune-runtime/tests/cuda/driver.c"), folder.join("libcuda.so.1"));
        project.command("cc").args(["-shared", "-fPIC", "-o"]).args([&library, &source]).ok();
        std::os::unix::fs::symlink(&library, folder.join("libcuda.so")).unwrap();
        let inherited = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let path = std::env::join_paths([folder.clone()].into_iter().chain(std::env::split_paths(&inherited))).unwrap();
        let log = folder.join("log");
        let this = Self { log: log.clone(), variables: Vec::new() };
        this.set("LD_LIBRARY_PATH", path).set("STANDIN_LOG", log).set("STANDIN_VERSION", format!("{major}000"))
    }

    /// Adds one of the settings that `driver.c` lists.
    pub fn set(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    pub fn variables(&self) -> Vec<(&'static str, OsString)> {
        self.variables.clone()
    }

    /// What it has recorded since the last call.
    pub fn take_log(&self) -> String {
        let text = fs::read_to_string(&self.log).unwrap_or_default();
        fs::write(&self.log, "").unwrap();
        text
    }
}
