//! The statistics behind the model-based strategies.

mod features;
mod kernel;
mod process;
mod targets;
mod transfer;
mod triangle;

pub(super) use features::Features;
pub(super) use kernel::Kernel;
pub(super) use process::Process;
pub(super) use targets::{Sample, samples, slope, thin};
pub(super) use transfer::Transfer;
