//! The statistics behind the model-based strategies.

mod covariance;
mod features;
mod process;
mod targets;
mod transfer;
mod triangle;

pub(super) use covariance::Covariance;
pub(super) use features::Features;
pub(super) use process::GaussianProcess;
pub(super) use targets::{Sample, samples, slope, thin};
pub(super) use transfer::Transfer;
