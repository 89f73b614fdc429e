//! Tunes an OpenCL or CUDA kernel: searches its configurations, and verifies and times each one in a worker process.
//!
//! This is the engine behind `#[tunable]`. As a library it needs no attribute and no build script:
//!
//! ```no_run
//! use tune_engine::{Device, Experiment, Kernel};
//!
//! fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     // Candidates run in copies of this program, so that one that crashes or hangs harms nothing.
//!     tune_engine::serve_if_worker();
//!     let n = 1 << 20;
//!     let kernel = Kernel::new("saxpy")
//!         .file("kernels/saxpy.cl")
//!         .param("GROUP", [32, 64, 128, 256])
//!         .param("PER_ITEM", [1, 2, 4, 8])
//!         .require(["GROUP", "PER_ITEM"], |[group, per_item]| group * per_item <= 1024)
//!         .global(["PER_ITEM"], |[per_item]| [n / per_item])
//!         .local(["GROUP"], |[group]| [group]);
//!     let x: Vec<f32> = (0..n).map(|i| i as f32).collect();
//!     let results = Experiment::new(&Device::find("")?)
//!         .scalar("n", n as u32)
//!         .scalar("a", 2.0f32)
//!         .input("x", &x)
//!         .in_out("y", &vec![1.0f32; x.len()])
//!         .expect("y", |y: &mut [f32]| y.iter_mut().zip(&x).for_each(|(y, x)| *y += 2.0 * x))
//!         .tune(&kernel)?;
//!     println!("{}", results.best());
//!     Ok(())
//! }
//! ```
//!
//! Turn on the feature `opencl`, `cuda` or both. [`search`] and [`space`] serve those who take their own measurements
//! or write their own strategy. The other modules are the interface to the rest of `tune`, and may change in any release.

mod bytes;
pub mod device;
mod error;
pub mod host;
mod host_memory;
pub mod journal;
mod library;
mod os;
mod outcome;
mod plane;
mod poison;
mod pool;
pub mod problem;
mod protocol;
pub mod range;
pub mod sanitizer;
pub mod search;
pub mod space;
mod threads;
pub mod tuner;
mod unordered;
mod wire;
mod worker;

pub use error::Error;
pub use library::{Experiment, Kernel, Measurement, Results};
pub use pool::WorkerCommand;
pub use tune_runtime::{Device, Element, Scalar};
pub use worker::serve_if_worker;

#[cfg(doctest)]
#[doc = include_str!("../../docs/cltune.md")]
struct Manual;
