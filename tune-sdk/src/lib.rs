//! Finds a vendor's libraries and headers, as CMake's find modules do.
//!
//! ```no_run
//! // build.rs
//! use tune_sdk::{Layout, Library, Sdk};
//!
//! fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     let found = Sdk::new("Neuware")
//!         .root_variable("NEUWARE_HOME")
//!         .prefix("/usr/local/neuware")
//!         .layout(Layout::new().include("include").lib("lib64"))
//!         .header("cnrt.h")
//!         .library(Library::linked("cnrt"))
//!         .find()?;
//!     for line in found.link_lines(std::env::var("OUT_DIR")?)?.into_iter().chain(found.rerun_lines()) {
//!         println!("{line}");
//!     }
//!     Ok(())
//! }
//! ```
//!
//! Nothing here prints. [`cuda`] and [`opencl`] hold ready descriptions.

pub mod cuda;
mod error;
mod found;
mod library;
pub mod opencl;
mod pattern;
mod sdk;
mod search;
mod system;

pub use error::Error;
pub use found::Found;
pub use library::{Library, Linkage};
pub use sdk::{Layout, Sdk};
pub use system::{Os, System};
