//! The committed cache. `docs/cache.md` describes its files.
//!
//! A new field goes into [`record`], and into both directions of [`format`](mod@format). If it bears on which of two
//! entries is the better, it also goes into [`standing`].

pub mod bans;
mod error;
pub mod fallback;
pub mod format;
#[cfg(feature = "writer")]
pub mod incoming;
#[cfg(feature = "writer")]
pub mod merge;
mod parts;
pub mod range;
pub mod rank;
mod reach;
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
pub mod write;

pub use error::{Damage, ReadError};
pub use read::{Cache, FOLDER, FunctionResults, folder_of, read_file};
