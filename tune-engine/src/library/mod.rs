//! Tuning without the attribute. What the caller describes becomes the same problem that the attribute's parser makes.

mod arguments;
mod experiment;
mod kernel;
mod lower;
mod results;
mod table;

pub use experiment::Experiment;
pub use kernel::{Geometry, Kernel};
pub use results::{Error, Measurement, Results};
pub use table::tabulate;
