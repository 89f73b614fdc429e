//! Tuning without the attribute: a problem that is described by calls.

mod experiment;
mod kernel;
mod problem;
mod results;
mod sizes;

pub use experiment::Experiment;
pub use kernel::Kernel;
pub use results::{Measurement, Results};
