//! Compiles CUDA source with NVRTC, which is loaded when it is first needed. No GPU or driver is involved.
//!
//! The runtime and the build helper share this crate and pin its exact version. Its items may change in any release.

mod advice;
mod compiler;
mod headers;
mod image;
mod library;
mod nvcc;
mod ptx;

pub use compiler::{Code, Compiler, Output};
pub use image::Image;
pub use ptx::Kernel;
