//! Tunes a crate's `#[tunable]` functions while it builds, or loads their committed cache, and embeds the results.
//!
//! ```no_run
//! // First in the `main` of build.rs:
//! tune_build::run();
//! ```
//!
//! With the feature `opencl` or `cuda`, what the cache lacks for this machine's device is tuned within a budget.
//! With neither, the cache is only read.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `TUNE_MODE` | `auto`, `offline`, `locked` or `defaults`; see [`Mode`] |
//! | `TUNE_SECONDS` | the budget for the whole package; 0 reads the journal and measures nothing |
//! | `TUNE_DEVICE` | the device to tune on |
//! | `TUNE_HOME` | the folder of the journal |
//! | `TUNE_TIMEOUT` | the seconds that one compilation or run may take |

#[cfg(feature = "_engine")]
mod budget;
mod cache;
mod cargo;
mod cfg;
mod config;
mod embed;
mod package;
#[cfg(feature = "_engine")]
mod progress;
mod rank;
mod scan;
mod script;
mod table;
mod written;

pub use config::{Config, Error, Mode};
/// Finds vendor libraries and headers.
pub use tune_sdk as sdk;

/// Runs with the default [`Config`], and fails the build if it cannot.
///
/// Call it first in `main`: the build script is also started again as the tuner's worker, and then does not return.
pub fn run() {
    Config::new().run();
}

/// What `cargo tune` shares with build scripts. None of it is stable.
#[doc(hidden)]
pub mod __private {
    pub use crate::cache::{Cache, FOLDER, read_file};
    pub use crate::config::seconds;
    pub use crate::package::{Package, Tunable};
    #[cfg(feature = "_engine")]
    pub use crate::progress::Progress;
    pub use crate::rank::{Group, Scope, groups};
}
