//! Tunes a crate's `#[tunable]` functions while it builds, or loads their committed cache, and embeds the results.
//!
//! ```no_run
//! // First in the `main` of build.rs:
//! tune_build::run();
//! ```
//!
//! With the feature `opencl` or `cuda`, what the cache lacks for this machine's device is tuned within a budget.
//! With neither, the cache is only read. The feature `tuner`, which both imply, is the tuner with whatever back ends
//! `tune-engine` has been given. It serves a library whose own features choose the back ends.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `TUNE_MODE` | `auto`, `offline`, `locked` or `defaults`; see [`Mode`] |
//! | `TUNE_SECONDS` | the budget for the whole package; 0 reads the journal and measures nothing |
//! | `TUNE_DEVICE` | the device to tune on |
//! | `TUNE_HOME` | the folder of the journal |
//! | `TUNE_TIMEOUT` | the seconds that one compilation or run may take |
//! | `TUNE_PROGRAM` | the folder of a program that depends on this package, and has tuned it for its own calls |

mod cargo;
mod config;
mod coverage;
mod embed;
mod error;
mod logs;
mod programs;
mod script;
mod shared;
mod table;
#[cfg(feature = "tuner")]
mod workers;

pub use config::Config;
pub use error::Error;
#[doc(inline)]
pub use tune_project::settings::Mode;
/// Finds vendor libraries and headers.
pub use tune_sdk as sdk;

/// Runs with the default [`Config`], and fails the build if it cannot.
///
/// Call it first in `main`: the build script is also started again as the tuner's worker, and then does not return.
pub fn run() {
    Config::new().run();
}
