//! Functions that run on the host, each in a process of its own: they make a case's inputs, pack them, and give or
//! check its output.
//!
//! This module serves `tune-project`, which pins this crate's exact version. It may change in any release.

mod function;
mod packing;
mod process;
mod program;
mod setup;

pub(crate) use function::buffers_before;
pub use function::{Host, HostError, HostFault, HostFunction, HostRole, HostRun};
pub use packing::Packing;
pub use process::{Ended, Unended};
pub use program::{Called, Program};
pub(crate) use setup::data_for_launch;
