//! The committed cache. `docs/cache.md` describes its files.
//!
//! A file has one function's [`Results`](record::Results) on one device, which are of two kinds. An [`entry`] has the
//! timings of one workload. A [fault](faults) belongs to a kernel and a configuration, and outlives the entries.
//! [`standing`] says which of two entries stays, and [`faults`] how records of faults add up.

pub mod binary_file;
pub mod entry;
mod error;
pub mod faults;
pub mod format;
#[cfg(feature = "writer")]
pub mod incoming;
pub mod layout;
pub mod limits;
#[cfg(feature = "writer")]
pub mod merge;
#[cfg(feature = "writer")]
pub mod prune;
mod read;
pub mod record;
mod renew;
#[cfg(feature = "writer")]
pub mod shard_file;
#[cfg(feature = "writer")]
pub mod shard_set;
pub mod sizes;
#[cfg(feature = "tuner")]
pub mod standing;
pub mod times;
#[cfg(feature = "writer")]
pub mod update;
#[cfg(feature = "writer")]
mod write;

pub use error::{Damage, ReadError};
pub use layout::FOLDER;
pub use read::{Cache, FunctionResults, folder_of, read_file};
