//! References to OpenCL objects, each released when it is dropped.

use super::loader::api;
use super::result::check;
use super::sys::*;
use crate::Result;

macro_rules! owned {
    ($($name:ident($raw:ty) = $release:ident $(, $retain:ident)?;)*) => {$(
        pub struct $name($raw);

        // SAFETY: OpenCL objects may be used from any thread, and every call but `clSetKernelArg` is thread-safe. That
        // one is made through `&mut` only.
        unsafe impl Send for $name {}
        // SAFETY: as for `Send`.
        unsafe impl Sync for $name {}

        impl $name {
            /// # Safety
            /// `raw` is a reference to an object of this kind, and the caller gives it up.
            pub unsafe fn from_raw(raw: $raw) -> Self {
                Self(raw)
            }

            $(
                /// A new reference to an object of this kind.
                ///
                /// # Safety
                /// `raw` is live.
                pub unsafe fn retain(raw: $raw) -> Result<Self> {
                    // SAFETY: the object is live.
                    check(stringify!($retain), unsafe { (api().$retain)(raw) }).map(|()| Self(raw))
                }
            )?

            /// The handle, which is live while `self` is.
            #[inline]
            pub fn raw(&self) -> $raw {
                self.0
            }
        }

        impl Drop for $name {
            fn drop(&mut self) {
                // SAFETY: this is the reference that `from_raw` was given, and it is released once.
                unsafe { (api().$release)(self.0) };
            }
        }
    )*};
}

owned! {
    Context(cl_context) = clReleaseContext, clRetainContext;
    CommandQueue(cl_command_queue) = clReleaseCommandQueue, clRetainCommandQueue;
    Buffer(cl_mem) = clReleaseMemObject, clRetainMemObject;
    Program(cl_program) = clReleaseProgram;
    Kernel(cl_kernel) = clReleaseKernel;
    Sampler(cl_sampler) = clReleaseSampler;
    Event(cl_event) = clReleaseEvent;
}

/// A device's id, which stays valid for as long as the process and needs no release.
#[derive(Clone, Copy)]
pub struct DeviceId(cl_device_id);

// SAFETY: an id is only a name, and the calls that take one are thread-safe.
unsafe impl Send for DeviceId {}
// SAFETY: as for `Send`.
unsafe impl Sync for DeviceId {}

impl DeviceId {
    /// # Safety
    /// `raw` came from the loader.
    pub unsafe fn from_raw(raw: cl_device_id) -> Self {
        Self(raw)
    }

    pub fn raw(self) -> cl_device_id {
        self.0
    }
}
