//! What the benchmarks share.

pub mod recorded;
