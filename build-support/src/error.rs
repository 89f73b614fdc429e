//! Why a build script fails.

use std::path::PathBuf;
use std::{fmt, io};
use tune_project::program::calls::CallsError;
use tune_project::settings::SettingError;

/// Why a build script could not write its tables.
#[derive(Debug)]
pub struct Error(Cause);

/// Kept private, so that causes may come and go without a break.
#[derive(Debug)]
pub(crate) enum Cause {
    /// Cargo has not set this variable.
    NotABuildScript(&'static str),
    Setting(SettingError),
    Calls(CallsError),
    /// What is amiss with recorded calls, in the mode that allows none of it.
    Locked(Vec<String>),
    Write {
        path: PathBuf,
        cause: io::Error,
    },
    /// The script cannot be started again as a worker.
    #[cfg(feature = "tuner")]
    NoProgram(io::Error),
}

impl From<Cause> for Error {
    fn from(cause: Cause) -> Self {
        Self(cause)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Cause::NotABuildScript(name) => write!(f, "{name} is not set; call `tune_build::run()` from build.rs"),
            Cause::Setting(cause) => write!(f, "{cause}"),
            Cause::Calls(cause) => write!(f, "{cause}"),
            Cause::Locked(messages) => write!(f, "the mode is `locked`, and {}", messages.join("\n")),
            Cause::Write { path, cause } => write!(f, "cannot write {}: {cause}", path.display()),
            #[cfg(feature = "tuner")]
            Cause::NoProgram(cause) => write!(f, "cannot find the build script: {cause}"),
        }
    }
}

impl std::error::Error for Error {}
