//! Memory as a back end presents it.

use crate::Result;

/// How kernels refer to memory: a `cl_mem` or a device address. The default is a null pointer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Handle(pub usize);

/// Device memory, freed on drop once the work already enqueued on it is done.
pub trait Memory: Send + Sync {
    /// Its handle.
    fn handle(&self) -> Handle;
    /// A range of bytes inside it, not empty, that begins at a multiple of [`Info::alignment`](super::Info::alignment).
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
