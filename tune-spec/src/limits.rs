//! How large a launch function may be. Each limit is far above real use, and exists so that a mistake is refused at
//! once instead of exhausting the stack, the memory or the user's patience.

/// Levels of operators, calls and blocks inside one another.
pub const DEPTH: usize = 64;
/// Parameters of one function.
pub const PARAMS: usize = 64;
/// Values of one parameter.
pub const VALUES: usize = 4096;
/// Combinations in `types(..)`.
pub const INSTANCES: usize = 100;
/// Arguments of one launch that choose between buffers. Each doubles the generated code.
pub const BUFFER_CHOICES: usize = 4;
/// Loop trips in one tuning run of a plan, over all its loops.
pub const TRIPS: u64 = 65_536;
/// Bytes in all the buffers of one workload.
pub const BUFFER_BYTES: u64 = 16 << 30;
/// Bytes of kernel source once its includes are pasted in.
pub const SOURCE_BYTES: usize = 16 << 20;
