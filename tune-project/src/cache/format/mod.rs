//! The text of a cache file.
//!
//! `toml` parses it and `toml_writer` quotes it, but the keys are spelled out here and not derived: every user's build
//! script reads the cache, and compiling serde would take longer than all else that reading needs.

mod decode;
mod decode_entry;
#[cfg(feature = "tuner")]
mod encode;
pub(crate) mod table;
#[cfg(all(test, feature = "tuner"))]
mod tests;

pub(crate) use decode::decode_with;
pub use decode::{DecodeError, FORMAT, decode};
#[cfg(feature = "writer")]
pub(crate) use encode::Document;
#[cfg(feature = "tuner")]
pub use encode::encode;
pub use table::MismatchKind;

/// The most that a file may have: far above what a hundred workloads of a hundred types take.
pub(super) const FILE_BYTES: u64 = 64 << 20;
