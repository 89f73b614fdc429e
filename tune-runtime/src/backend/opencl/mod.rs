//! The OpenCL back end.
//!
//! It calls the C API that `ocl` exports. `ocl`'s own layers sleep and then panic where there is no platform, and set
//! arguments many times more slowly.

mod device;
mod interop;
mod program;
mod status;
mod stream;

pub(super) use device::devices;
