//! How large a launch function may be. Each limit is far above real use, and exists so that a mistake is refused at
//! once instead of exhausting the stack, the memory or the user's patience.

/// Levels of operators, calls and blocks inside one another.
pub const DEPTH: usize = 64;
/// Parameters of one function.
pub const PARAMS: usize = 64;
/// Combinations in `types(..)`.
pub const INSTANCES: usize = 100;
/// Workloads that the lists in one function's `workload(..)`s may give.
pub const LISTED_WORKLOADS: usize = 256;
/// Arguments of one workload that have a range.
pub const AXES: usize = 6;
/// Arguments of one launch that choose between buffers. Each doubles the generated code.
pub const BUFFER_CHOICES: usize = 4;
/// Loop trips in one tuning run of a plan, over all its loops.
pub const TRIPS: u64 = 65_536;
/// Numbers in one element of a buffer.
pub const ELEMENT_NUMBERS: usize = 4096;
/// Numbers in an array or a struct that is passed by value.
pub const VALUE_NUMBERS: usize = 256;
/// `const`s and types that are defined by way of one another.
pub const ITEM_DEPTH: usize = 16;
