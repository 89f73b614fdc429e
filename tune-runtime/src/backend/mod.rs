//! The back ends that the features turn on.

#[cfg(feature = "cuda-dynamic")]
mod cuda;
mod interface;
#[cfg(feature = "opencl-dynamic")]
mod opencl;

#[allow(unused_imports, reason = "a build that lacks a back end does not use them all")]
pub use interface::{
    Adapter, Dispatch, Handle, Info, LOCAL_ALIGNMENT, Limits, Memory, Operand, Order, Program, Slot, Stream, Use,
    no_images,
};

use crate::{Device, Result};

/// What to do when there is no device.
pub(crate) const CURE: &str = if cfg!(feature = "opencl-dynamic") {
    "install a driver for your GPU, or `pocl-opencl-icd` to run on the CPU; `cargo tune doctor` says more"
} else if cfg!(feature = "cuda-dynamic") {
    "install NVIDIA's driver, and check `CUDA_VISIBLE_DEVICES`; `cargo tune doctor` says more"
} else {
    "turn on tune-runtime's feature `opencl-dynamic`, `opencl`, `cuda-dynamic` or `cuda`"
};

/// The devices of every enabled back end. One whose driver is missing has none.
pub(crate) fn devices() -> Vec<Device> {
    #[allow(unused_mut)]
    let mut all = Vec::new();
    #[cfg(feature = "opencl-dynamic")]
    all.extend(opencl::devices().unwrap_or_default());
    #[cfg(feature = "cuda-dynamic")]
    all.extend(cuda::devices().unwrap_or_default());
    all
}

/// A note for each enabled back end whose library cannot be used. Each begins with a line break.
pub(crate) fn skipped_notes() -> String {
    #[allow(unused_mut)]
    let mut notes = String::new();
    #[cfg(feature = "cuda-dynamic")]
    if let Err(why) = cuda::devices() {
        notes += &format!("\nnote: CUDA was skipped: {why}");
    }
    #[cfg(feature = "opencl-dynamic")]
    if let Err(why) = opencl::load() {
        notes += &format!("\nnote: OpenCL was skipped: {why}");
    }
    notes
}

/// Loads the OpenCL loader, and says where it came from. The error has the cause and the cure.
pub fn opencl_loader() -> Result<&'static str> {
    #[cfg(feature = "opencl-dynamic")]
    return opencl::load();
    #[cfg(not(feature = "opencl-dynamic"))]
    Err(crate::Error::new(crate::ErrorKind::NoDevice, "this program was built without OpenCL"))
}
