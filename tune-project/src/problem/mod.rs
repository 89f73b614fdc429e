//! A launch function as the engine's problem.

mod call;
mod draws;
mod files;
mod fill;
mod function;
mod indices;
mod last_resorts;
mod npy;
mod npy_records;
mod packing;
pub(crate) mod range;
mod resizing;
mod rules;
mod small;
mod space;
mod variables;
pub(crate) mod wording;

pub use call::{call, properties};
pub use function::{FunctionProblem, can_run, workload_case};
