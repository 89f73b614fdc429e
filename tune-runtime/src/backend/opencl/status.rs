//! OpenCL's conventions for status codes, queries and reference counts.

use crate::{Error, ErrorKind, Result};
use ocl::core::Status;
use ocl::ffi::{c_void, cl_int};
use std::mem::MaybeUninit;
use std::ptr::null_mut;

#[inline]
pub fn check(call: &str, code: cl_int) -> Result<()> {
    if code == 0 { Ok(()) } else { Err(failure(call, code)) }
}

#[cold]
fn failure(call: &str, code: cl_int) -> Error {
    use Status::*;
    let likely = [
        CL_DEVICE_NOT_AVAILABLE,
        CL_COMPILER_NOT_AVAILABLE,
        CL_MEM_OBJECT_ALLOCATION_FAILURE,
        CL_OUT_OF_RESOURCES,
        CL_OUT_OF_HOST_MEMORY,
        CL_BUILD_PROGRAM_FAILURE,
        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
        CL_INVALID_VALUE,
        CL_INVALID_COMMAND_QUEUE,
        CL_INVALID_MEM_OBJECT,
        CL_INVALID_BINARY,
        CL_INVALID_BUILD_OPTIONS,
        CL_INVALID_ARG_VALUE,
        CL_INVALID_ARG_SIZE,
        CL_INVALID_KERNEL_ARGS,
        CL_INVALID_WORK_GROUP_SIZE,
        CL_INVALID_WORK_ITEM_SIZE,
        CL_INVALID_BUFFER_SIZE,
        CL_INVALID_GLOBAL_WORK_SIZE,
    ];
    let name = likely.into_iter().find(|status| *status as cl_int == code).map(|status| format!(" ({status:?})"));
    Error::new(ErrorKind::Driver, format_args!("{call} failed with code {code}{}", name.unwrap_or_default()))
}

/// The last three arguments of every `clGet..Info`: the room, where to write, and where to put the size.
pub trait Query: Fn(usize, *mut c_void, *mut usize) -> cl_int {}
impl<F: Fn(usize, *mut c_void, *mut usize) -> cl_int> Query for F {}

/// An answer of fixed size. `T` must be made of integers or pointers.
pub fn value<T: Copy>(query: impl Query) -> Option<T> {
    let mut value = MaybeUninit::<T>::zeroed();
    // SAFETY: any bits, zeros included, are a value of the types asked for.
    (query(size_of::<T>(), value.as_mut_ptr().cast(), null_mut()) == 0).then(|| unsafe { value.assume_init() })
}

/// An answer that is a list; empty on failure.
pub fn list<T: Copy + Default>(query: impl Query) -> Vec<T> {
    let mut bytes = 0;
    if query(0, null_mut(), &mut bytes) != 0 {
        return Vec::new();
    }
    let mut values = vec![T::default(); bytes / size_of::<T>()];
    if query(size_of_val(&values[..]), values.as_mut_ptr().cast(), null_mut()) == 0 { values } else { Vec::new() }
}

/// An answer that is text; empty on failure.
pub fn text(query: impl Query) -> String {
    String::from_utf8_lossy(&list(query)).trim_end_matches('\0').trim().to_owned()
}

type Release = unsafe extern "system" fn(*mut c_void) -> cl_int;

/// One reference to an OpenCL object.
pub struct Owned {
    pub raw: *mut c_void,
    release: Release,
}

// SAFETY: OpenCL objects may be used from any thread, and every call but `clSetKernelArg` is thread-safe. That one is
// made through `&mut` only.
unsafe impl Send for Owned {}
// SAFETY: as for `Send`.
unsafe impl Sync for Owned {}

impl Owned {
    /// Runs a `clCreate..` call, which takes where to put its status.
    ///
    /// # Safety
    /// On success `create` gives a reference that is ours to give up, with `release`.
    pub unsafe fn create(
        call: &str,
        release: Release,
        create: impl FnOnce(&mut cl_int) -> *mut c_void,
    ) -> Result<Self> {
        let mut code = 0;
        let raw = create(&mut code);
        check(call, code).map(|()| Self { raw, release })
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: this is the reference that `create` was given, and it is given up once.
        unsafe { (self.release)(self.raw) };
    }
}
