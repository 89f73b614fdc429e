//! OpenCL's calls, one for one, with slices for pointers and a `Result` for the status.
//!
//! # Safety
//! In every unsafe function here, each handle is live and of the kind that its type names. Anything more is said at the
//! function. A `create_` function gives a reference that the caller must release.

use super::loader::{api, load};
use super::sys::*;
use crate::{Error, ErrorKind, Result};
use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};

#[inline]
pub fn check(call: &str, code: cl_int) -> Result<()> {
    if code == 0 { Ok(()) } else { Err(failure(call, code)) }
}

#[cold]
fn failure(call: &str, code: cl_int) -> Error {
    let name = STATUS_NAMES.iter().find(|(_, known)| *known == code).map(|(name, _)| *name);
    // `CL_OUT_OF_RESOURCES` is left out: it is also how NVIDIA's driver reports a bad access.
    let is_out_of_memory = matches!(name, Some("CL_MEM_OBJECT_ALLOCATION_FAILURE" | "CL_OUT_OF_HOST_MEMORY"));
    let name = name.map(|name| format!(" ({name})"));
    Error::new(ErrorKind::Driver, format_args!("{call} failed with code {code}{}", name.unwrap_or_default()))
        .out_of_memory(is_out_of_memory)
}

/// Makes a call that returns its status.
macro_rules! call {
    ($name:ident($($argument:expr),*)) => {
        check(stringify!($name), (api().$name)($($argument),*))
    };
}

/// Makes a `clCreate..` call, whose last parameter is where to put its status.
macro_rules! create {
    ($name:ident($($argument:expr),*)) => {{
        let mut code = 0;
        let handle = (api().$name)($($argument,)* &mut code);
        check(stringify!($name), code).map(|()| handle)
    }};
}

/// A `clGet..Info` call that lacks only its last three arguments: the room, where to write, and where to put the size.
pub struct Query<F>(F);

/// What a [`Query`] holds.
pub trait Ask: Fn(usize, *mut c_void, *mut usize) -> cl_int {}
impl<F: Fn(usize, *mut c_void, *mut usize) -> cl_int> Ask for F {}

impl<F: Ask> Query<F> {
    /// `ask` is given null with no room, or a pointer to as much room as is named.
    pub fn new(ask: F) -> Self {
        Self(ask)
    }

    /// An answer of fixed size. `T` must be made of integers or pointers.
    pub fn value<T: Copy>(self) -> Option<T> {
        let mut value = MaybeUninit::<T>::zeroed();
        let code = self.0(size_of::<T>(), value.as_mut_ptr().cast(), null_mut());
        // SAFETY: any bits, zeros included, are a value of the types asked for.
        (code == 0).then(|| unsafe { value.assume_init() })
    }

    /// An answer that is a list of integers; empty on failure.
    pub fn list<T: Copy + Default>(self) -> Vec<T> {
        let mut bytes = 0;
        if self.0(0, null_mut(), &mut bytes) != 0 {
            return Vec::new();
        }
        let mut values = vec![T::default(); bytes / size_of::<T>()];
        if self.0(size_of_val(&values[..]), values.as_mut_ptr().cast(), null_mut()) == 0 { values } else { Vec::new() }
    }

    /// An answer that is text; empty on failure.
    pub fn text(self) -> String {
        String::from_utf8_lossy(&self.list()).trim_end_matches('\0').trim().to_owned()
    }
}

/// Declares functions that make a [`Query`]. The handles must stay live until it is answered.
macro_rules! queries {
    ($($function:ident = $name:ident($($handle:ident: $ty:ty),*);)*) => {$(
        pub unsafe fn $function($($handle: $ty,)* name: cl_uint) -> Query<impl Ask> {
            // SAFETY: the handles are live, and a query passes room for as many bytes as it names.
            Query::new(move |room, out, size| unsafe { (api().$name)($($handle,)* name, room, out, size) })
        }
    )*};
}

queries! {
    platform_info = clGetPlatformInfo(platform: cl_platform_id);
    device_info = clGetDeviceInfo(device: cl_device_id);
    queue_info = clGetCommandQueueInfo(queue: cl_command_queue);
    event_info = clGetEventInfo(event: cl_event);
    memory_info = clGetMemObjectInfo(memory: cl_mem);
    program_info = clGetProgramInfo(program: cl_program);
    build_info = clGetProgramBuildInfo(program: cl_program, device: cl_device_id);
    kernel_info = clGetKernelInfo(kernel: cl_kernel);
    argument_info = clGetKernelArgInfo(kernel: cl_kernel, index: cl_uint);
    work_group_info = clGetKernelWorkGroupInfo(kernel: cl_kernel, device: cl_device_id);
    profiling_info = clGetEventProfilingInfo(event: cl_event);
}

/// Every platform. It fails only if there is no loader: one with no drivers reports an error, and has no platforms.
pub fn platforms() -> Result<Vec<cl_platform_id>> {
    load()?;
    // SAFETY: `ids` passes room for as many ids as it names.
    Ok(ids(|room, out, count| unsafe { (api().clGetPlatformIDs)(room, out, count) }))
}

pub unsafe fn devices(platform: cl_platform_id) -> Vec<cl_device_id> {
    // SAFETY: the platform is live, and `ids` passes room for as many ids as it names.
    ids(|room, out, count| unsafe { (api().clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, room, out, count) })
}

fn ids(list: impl Fn(cl_uint, *mut *mut c_void, *mut cl_uint) -> cl_int) -> Vec<*mut c_void> {
    let mut count = 0;
    if list(0, null_mut(), &mut count) != 0 || count == 0 {
        return Vec::new();
    }
    let mut ids = vec![null_mut(); count as usize];
    if list(count, ids.as_mut_ptr(), null_mut()) == 0 { ids } else { Vec::new() }
}

pub unsafe fn create_context(platform: cl_platform_id, device: cl_device_id) -> Result<cl_context> {
    let properties = [CL_CONTEXT_PLATFORM, platform as cl_context_properties, 0];
    // SAFETY: the properties end with a zero, and one device is named and passed.
    unsafe { create!(clCreateContext(properties.as_ptr(), 1, &device, None, null_mut())) }
}

pub unsafe fn create_queue(context: cl_context, device: cl_device_id, flags: cl_bitfield) -> Result<cl_command_queue> {
    // SAFETY: the handles are live.
    unsafe { create!(clCreateCommandQueue(context, device, flags)) }
}

pub unsafe fn finish(queue: cl_command_queue) -> Result<()> {
    // SAFETY: the queue is live.
    unsafe { call!(clFinish(queue)) }
}

pub unsafe fn flush(queue: cl_command_queue) -> Result<()> {
    // SAFETY: the queue is live.
    unsafe { call!(clFlush(queue)) }
}

/// An event after all that the queue has.
pub unsafe fn create_marker(queue: cl_command_queue) -> Result<cl_event> {
    let mut event = null_mut();
    // SAFETY: the queue is live, and no events are named.
    unsafe { call!(clEnqueueMarkerWithWaitList(queue, 0, null(), &mut event)) }.map(|()| event)
}

pub unsafe fn enqueue_wait(queue: cl_command_queue, event: cl_event) -> Result<()> {
    // SAFETY: the handles are live, and one event is named and passed.
    unsafe { call!(clEnqueueBarrierWithWaitList(queue, 1, &event, null_mut())) }
}

pub unsafe fn wait_for_event(event: cl_event) -> Result<()> {
    // SAFETY: one live event is named and passed.
    unsafe { call!(clWaitForEvents(1, &event)) }
}

/// `host` is null, or has the bytes that `host_flags` say what to do with.
pub unsafe fn create_buffer(
    context: cl_context,
    bytes: usize,
    host_flags: cl_bitfield,
    host: *mut u8,
) -> Result<cl_mem> {
    // SAFETY: the context is live, and the caller vouches for any host memory.
    unsafe { create!(clCreateBuffer(context, CL_MEM_READ_WRITE | host_flags, bytes, host.cast())) }
}

/// The driver calls `notify` with `data` once the buffer is released and its work is done.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub unsafe fn on_destruction(buffer: cl_mem, notify: MemoryCallback, data: *mut c_void) -> Result<()> {
    // SAFETY: the buffer is live, and the caller vouches for the call.
    unsafe { call!(clSetMemObjectDestructorCallback(buffer, notify, data)) }
}

pub unsafe fn create_sub_buffer(buffer: cl_mem, offset: usize, bytes: usize) -> Result<cl_mem> {
    let region = cl_buffer_region { origin: offset, size: bytes };
    // SAFETY: the buffer is live, and a region is what this type of sub-buffer reads.
    unsafe { create!(clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, (&raw const region).cast())) }
}

pub unsafe fn create_image(
    context: cl_context,
    format: &cl_image_format,
    width: usize,
    height: usize,
) -> Result<cl_mem> {
    let description = cl_image_desc {
        image_type: CL_MEM_OBJECT_IMAGE2D,
        image_width: width,
        image_height: height,
        image_depth: 1,
        image_array_size: 1,
        image_row_pitch: 0,
        image_slice_pitch: 0,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: null_mut(),
    };
    // SAFETY: the context is live, and no host memory is named.
    unsafe { create!(clCreateImage(context, CL_MEM_READ_WRITE, format, &description, null_mut())) }
}

pub unsafe fn create_sampler(
    context: cl_context,
    is_normalized: bool,
    addressing: cl_uint,
    filter: cl_uint,
) -> Result<cl_sampler> {
    // SAFETY: the context is live.
    unsafe { create!(clCreateSampler(context, is_normalized.into(), addressing, filter)) }
}

pub unsafe fn create_program_from_source(context: cl_context, source: &str) -> Result<cl_program> {
    // SAFETY: one string is named, and passed with its length.
    unsafe { create!(clCreateProgramWithSource(context, 1, &source.as_ptr().cast(), &source.len())) }
}

/// `binary` is whole, and is this driver's.
pub unsafe fn create_program_from_binary(
    context: cl_context,
    device: cl_device_id,
    binary: &[u8],
) -> Result<cl_program> {
    // SAFETY: one device is named and passed, with its binary and that one's length.
    unsafe { create!(clCreateProgramWithBinary(context, 1, &device, &binary.len(), &binary.as_ptr(), null_mut())) }
}

pub unsafe fn build_program(program: cl_program, device: cl_device_id, options: &CStr) -> Result<()> {
    // SAFETY: one device is named and passed, the options end with a zero, and without a callback the call blocks.
    unsafe { call!(clBuildProgram(program, 1, &device, options.as_ptr(), None, null_mut())) }
}

/// The program has one device, and `binary` has the size that the driver gives for it.
pub unsafe fn read_program_binary(program: cl_program, binary: &mut [u8]) -> Result<()> {
    let mut list = [binary.as_mut_ptr()];
    let (room, out) = (size_of_val(&list), list.as_mut_ptr().cast());
    // SAFETY: the list has one pointer for the one device, to as many bytes as the driver writes.
    unsafe { call!(clGetProgramInfo(program, CL_PROGRAM_BINARIES, room, out, null_mut())) }
}

pub unsafe fn create_kernel(program: cl_program, name: &CStr) -> Result<cl_kernel> {
    // SAFETY: the program is live, and the name ends with a zero.
    unsafe { create!(clCreateKernel(program, name.as_ptr())) }
}

/// `value` is null or points to `bytes` bytes of the parameter's type, and no other thread uses the kernel.
#[inline]
pub unsafe fn set_kernel_arg(kernel: cl_kernel, index: usize, bytes: usize, value: *const c_void) -> Result<()> {
    // SAFETY: the caller's promise is passed on.
    unsafe { call!(clSetKernelArg(kernel, index as cl_uint, bytes, value)) }
}

/// Where a command goes.
#[derive(Clone, Copy)]
pub struct Enqueue {
    pub queue: cl_command_queue,
    /// Null, or where to put a reference to the command's event.
    pub event: *mut cl_event,
}

impl Enqueue {
    /// `from` stays as it is until the copy is done, which it is on return if the call `waits`.
    pub unsafe fn write(self, to: cl_mem, offset: usize, from: *const [u8], waits: bool) -> Result<()> {
        let (bytes, from) = (from.len(), from.cast());
        // SAFETY: the handles are live, and the caller vouches for the host's bytes.
        unsafe { call!(clEnqueueWriteBuffer(self.queue, to, waits.into(), offset, bytes, from, 0, null(), self.event)) }
    }

    /// `to` is left alone until the copy is done, which it is on return if the call `waits`.
    pub unsafe fn read(self, from: cl_mem, offset: usize, to: *mut [u8], waits: bool) -> Result<()> {
        let (bytes, to) = (to.len(), to.cast());
        // SAFETY: the handles are live, and the caller vouches for the host's bytes.
        unsafe { call!(clEnqueueReadBuffer(self.queue, from, waits.into(), offset, bytes, to, 0, null(), self.event)) }
    }

    /// `from` has the bytes of `width` by `height` of the image's pixels.
    pub unsafe fn write_image(self, to: cl_mem, width: usize, height: usize, from: &[u8]) -> Result<()> {
        let (origin, region, from) = ([0; 3], [width, height, 1], from.as_ptr().cast());
        let (origin, region) = (origin.as_ptr(), region.as_ptr());
        // SAFETY: the handles are live, and the call blocks while it reads the slice.
        unsafe {
            call!(clEnqueueWriteImage(self.queue, to, CL_TRUE, origin, region, 0, 0, from, 0, null(), self.event))
        }
    }

    /// `to` has room for `width` by `height` of the image's pixels.
    pub unsafe fn read_image(self, from: cl_mem, width: usize, height: usize, to: &mut [u8]) -> Result<()> {
        let (origin, region, to) = ([0; 3], [width, height, 1], to.as_mut_ptr().cast());
        let (origin, region) = (origin.as_ptr(), region.as_ptr());
        // SAFETY: the handles are live, and the call blocks while it writes the slice.
        unsafe { call!(clEnqueueReadImage(self.queue, from, CL_TRUE, origin, region, 0, 0, to, 0, null(), self.event)) }
    }

    pub unsafe fn fill(self, to: cl_mem, offset: usize, bytes: usize, pattern: &[u8]) -> Result<()> {
        let (size, pattern) = (pattern.len(), pattern.as_ptr().cast());
        // SAFETY: the handles are live, and the pattern is copied before the call returns.
        unsafe { call!(clEnqueueFillBuffer(self.queue, to, pattern, size, offset, bytes, 0, null(), self.event)) }
    }

    pub unsafe fn copy(
        self,
        to: cl_mem,
        to_offset: usize,
        from: cl_mem,
        from_offset: usize,
        bytes: usize,
    ) -> Result<()> {
        // SAFETY: the handles are live.
        unsafe {
            call!(clEnqueueCopyBuffer(self.queue, from, to, from_offset, to_offset, bytes, 0, null(), self.event))
        }
    }

    /// Every argument is set, there are at most three `dimensions`, and the kernel stays inside its buffers.
    #[inline]
    pub unsafe fn launch(
        self,
        kernel: cl_kernel,
        dimensions: usize,
        global: &[usize; 3],
        local: Option<&[usize; 3]>,
    ) -> Result<()> {
        let (dimensions, global) = (dimensions as cl_uint, global.as_ptr());
        let local = local.map_or(null(), |sides| sides.as_ptr());
        // SAFETY: both sizes have three sides, and the caller vouches for the kernel.
        unsafe {
            call!(clEnqueueNDRangeKernel(self.queue, kernel, dimensions, null(), global, local, 0, null(), self.event))
        }
    }
}
