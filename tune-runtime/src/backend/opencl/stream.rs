//! An OpenCL context with one in-order command queue, and its memory.

use super::device::ClDevice;
use super::program::ClProgram;
use super::status::{self, Owned, check};
use crate::backend::{Handle, Memory, Program, Stream};
use crate::element::Bits;
use crate::{Error, ErrorKind, Result};
use ocl::ffi::*;
use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub struct ClStream(Arc<Commands>);

/// What a stream shares with its programs.
pub struct Commands {
    pub queue: Owned,
    pub context: Owned,
    pub device: ClDevice,
    /// On a timed queue, the events of the commands since timing began, while it goes on.
    span: Option<Mutex<Option<Span>>>,
}

#[derive(Default)]
struct Span {
    first: Option<Owned>,
    last: Option<Owned>,
}

impl Commands {
    fn span(&self) -> Option<MutexGuard<'_, Option<Span>>> {
        self.span.as_ref().map(|span| span.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Runs a `clEnqueue..` call, which takes the queue and where to put its event.
    #[inline]
    pub fn enqueue(&self, call: &str, enqueue: impl FnOnce(cl_command_queue, *mut cl_event) -> cl_int) -> Result<()> {
        let mut guard = self.span();
        let Some(Some(span)) = guard.as_deref_mut() else { return check(call, enqueue(self.queue.raw, null_mut())) };
        let with_event = |code: &mut cl_int| {
            let mut event = null_mut();
            *code = enqueue(self.queue.raw, &mut event);
            event
        };
        // SAFETY: a command that is enqueued gives its caller a reference to its event.
        let event = unsafe { Owned::create(call, clReleaseEvent, with_event) }?;
        *(if span.first.is_none() { &mut span.first } else { &mut span.last }) = Some(event);
        Ok(())
    }
}

impl Drop for Commands {
    /// A driver that is still compiling or running when the process exits can crash it.
    fn drop(&mut self) {
        // SAFETY: the queue is released only after this.
        unsafe { clFinish(self.queue.raw) };
    }
}

impl ClStream {
    pub fn open(device: ClDevice, timed: bool) -> Result<Self> {
        let properties = [CL_CONTEXT_PLATFORM as cl_context_properties, device.platform() as cl_context_properties, 0];
        let flags = if timed { CL_QUEUE_PROFILING_ENABLE } else { 0 };
        // SAFETY: the properties end with a zero, one device is named and passed, and each call gives a new reference.
        let (context, queue) = unsafe {
            let context = Owned::create("clCreateContext", clReleaseContext, |code| {
                clCreateContext(properties.as_ptr(), 1, &device.0, None, null_mut(), code)
            })?;
            let queue = Owned::create("clCreateCommandQueue", clReleaseCommandQueue, |code| {
                clCreateCommandQueue(context.raw, device.0, flags, code)
            })?;
            (context, queue)
        };
        Ok(Self::new(context, queue, device, timed))
    }

    pub fn new(context: Owned, queue: Owned, device: ClDevice, timed: bool) -> Self {
        Self(Arc::new(Commands { queue, context, device, span: timed.then(Mutex::default) }))
    }
}

fn mem(handle: Handle) -> cl_mem {
    handle.0 as cl_mem
}

impl Stream for ClStream {
    fn context(&self) -> usize {
        self.0.context.raw as usize
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>> {
        // SAFETY: the context is live, no host memory is named, and the call gives a new reference.
        let memory = unsafe {
            Owned::create("clCreateBuffer", clReleaseMemObject, |code| {
                clCreateBuffer(self.0.context.raw, CL_MEM_READ_WRITE, bytes, null_mut(), code)
            })
        };
        let memory =
            memory.map_err(|cause| Error::new(cause.kind(), format_args!("cannot allocate {bytes} bytes: {cause}")))?;
        Ok(Box::new(ClMemory(memory)))
    }

    unsafe fn write(&self, to: Handle, offset: usize, from: &[u8]) -> Result<()> {
        // SAFETY: the caller vouches for the handle, and the call blocks while it reads `from`.
        self.0.enqueue("clEnqueueWriteBuffer", |queue, event| unsafe {
            clEnqueueWriteBuffer(queue, mem(to), CL_TRUE, offset, from.len(), from.as_ptr().cast(), 0, null(), event)
        })
    }

    unsafe fn read(&self, from: Handle, offset: usize, to: &mut [u8]) -> Result<()> {
        // SAFETY: the caller vouches for the handle, and the call blocks while it writes `to`.
        self.0.enqueue("clEnqueueReadBuffer", |queue, event| unsafe {
            clEnqueueReadBuffer(queue, mem(from), CL_TRUE, offset, to.len(), to.as_mut_ptr().cast(), 0, null(), event)
        })
    }

    unsafe fn fill(&self, to: Handle, bytes: usize, value: Bits) -> Result<()> {
        let value = value.as_bytes();
        // SAFETY: the caller vouches for the handle, and the pattern is copied before the call returns.
        self.0.enqueue("clEnqueueFillBuffer", |queue, event| unsafe {
            clEnqueueFillBuffer(queue, mem(to), value.as_ptr().cast(), value.len(), 0, bytes, 0, null(), event)
        })
    }

    unsafe fn copy(&self, to: (Handle, usize), from: (Handle, usize), bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for the handles and the ranges.
        self.0.enqueue("clEnqueueCopyBuffer", |queue, event| unsafe {
            clEnqueueCopyBuffer(queue, mem(from.0), mem(to.0), from.1, to.1, bytes, 0, null(), event)
        })
    }

    fn compile(&self, source: &str, options: &str, kernels: &[&str]) -> Result<Box<dyn Program>> {
        Ok(Box::new(ClProgram::compile(&self.0, source, options, kernels)?))
    }

    unsafe fn load(&self, binary: &[u8], options: &str, kernels: &[&str]) -> Result<Box<dyn Program>> {
        // SAFETY: the caller's promise is passed on.
        Ok(Box::new(unsafe { ClProgram::load(&self.0, binary, options, kernels) }?))
    }

    fn finish(&self) -> Result<()> {
        // SAFETY: the queue is live.
        check("clFinish", unsafe { clFinish(self.0.queue.raw) })
    }

    fn time(&self, enqueue: &mut dyn FnMut() -> Result<()>) -> Result<Duration> {
        let untimed = || Error::new(ErrorKind::Driver, "the driver gave no time for a command");
        *self.0.span().ok_or_else(untimed)? = Some(Span::default());
        let enqueued = enqueue();
        let span = self.0.span().and_then(|mut span| span.take()).unwrap_or_default();
        self.finish()?;
        enqueued?;
        let Some(first) = &span.first else { return Ok(Duration::ZERO) };
        let at = |event: &Owned, name| {
            // SAFETY: the event is live, and `value` passes room for as many bytes as it names.
            status::value::<cl_ulong>(|room, out, size| unsafe {
                clGetEventProfilingInfo(event.raw, name, room, out, size)
            })
            .ok_or_else(untimed)
        };
        let end = at(span.last.as_ref().unwrap_or(first), CL_PROFILING_COMMAND_END)?;
        Ok(Duration::from_nanos(end.saturating_sub(at(first, CL_PROFILING_COMMAND_START)?)))
    }
}

struct ClMemory(Owned);

impl Memory for ClMemory {
    fn handle(&self) -> Handle {
        Handle(self.0.raw as usize)
    }

    fn part(&self, offset: usize, bytes: usize) -> Result<Box<dyn Memory>> {
        let region = cl_buffer_region { origin: offset, size: bytes };
        // SAFETY: the buffer is live, the region is what this type of sub-buffer reads, and the call gives a new reference.
        let part = unsafe {
            Owned::create("clCreateSubBuffer", clReleaseMemObject, |code| {
                clCreateSubBuffer(self.0.raw, 0, CL_BUFFER_CREATE_TYPE_REGION, (&raw const region).cast(), code)
            })
        }?;
        Ok(Box::new(Self(part)))
    }
}
