//! The OpenCL back end. Each layer uses only those before it:
//!
//! | Layer | Files |
//! |---|---|
//! | raw bindings, and the library that has them | `sys`, `loader` |
//! | thin calls that return `Result` | `result` |
//! | objects that release themselves | `owned`, `slices`, `commands` |
//! | the back end's traits | `info`, `huge_pages`, `transfers`, `images`, `program`, `stream`, `device` |
//! | an application's own objects | `raw`, `interop` |
//!
//! Only the last uses `ocl`'s own layers. They sleep and then panic where there is no platform, and set arguments many
//! times more slowly.

mod commands;
mod device;
#[cfg(all(test, target_os = "linux"))]
mod header_test;
#[cfg(target_os = "linux")]
mod huge_pages;
mod images;
mod info;
#[cfg(feature = "opencl")]
mod interop;
#[cfg_attr(feature = "opencl", path = "linked.rs")]
mod loader;
mod owned;
mod parameters;
mod program;
mod raw;
mod result;
mod slices;
mod stream;
mod sys;
mod transfers;

use super::entry::Entry;
pub(super) use loader::load;

pub(super) const ENTRY: Entry = Entry {
    backend: crate::Backend::OpenCl,
    load: || load().map(drop),
    devices: device::devices,
    cure: "install a driver for your GPU, or `pocl-opencl-icd` to run on the CPU",
};
