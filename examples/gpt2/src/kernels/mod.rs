//! The model's own launch functions. Their workloads are one guess each, and `cargo tune record` adds the real calls.

mod attention;
mod rows;

pub use attention::{LANES, attend, softmax, split_heads};
pub use rows::{argmax, embed, gelu, norm};
