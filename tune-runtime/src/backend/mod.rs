//! What a back end provides. Everything above this module is the same for all of them.

#[cfg(feature = "cuda")]
mod cuda;
#[cfg(feature = "opencl")]
mod opencl;

use crate::element::Bits;
use crate::{Backend, Device, DeviceKind, Error, ErrorKind, Result};
use std::any::Any;
use std::time::Duration;

/// What to do when there is no device.
pub(crate) const CURE: &str = if cfg!(feature = "opencl") {
    "install a driver for your GPU, or `pocl-opencl-icd` to run on the CPU; `cargo tune doctor` says more"
} else if cfg!(feature = "cuda") {
    "install NVIDIA's driver, and check `CUDA_VISIBLE_DEVICES`; `cargo tune doctor` says more"
} else {
    "turn on tune-runtime's feature `opencl` or `cuda`"
};

/// The devices of every enabled back end. One whose driver is missing has none.
pub(crate) fn devices() -> Vec<Device> {
    #[allow(unused_mut)]
    let mut all = Vec::new();
    #[cfg(feature = "opencl")]
    all.extend(opencl::devices());
    #[cfg(feature = "cuda")]
    all.extend(cuda::devices().unwrap_or_default());
    all
}

/// Why CUDA, if it is enabled, was skipped.
pub fn cuda_problem() -> Option<Error> {
    #[cfg(feature = "cuda")]
    return cuda::devices().err();
    #[cfg(not(feature = "cuda"))]
    None
}

/// What a driver says about a device.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Info {
    pub backend: Backend,
    pub kind: DeviceKind,
    pub name: String,
    pub vendor: String,
    /// Empty if unknown.
    pub architecture: String,
    pub driver: String,
    pub compute_units: u32,
    /// The size of a vector register.
    pub vector_bytes: u32,
    pub max_group_size: usize,
    /// The most work-items along each side of a group.
    pub max_group_sides: [usize; 3],
    /// The most groups along each side of a launch.
    pub max_groups: [usize; 3],
    pub local_memory: usize,
    /// The bytes in the last level of cache.
    pub cache: usize,
    /// What the offset of a [`Memory::part`] must be a multiple of.
    pub alignment: usize,
    pub has_f64: bool,
    /// Whether the driver generates code at a kernel's first launch rather than when compiling.
    pub compiles_at_launch: bool,
}

/// A device that can be opened.
pub trait Adapter: Send + Sync {
    /// Opens a stream. Only one that is `timed` need support [`Stream::time`].
    fn open(&self, timed: bool) -> Result<Box<dyn Stream>>;

    /// Fails if no source can be compiled, since the compiler is not part of the driver and is missing.
    fn find_compiler(&self) -> Result<()> {
        Ok(())
    }

    /// How many processes can have the device open at once; at least one.
    fn most_processes(&self) -> usize {
        usize::MAX
    }
}

/// How kernels refer to memory: a `cl_mem` or a device address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Handle(pub usize);

/// Device memory, freed on drop once the work already enqueued on it is done.
pub trait Memory: Send + Sync {
    /// Its handle.
    fn handle(&self) -> Handle;
    /// A range of bytes inside it, not empty, that begins at a multiple of [`Info::alignment`].
    /// The part is not used after `self` is dropped, and has no parts of its own.
    fn part(&self, offset: usize, bytes: usize) -> Result<Box<dyn Memory>>;
}

/// An in-order queue of work on a device.
///
/// In every unsafe method, each handle must be live, belong to this stream's [`context`](Stream::context) and hold the
/// bytes named, of which there is at least one.
#[allow(clippy::missing_safety_doc)]
pub trait Stream: Any + Send + Sync {
    /// Streams with the same value can use each other's memory.
    fn context(&self) -> usize;
    /// Allocates at least one byte, uninitialised.
    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>>;
    /// Copies from the host, and returns once `from` is no longer needed.
    unsafe fn write(&self, to: Handle, offset: usize, from: &[u8]) -> Result<()>;
    /// Copies to the host and waits.
    unsafe fn read(&self, from: Handle, offset: usize, to: &mut [u8]) -> Result<()>;
    /// Repeats `value` over the first `bytes`, a multiple of its size.
    unsafe fn fill(&self, to: Handle, bytes: usize, value: Bits) -> Result<()>;
    /// Copies between ranges that do not overlap, each given by a handle and an offset.
    unsafe fn copy(&self, to: (Handle, usize), from: (Handle, usize), bytes: usize) -> Result<()>;
    /// Compiles `source`. The plan may launch any of `kernels`, and names one by its position there.
    /// One that this configuration's `#if`s leave out is no error. The error is `ErrorKind::Compile`, with the log.
    fn compile(&self, source: &str, options: &str, kernels: &[&str]) -> Result<Box<dyn Program>>;
    /// Loads what was compiled earlier with these `options` and `kernels`. `binary` must be undamaged: drivers crash on
    /// one that is not.
    unsafe fn load(&self, _binary: &[u8], _options: &str, _kernels: &[&str]) -> Result<Box<dyn Program>> {
        Err(Error::new(ErrorKind::Compile, "this back end takes only source"))
    }
    /// Waits for all enqueued work.
    fn finish(&self) -> Result<()>;
    /// Calls `enqueue`, waits, and gives the device's time from the start of the first command to the end of the last.
    fn time(&self, enqueue: &mut dyn FnMut() -> Result<()>) -> Result<Duration>;
}

/// Compiled kernels, tied to the stream that compiled them.
pub trait Program: Send {
    /// What a kernel allows; `None` if the program does not have it.
    fn limits(&self, kernel: usize) -> Option<&Limits>;

    /// What [`Stream::load`] takes, if only the driver can make that. Where [`Info::compiles_at_launch`], it has
    /// machine code only for the launches made so far.
    fn binary(&self) -> Option<Vec<u8>> {
        None
    }

    /// Enqueues a kernel that [`limits`](Program::limits) knows, with a geometry that is within them and not empty.
    ///
    /// # Safety
    /// The operands have the kernel's types and it stays inside their bounds; handles are as for [`Stream`].
    unsafe fn launch(&mut self, kernel: usize, dispatch: &Dispatch) -> Result<()>;
}

/// What one compiled kernel allows.
#[derive(Clone, Debug)]
pub struct Limits {
    /// The most work-items in a group.
    pub max_group_size: usize,
    /// The only size of group that it takes, if it names one.
    pub required_group: Option<[usize; 3]>,
    /// The local memory that it declares, in bytes.
    pub local_memory: usize,
    /// How many parameters it has, if the back end can tell. On OpenCL `shared` counts as one.
    pub parameters: Option<usize>,
}

/// A kernel's argument.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Operand {
    Buffer(Handle),
    Scalar(Bits),
}

/// A checked launch.
#[derive(Debug)]
pub struct Dispatch<'a> {
    /// The kernel's arguments.
    pub operands: &'a [Operand],
    /// How many of the three sides are in use. The rest are 1.
    pub dimensions: usize,
    /// Work-items along each side, a multiple of `local`.
    pub global: [usize; 3],
    /// The size of a group. Without it the back end chooses one that divides `global`.
    pub local: Option<[usize; 3]>,
    /// Bytes of local memory given at launch.
    pub shared: Option<usize>,
    /// CUDA `__constant__` symbols, and the buffers to set them from.
    pub symbols: &'a [(&'a str, crate::launch::run::Slot)],
}
