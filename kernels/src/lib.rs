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
//! A function's first call compiles its kernels. Beside each is a module, such as [`gemm_tuning`], whose `warm_up` does
//! that ahead of time, and whose `explain` says which constants a call gets:
//!
//! ```no_run
//! use tune_kernels::{Queue, gemm_tuning, sum_tuning};
//!
//! let queue = Queue::open()?;
//! sum_tuning::warm_up::<f32>(&queue, 1000)?;
//! println!("{}", gemm_tuning::explain(&queue, 64, 768, 768, 1.0f32, 0.0)?);
//! # Ok::<(), tune_kernels::Error>(())
//! ```
//!
//! Turn on the feature `opencl-dynamic`, `cuda` or both; `opencl` also accepts the `ocl` crate's queues and buffers.
//! The constants come from the crate's own cache; with the feature
//! `native`, the build tunes for a device that the cache lacks.

mod ahead;
mod axpy;
mod conv2d;
mod gemm;
mod gemv;
mod reduce;
mod scan;
#[cfg(all(test, any(feature = "opencl-dynamic", feature = "cuda-dynamic")))]
mod tests;
mod transpose;

pub use ahead::*;
pub use axpy::axpy;
pub use conv2d::conv2d;
pub use gemm::{gemm, gemm_batched, gemm_f16, gemm_strided, gemm_strided_f16};
pub use gemv::{gemv, gemv_f16};
pub use reduce::{dot, sum};
pub use scan::scan;
pub use transpose::transpose;
pub use tune_runtime::{Buffer, Error, Explanation, Form, Match, Queue, Result, f16};

/// Lets the benchmarks launch constants that were tuned after they were built. It is not stable.
#[doc(hidden)]
pub mod __bench {
    pub use crate::axpy::axpy_tuning::{Params as AxpyParams, with_params as axpy};
    pub use crate::conv2d::conv2d_tuning::{Params as Conv2dParams, with_params as conv2d};
    pub use crate::gemm::products_tuning::{Params as GemmParams, with_params as gemm};
    pub use crate::gemv::product_tuning::{Params as GemvParams, with_params as gemv};
    pub use crate::reduce::dot_tuning::{Params as DotParams, with_params as dot};
    pub use crate::reduce::sum_tuning::{Params as SumParams, with_params as sum};
    pub use crate::scan::scan_tuning::{Params as ScanParams, with_params as scan};
    pub use crate::transpose::transpose_tuning::{Params as TransposeParams, with_params as transpose};
}
