//! The drivers' binaries that a package keeps beside its cache, so that a build which opens no device can embed them.
//!
//! [`wanted`] says which a device needs, and [`Kept`] has the [files](crate::cache::binary_file) that are there. A package
//! keeps a device's binaries for as long as any of its functions has a file for that device.

mod kept;
#[cfg(feature = "writer")]
pub mod make;
#[cfg(feature = "writer")]
pub mod merge;
#[cfg(all(test, feature = "writer"))]
mod tests;
#[cfg(feature = "writer")]
pub mod update;
mod wanted;

pub use kept::{Kept, KeptFile};
pub use wanted::{Program, Shortfall, Wanted, wanted};
