//! Ready-tuned kernels for OpenCL and CUDA, in `f32` and `f64`.
//!
//! ```no_run
//! use tune_kernels::{Queue, gemm};
//!
//! let queue = Queue::open()?;
//! let a = queue.upload(&[1.0f32, 2.0, 3.0, 4.0])?;
//! let b = queue.upload(&[0.0f32, 1.0, 1.0, 0.0])?;
//! let mut c = queue.zeros(4)?;
//! gemm(&queue, 2, 2, 2, 1.0, &a, &b, 0.0, &mut c)?;
//! assert_eq!(queue.download(&c)?, [2.0, 1.0, 4.0, 3.0]);
//! # Ok::<(), tune_kernels::Error>(())
//! ```
//!
//! Matrices are row-major. Every function takes any size, zero too, returns an error if a buffer is too short, and
//! only enqueues its work.
//!
//! Turn on the feature `opencl`, `cuda` or both. The constants come from the crate's own cache; with the feature
//! `native`, the build tunes for a device that the cache lacks.

mod axpy;
mod conv2d;
mod gemm;
mod gemv;
mod reduce;
mod scan;
#[cfg(all(test, any(feature = "opencl", feature = "cuda")))]
mod tests;
mod transpose;

pub use axpy::axpy;
pub use conv2d::conv2d;
pub use gemm::{gemm, gemm_strided};
pub use gemv::gemv;
pub use reduce::{dot, sum};
pub use scan::scan;
pub use transpose::transpose;
pub use tune_runtime::{Buffer, Error, Queue, Result};
