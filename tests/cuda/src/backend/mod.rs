//! What the CUDA back end asks of the driver, and what comes of it.

mod cooperative;
mod devices;
#[path = "../../../launch/src/empty_call.rs"]
mod empty_call;
mod interop;
mod launches;
mod memory;
mod one_buffer;
mod timing;
