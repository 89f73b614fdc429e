//! A package on disk: its launch functions, their kernels and fingerprints, and their cache. With the feature `tuner`,
//! it also has them tuned, and with `writer` it changes the cache.
//!
//! `tune-build` and `cargo-tune` are the two front ends on this crate, and pin its exact version. Programs do not
//! depend on it, and its items may change in any release.

pub mod binaries;
pub mod cache;
pub mod choice;
mod definitions;
#[cfg(feature = "writer")]
pub mod files;
mod fingerprint;
pub mod host;
pub mod instance;
pub mod launches;
pub mod manifest;
pub mod mistake;
mod npy_header;
pub mod package;
#[cfg(feature = "tuner")]
pub mod problem;
pub mod program;
pub mod scan;
pub mod settings;
mod source;
#[cfg(test)]
mod test_instance;
#[cfg(feature = "tuner")]
pub mod tuning;
pub mod warnings;
