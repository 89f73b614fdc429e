//! The CUDA back end.
//!
//! A queue uses the device's primary context or an application's own, so the two can share memory. Every driver
//! function used is in CUDA 12.0.

mod adapter;
mod api;
mod commands;
mod device;
mod driver;
mod event;
mod geometry;
#[cfg(feature = "cuda")]
mod interop;
mod memory;
mod program;
mod raw;
mod stream;
mod timing;

use super::entry::Entry;

pub(super) const ENTRY: Entry = Entry {
    backend: crate::Backend::Cuda,
    load: || adapter::devices().map(drop),
    devices: adapter::devices,
    cure: "install NVIDIA's driver, and check `CUDA_VISIBLE_DEVICES`",
};
