//! The `TUNE_` variables of the environment. They are read here and nowhere else; `clippy.toml` sees to that.

use std::ffi::OsString;
use std::fmt;
use std::time::Duration;

/// A variable that `tune` reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variable {
    /// Where a build's constants come from.
    Mode,
    /// A build's budget for tuning.
    Seconds,
    /// The device to tune on and to run on.
    Device,
    /// The folder of the journal.
    Home,
    /// How long one compilation or run may take.
    Timeout,
    /// Whether a program prints its choices of constants.
    Log,
    /// The folder in which a program saves its launches' arguments.
    Capture,
    /// Set by `cargo tune record` for the build and the program: the folder in which that writes its launches.
    Record,
    /// Set by the tuner in the processes that it starts as workers, to say how they reach it.
    Worker,
    /// Set by the build script for the macros, if the package renames `tune-runtime`: the name that it has there.
    RuntimeName,
}

impl Variable {
    /// Its name in the environment.
    pub fn name(self) -> &'static str {
        match self {
            Self::Mode => "TUNE_MODE",
            Self::Seconds => "TUNE_SECONDS",
            Self::Device => "TUNE_DEVICE",
            Self::Home => "TUNE_HOME",
            Self::Timeout => "TUNE_TIMEOUT",
            Self::Log => "TUNE_LOG",
            Self::Capture => "TUNE_CAPTURE",
            Self::Record => "TUNE_RECORD",
            Self::Worker => "TUNE_WORKER",
            Self::RuntimeName => "TUNE_RUNTIME_NAME",
        }
    }

    /// Its value. An empty one counts as unset.
    pub fn value(self) -> Option<OsString> {
        value_of(self.name())
    }

    /// Its value as text, without the spaces around it.
    pub fn text(self) -> Option<String> {
        self.value().map(|value| value.to_string_lossy().trim().to_owned())
    }

    /// Its value as a number of seconds.
    pub fn seconds(self) -> Result<Option<Duration>, NotSeconds> {
        self.text().map(|text| parse_seconds(self.name(), &text)).transpose()
    }
}

/// The value of the variable with this name. An empty one counts as unset.
#[allow(clippy::disallowed_methods)]
pub fn value_of(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

/// The variables that each name the folder of a program, for its dependencies' build scripts: `TUNE_PROGRAM`,
/// `TUNE_PROGRAM_2` and so on. Cargo watches a variable only by its name, so they count up to the first that is unset.
pub fn program_variables() -> impl Iterator<Item = String> {
    (1..).map(|number| if number == 1 { "TUNE_PROGRAM".into() } else { format!("TUNE_PROGRAM_{number}") })
}

/// Reads a number of seconds from the variable or setting called `name`.
pub fn parse_seconds(name: &'static str, text: &str) -> Result<Duration, NotSeconds> {
    let seconds = text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or_else(|| NotSeconds { name, text: text.into() })
}

/// A variable or setting that should be a number of seconds is something else.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NotSeconds {
    name: &'static str,
    text: String,
}

impl fmt::Display for NotSeconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is `{}`; give a number of seconds, such as 30 or 0.5", self.name, self.text)
    }
}

impl std::error::Error for NotSeconds {}
