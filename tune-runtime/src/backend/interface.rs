//! What a back end provides. Everything above these traits is the same for all of them.

use super::event::Event;
use crate::{Error, ErrorKind, Result};
use std::any::Any;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;
use tune_core::image::ImageShape;
use tune_core::signature::{Parameter, Signature};
use tune_core::{Backend, Bits, DeviceKind, call};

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
    /// Whether kernels can compute with `f16`. Any can load and store it.
    pub has_f16: bool,
    /// Whether the driver generates code at a kernel's first launch rather than when compiling.
    pub compiles_at_launch: bool,
}

/// A device that can be opened.
pub trait Adapter: Send + Sync {
    /// Opens a stream. One that is `timed` is made for [`Stream::time`], which on another may cost a wait.
    fn open(&self, timed: bool) -> Result<Box<dyn Stream>>;

    /// Fails if no source can be compiled, since the compiler is not part of the driver and is missing.
    fn find_compiler(&self) -> Result<()> {
        Ok(())
    }

    /// Whether kernels can take images.
    fn has_images(&self) -> bool {
        false
    }

    /// Whether it shares the host's memory.
    fn is_integrated(&self) -> bool {
        false
    }

    /// The size of its global memory, if the driver says.
    fn memory_bytes(&self) -> Option<u64> {
        None
    }

    /// What names the hardware in every process and under every back end, if the driver says.
    fn uuid(&self) -> Option<[u8; 16]> {
        None
    }

    /// How many processes can have the device open at once; at least one.
    fn most_processes(&self) -> usize {
        usize::MAX
    }
}

/// How kernels refer to memory: a `cl_mem` or a device address. The default is a null pointer.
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
    /// Where it is, if it was allocated with this size.
    fn whole(&self, bytes: usize) -> Whole {
        Whole { handle: self.handle(), bytes, allocation: self.handle().0, offset: 0, access: KernelAccess::Any }
    }
}

/// A buffer as the driver knows it, which views are parts of.
#[derive(Clone, Copy, Debug)]
pub struct Whole {
    /// Its handle.
    pub handle: Handle,
    /// Its size.
    pub bytes: usize,
    /// Two buffers can overlap only if they have the same value. It is 0 where handles are addresses.
    pub allocation: usize,
    /// Where it begins in that allocation.
    pub offset: usize,
    /// What kernels may do with it.
    pub access: KernelAccess,
}

/// What the flags of a buffer let kernels do.
#[derive(Clone, Copy, Debug)]
pub enum KernelAccess {
    /// Read and write.
    Any,
    /// `CL_MEM_READ_ONLY`.
    ReadOnly,
    /// `CL_MEM_WRITE_ONLY`.
    WriteOnly,
}

/// Some bytes of a buffer, with a handle of their own that is live while this and the buffer are.
pub struct Part {
    handle: Handle,
    release: Option<unsafe fn(Handle)>,
}

impl Part {
    /// One that needs no release, such as an address.
    #[inline]
    pub fn borrowed(handle: Handle) -> Self {
        Self { handle, release: None }
    }

    /// # Safety
    /// `release` may be called once with the handle, on any thread.
    pub unsafe fn owned(handle: Handle, release: unsafe fn(Handle)) -> Self {
        Self { handle, release: Some(release) }
    }

    /// The handle.
    #[inline]
    pub fn handle(&self) -> Handle {
        self.handle
    }
}

impl Drop for Part {
    #[inline]
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: `owned` was promised this.
            unsafe { release(self.handle) }
        }
    }
}

/// Memory of the host's that a stream can copy to and from while the host goes on.
pub trait HostMemory: Send + Sync {
    /// Its first byte.
    fn first(&self) -> *mut u8;
}

/// An in-order queue of work on a device.
///
/// In every unsafe method, each handle must be live, be of this stream or a [sibling](Stream::sibling), and hold the
/// bytes named, of which there is at least one.
#[allow(clippy::missing_safety_doc)]
pub trait Stream: Any + Send + Sync {
    /// Streams with the same value can use the same buffers of the back end's own crate.
    fn context(&self) -> usize;
    /// Two of one context that have the same value are one stream.
    fn id(&self) -> usize;
    /// The driver's handle, on which others may enqueue from now on.
    fn share(&self) -> usize;
    /// A new stream that can use this one's memory, wait for its events, and be waited for.
    fn sibling(&self) -> Result<Box<dyn Stream>>;
    /// Whether what is enqueued now would be captured into a CUDA graph, and not run.
    fn is_in_graph(&self) -> Result<bool> {
        Ok(false)
    }
    /// Whether the application has promised that its graphs will not outlive what they use.
    fn allows_graphs(&self) -> bool {
        false
    }
    /// Memory that someone else made, with a `handle` that is null only for no `bytes`. It is an error if the driver
    /// says that this stream cannot use it. Dropping the result does not free it.
    unsafe fn adopt(&self, handle: Handle, bytes: usize) -> Result<(Box<dyn Memory>, Whole)>;
    /// A handle for some bytes of a buffer. Where slices need it, they are none or begin at a multiple of
    /// [`Info::alignment`].
    unsafe fn part(&self, whole: &Whole, bytes: Range<usize>) -> Result<Part>;
    /// Allocates a copy of at least one byte, if the back end can do so with no work on the stream.
    fn allocate_copy(&self, _from: &[u8]) -> Option<Result<Box<dyn Memory>>> {
        None
    }
    /// Allocates at least one byte, uninitialised.
    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>>;
    /// Makes a buffer whose bytes are the host's at `first`. A CPU uses them in place. They must stay allocated until the
    /// buffer is dropped and its work is done.
    unsafe fn buffer_in_host_memory(&self, _first: *mut u8, _bytes: usize) -> Result<Box<dyn Memory>> {
        Err(Error::new(ErrorKind::Argument, "this back end has no buffers in the host's memory"))
    }
    /// Copies from the host, and returns once `from` is no longer needed.
    unsafe fn write(&self, to: Handle, offset: usize, from: &[u8]) -> Result<()>;
    /// Copies to the host and waits.
    unsafe fn read(&self, from: Handle, offset: usize, to: &mut [u8]) -> Result<()>;
    /// Allocates memory for the next two methods.
    fn host_memory(&self, bytes: usize) -> Result<Arc<dyn HostMemory>>;
    /// Enqueues a copy from such memory, which must stay as it is until the copy is done.
    unsafe fn start_write(&self, to: Handle, offset: usize, from: *const [u8]) -> Result<()>;
    /// Enqueues a copy to such memory, which must not be touched until the copy is done.
    unsafe fn start_read(&self, from: Handle, offset: usize, to: *mut [u8]) -> Result<()>;
    /// An event after the work so far, which is sent to the device.
    fn record_event(&self) -> Result<Event>;
    /// Makes later work wait for the event of a stream that can use the same memory.
    unsafe fn wait_for(&self, event: &Event) -> Result<()>;
    /// Repeats `value` over the `bytes` at an offset from a handle. Both are multiples of its size.
    unsafe fn fill(&self, to: (Handle, usize), bytes: usize, value: Bits) -> Result<()>;
    /// Copies between ranges that do not overlap, each given by a handle and an offset.
    unsafe fn copy(&self, to: (Handle, usize), from: (Handle, usize), bytes: usize) -> Result<()>;
    /// Allocates an image of at least one pixel, uninitialised. It has no parts, and only the next two methods take it.
    fn allocate_image(&self, _shape: ImageShape) -> Result<Box<dyn Memory>> {
        Err(no_images())
    }
    /// Copies a whole image from the host. It has this shape, and as many bytes as `from`.
    unsafe fn write_image(&self, _to: Handle, _shape: ImageShape, _from: &[u8]) -> Result<()> {
        Err(no_images())
    }
    /// Copies a whole image to the host and waits. It has this shape, and as many bytes as `to`.
    unsafe fn read_image(&self, _from: Handle, _shape: ImageShape, _to: &mut [u8]) -> Result<()> {
        Err(no_images())
    }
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
    /// The same in a drop, which may come on a thread that the stream does not belong to.
    fn finish_from_any_thread(&self) -> Result<()> {
        self.finish()
    }
    /// Whether [`time`](Stream::time) can work.
    fn has_clock(&self) -> bool {
        true
    }
    /// Calls `enqueue`, waits, and gives the device's time from the start of the first command to the end of the last.
    fn time(&self, enqueue: &mut dyn FnMut() -> Result<()>) -> Result<Duration>;
}

impl dyn Stream {
    /// Fails if the stream is being captured, when it cannot do `what`. Asking the driver would end the capture.
    pub(crate) fn refuse_in_graph(&self, what: &str) -> Result<()> {
        if !self.is_in_graph()? {
            return Ok(());
        }
        let message =
            format!("a queue cannot {what} while it is captured into a CUDA graph\nhelp: do that before or after");
        Err(Error::new(ErrorKind::Argument, message))
    }
}

/// The error of a device that has no images.
pub fn no_images() -> Error {
    let cure = "open an OpenCL device that has them, or give the kernel its pixels in a buffer; CUDA has none";
    Error::new(ErrorKind::NoDevice, format_args!("this device has no images\nhelp: {cure}"))
}

/// Compiled kernels, tied to the stream that compiled them.
pub trait Program: Send {
    /// What a kernel allows; `None` if the program does not have it.
    fn limits(&self, kernel: usize) -> Option<&Limits>;

    /// What is known of a kernel's parameters.
    fn signature(&self, kernel: usize) -> Signature {
        let Some(limits) = self.limits(kernel) else { return Signature::Absent };
        limits.parameters.clone().map_or(Signature::Unknown, Signature::Known)
    }

    /// What [`Stream::load`] takes, if only the driver can make that. Where [`Info::compiles_at_launch`], it has
    /// machine code only for the launches made so far.
    fn binary(&self) -> Option<Vec<u8>> {
        None
    }

    /// Checks, without enqueuing, whatever else [`launch`](Program::launch) would refuse.
    fn check(&self, _kernel: usize, _dispatch: &Dispatch) -> Result<()> {
        Ok(())
    }

    /// Whether the device can run all of a cooperative launch's groups at once. It has passed the other checks.
    fn residency(&self, _kernel: usize, _dispatch: &Dispatch) -> Result<Residency> {
        Err(no_cooperative_launches())
    }

    /// Enqueues a kernel that [`limits`](Program::limits) knows, with a geometry that is within them and not empty.
    ///
    /// # Safety
    /// The operands have the kernel's types and it stays inside their bounds; handles are as for [`Stream`].
    unsafe fn launch(&mut self, kernel: usize, dispatch: &Dispatch) -> Result<()>;
}

/// The groups of a cooperative launch.
#[derive(Clone, Copy, Debug)]
pub struct Residency {
    /// How many it has.
    pub groups: usize,
    /// How many of their kind the device holds at once.
    pub most: usize,
}

/// The error of a device that has no cooperative launches.
pub fn no_cooperative_launches() -> Error {
    let cure = "split the kernel into launches where its groups wait for each other";
    Error::new(ErrorKind::NoDevice, format_args!("this device has no cooperative launches\nhelp: {cure}"))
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
    /// Its parameters, if the back end can count them. On OpenCL `shared` goes to the last.
    pub parameters: Option<Vec<Parameter>>,
}

/// A buffer inside a plan, with its memory.
pub type Slot = call::Slot<Handle>;

/// A kernel's argument, with its memory.
pub type Operand<'a> = call::Operand<Handle, &'a [u8]>;

/// A checked launch.
#[derive(Debug)]
pub struct Dispatch<'a> {
    /// The kernel's arguments.
    pub operands: &'a [Operand<'a>],
    /// How many of the three sides are in use. The rest are 1.
    pub dimensions: usize,
    /// Work-items along each side, a multiple of `local`.
    pub global: [usize; 3],
    /// The size of a group. Without it the back end chooses one that divides `global`.
    pub local: Option<[usize; 3]>,
    /// Bytes of local memory given at launch.
    pub shared: Option<usize>,
    /// Whether all of its groups must run at once.
    pub is_cooperative: bool,
    /// CUDA `__constant__` symbols, and the buffers to set them from.
    pub symbols: &'a [(&'a str, Slot)],
}

/// Each piece of a launch's local memory begins at a multiple of this, which is the most that a GPU loads at once.
pub const LOCAL_ALIGNMENT: usize = 16;

impl Dispatch<'_> {
    /// The bytes in each piece of local memory that the launch gives: the arguments in order, and then `shared`.
    #[inline]
    pub fn local_sizes(&self) -> impl Iterator<Item = usize> {
        let size = |operand: &Operand| if let Operand::Local(bytes) = operand { Some(*bytes as usize) } else { None };
        self.operands.iter().filter_map(size).chain(self.shared)
    }

    /// The bytes that those take together.
    #[inline]
    pub fn local_bytes(&self) -> usize {
        let aligned = |end: usize| end.checked_next_multiple_of(LOCAL_ALIGNMENT).unwrap_or(usize::MAX);
        self.local_sizes().fold(0, |end, bytes| aligned(end).saturating_add(bytes))
    }
}
