//! Launches OpenCL and CUDA kernels with constants that were tuned when the program was built.
//!
//! Put [`#[tunable]`](tunable) on a launch function and call `tune_build::run()` from `build.rs`. The function then
//! picks its constants from an embedded table: it searches nothing and reads no file.
//!
//! ```no_run
//! use tune_runtime::Queue;
//!
//! let queue = Queue::open()?;
//! let x = queue.upload(&[1.0f32, 2.0, 3.0])?;
//! assert_eq!(queue.download(&x)?, [1.0, 2.0, 3.0]);
//! # Ok::<(), tune_runtime::Error>(())
//! ```
//!
//! Turn on the feature `opencl`, `cuda` or both. At run time, `TUNE_DEVICE` chooses the device (see
//! [`Device::find`]) and `TUNE_LOG=1` prints each choice of constants once. With the feature `capture`,
//! `TUNE_CAPTURE=folder` saves real launches' arguments to tune on.

mod backend;
mod buffer;
#[cfg(feature = "capture")]
mod capture;
mod device;
mod element;
mod error;
mod identity;
mod launch;
mod queue;

pub use buffer::{Buffer, Input, Output, Slice, SliceMut};
pub use device::{Backend, Device, DeviceKind};
pub use element::{Element, Scalar};
pub use error::{Error, ErrorKind, Result};
pub use launch::explain::{Explanation, Form, Match};
pub use launch::table::Table;
pub use queue::Queue;
pub use tune_macros::tunable;

/// The version of `cudarc` whose streams and buffers this crate accepts.
#[cfg(feature = "cuda")]
pub use cudarc;
/// The version of `ocl` whose queues and buffers this crate accepts.
#[cfg(feature = "opencl")]
pub use ocl;

/// Generated code cannot test this crate's features, so it wraps what needs `capture` in this.
#[cfg(feature = "capture")]
#[doc(hidden)]
#[macro_export]
macro_rules! __if_capture {
    ($($code:tt)*) => { $($code)* };
}
#[cfg(not(feature = "capture"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __if_capture {
    ($($code:tt)*) => {};
}

/// What generated code and the tuner call. None of it is stable.
#[doc(hidden)]
#[allow(missing_docs, clippy::missing_safety_doc)]
pub mod __private {
    pub use crate::backend::*;
    pub use crate::buffer::{Source, View};
    #[cfg(feature = "capture")]
    pub use crate::capture::{Argument, capture};
    pub use crate::element::{Bits, Number, bytes_of, bytes_of_mut};
    pub use crate::identity::{Identity, normal_name};
    pub use crate::launch::call::{Call, explain, launch, warm_up};
    pub use crate::launch::embedded::{Binary, Fit};
    pub use crate::launch::ops;
    pub use crate::launch::run::{Launch, Refusal, Run, Slot, Stop, header};
    pub use crate::launch::table::*;
}
