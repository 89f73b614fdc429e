//! GPT-2, in which every step is a tuned launch. `model.rs` is the place to start reading.

mod check;
mod checkpoint;
mod kernels;
mod model;
#[cfg(feature = "pretrained")]
pub mod pretrained;
mod reference;
mod weights;

pub use check::check;
pub use checkpoint::{Checkpoint, Config, Precision};
pub use model::Model;
