//! The CUDA back end.
//!
//! Contexts, streams and memory are cudarc's, so that an application can share them. Every driver function used is in
//! CUDA 12.0, whichever version cudarc was built for.

mod device;
mod driver;
mod geometry;
mod interop;
mod program;
mod stream;

pub(super) use device::devices;
