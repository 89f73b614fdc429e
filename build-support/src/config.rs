//! What a build script can set.

use std::fmt;

/// Where a build's constants come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// The cache, and what it lacks for this machine's device is tuned. With no device, when cross-compiling and on
    /// docs.rs, this is the same as [`Mode::Offline`].
    #[default]
    Auto,
    /// The cache's fresh entries, or else the defaults and a warning. No device is opened. For published libraries.
    Offline,
    /// The same, but a function with no fresh entry fails the build. For release builds and CI.
    Locked,
    /// The defaults: no device and no cache.
    Defaults,
}

impl Mode {
    pub(crate) fn parse(text: &str) -> Result<Self, Error> {
        Ok(match text.to_ascii_lowercase().as_str() {
            "auto" => Self::Auto,
            "offline" => Self::Offline,
            "locked" => Self::Locked,
            "defaults" => Self::Defaults,
            _ => return Err(Error(format!("TUNE_MODE is `{text}`; use `auto`, `offline`, `locked` or `defaults`"))),
        })
    }
}

/// Reads a number of seconds from the variable or setting `name`.
pub fn seconds(name: &str, text: &str) -> Result<std::time::Duration, Error> {
    let parsed = text.trim().parse().ok().and_then(|seconds| std::time::Duration::try_from_secs_f64(seconds).ok());
    parsed.ok_or_else(|| Error(format!("{name} is `{text}`; give a number of seconds, such as 30 or 0.5")))
}

/// The settings of a build script.
///
/// ```no_run
/// use tune_build::{Config, Mode};
///
/// Config::new().mode(Mode::Auto).seconds(30).run();
/// ```
#[derive(Clone, Debug, Default)]
#[must_use = "nothing happens until `run` is called"]
pub struct Config {
    pub(crate) mode: Mode,
    pub(crate) seconds: Option<f64>,
}

impl Config {
    /// [`Mode::Auto`], with 15 seconds in a debug build and 90 in a release build.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the mode. `TUNE_MODE` overrides it.
    pub fn mode(mut self, mode: Mode) -> Self {
        self.mode = mode;
        self
    }

    /// Sets the budget for tuning the whole package, summed over all builds. `TUNE_SECONDS` overrides it.
    pub fn seconds(mut self, seconds: impl Into<f64>) -> Self {
        self.seconds = Some(seconds.into());
        self
    }

    /// Writes the tables, and fails the build if it cannot. See [`run`](crate::run).
    pub fn run(self) {
        if let Err(error) = self.try_run() {
            error.0.lines().for_each(|line| println!("cargo::error={line}"));
            std::process::exit(1);
        }
    }

    /// The same, but returns the error.
    ///
    /// A mistake in one function is not such an error: the compiler reports it, at that function.
    pub fn try_run(self) -> Result<(), Error> {
        #[cfg(feature = "_engine")]
        tune_engine::serve_if_worker();
        crate::script::run(&self)
    }
}

/// Why a build script could not write its tables.
#[derive(Debug)]
pub struct Error(pub(crate) String);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}
