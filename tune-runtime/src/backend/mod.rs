//! The back ends that the features turn on. Each is a folder that implements the traits in the files beside it, and gives an
//! [`Entry`]. Everything above those traits is the same for all back ends. What it may assume of one is its row of
//! [`tune_core::Capabilities`].

mod adapter;
#[cfg(feature = "cuda-dynamic")]
mod cuda;
mod entry;
mod event;
mod memory;
#[cfg(feature = "opencl-dynamic")]
mod opencl;
mod program;
mod stream;

pub use adapter::{Adapter, Info};
#[allow(unused_imports, reason = "only back ends implement `Events`")]
pub use event::{Event, Events};
pub use memory::{Handle, HostMemory, KernelAccess, Memory, Part, Whole};
#[allow(unused_imports, reason = "a build that lacks a back end does not use them all")]
pub use program::{Dispatch, LOCAL_ALIGNMENT, Limits, Operand, Program, Residency, Slot, no_cooperative_launches};
#[allow(unused_imports, reason = "a build that lacks a back end does not use them all")]
pub use stream::{Stream, no_images};

use crate::{Device, Result};
use entry::Entry;

const ENABLED: &[Entry] = &[
    #[cfg(feature = "opencl-dynamic")]
    opencl::ENTRY,
    #[cfg(feature = "cuda-dynamic")]
    cuda::ENTRY,
];

/// What to do when there is no device.
pub(crate) fn cure() -> String {
    match ENABLED.first() {
        Some(entry) => format!("{}; `cargo tune doctor` says more", entry.cure),
        None => "turn on tune-runtime's feature `opencl-dynamic`, `opencl`, `cuda-dynamic` or `cuda`".into(),
    }
}

/// The devices of every enabled back end. One whose driver is missing has none.
pub(crate) fn devices() -> Vec<Device> {
    ENABLED.iter().flat_map(|entry| (entry.devices)().unwrap_or_default()).collect()
}

/// A note for each enabled back end whose library cannot be used. Each begins with a line break.
pub(crate) fn skipped_notes() -> String {
    let note = |entry: &Entry| {
        let why = (entry.load)().err()?;
        Some(format!("\nnote: {} was skipped: {why}", entry.backend.capabilities().title))
    };
    ENABLED.iter().filter_map(note).collect()
}

/// Loads the OpenCL loader, and says where it came from. The error has the cause and the cure.
pub fn opencl_loader() -> Result<&'static str> {
    #[cfg(feature = "opencl-dynamic")]
    return opencl::load();
    #[cfg(not(feature = "opencl-dynamic"))]
    Err(crate::Error::new(crate::ErrorKind::NoDevice, "this program was built without OpenCL"))
}
