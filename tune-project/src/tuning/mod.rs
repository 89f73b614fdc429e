//! Has a package's functions tuned: within a [`budget`] in a build, and by a [`schedule`] for a command.

pub mod budget;
mod entry;
mod error;
mod faults;
mod prior;
pub mod progress;
pub mod schedule;
mod spending;
pub mod task;
#[cfg(all(test, feature = "writer"))]
mod tests;
mod tuner;
mod untuned;
mod workloads;

pub use error::Error;
pub use faults::FaultJournal;
pub use tuner::{Done, Explained, Tuner, allows, unverified_last_resorts};
