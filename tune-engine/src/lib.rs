//! Searches a space of kernel configurations, and verifies and times each one in a worker process.

mod pool;
pub mod search;
pub mod space;
mod timing;
mod worker;

// These serve `tune-build` and `cargo tune`, which pin this crate's exact version.
#[doc(hidden)]
pub mod binary;
#[doc(hidden)]
pub mod device;
#[doc(hidden)]
pub mod journal;
#[doc(hidden)]
pub mod plan;
#[doc(hidden)]
pub mod tuner;

pub use pool::WorkerCommand;
pub use worker::serve_if_worker;
