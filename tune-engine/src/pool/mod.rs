//! Workers, as the tuner sees them.

mod client;
mod connection;
mod empty_kernel;
mod gate;
mod packed;
mod process;
#[cfg(unix)]
mod socket;

pub use client::{Client, Compared, ProgramKey, Role, RunOutput};
pub use connection::{Connection, Lost, Patience, WorkerFactory};
pub use gate::Gate;
pub use process::WorkerCommand;

#[cfg(all(test, feature = "opencl-dynamic"))]
mod tests;
