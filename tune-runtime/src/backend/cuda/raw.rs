//! An application's own stream, by its handle.

use super::api::RawStream;
use super::commands::Commands;
use super::device::CuDevice;
use super::driver::{Driver, call, with_current};
use super::stream::CuStream;
use crate::{Error, ErrorKind, Queue, Result};

impl Queue {
    /// Launches on a `CUstream` or `cudaStream_t` that someone else made. Wrap device addresses with
    /// [`Buffer::from_raw`](crate::Buffer::from_raw). No call changes the thread's current context.
    ///
    /// 0 and 1 are the legacy stream and 2 is the per-thread stream, each of the context that is current now; it is an `Err`
    /// if none is. A queue on the per-thread stream belongs to this thread: to use it on another is an `Err`, and to drop
    /// it or its buffers there waits for the whole context.
    ///
    /// Only on such a queue can launches be captured into a CUDA graph. Call their `warm_up` first. During the capture,
    /// whatever would compile, allocate, wait or copy from or to the host is an `Err`, and leaves the capture whole.
    ///
    /// Keep the result: it holds the compiled kernels.
    ///
    /// # Safety
    /// - `stream` is one of those numbers or a live stream. It and its context outlive the queue, its clones, its siblings
    ///   and their buffers.
    /// - A graph that has captured a launch runs only while the queue and that launch's buffers live, and only in order
    ///   with the work of the queue and its siblings: it shares their buffers, and the queue's `scratch!` memory. The queue
    ///   keeps the kernels and the `scratch!` memory that a graph uses for as long as it lives.
    pub unsafe fn from_raw_cuda(stream: usize) -> Result<Self> {
        let (driver, stream) = (Driver::get()?, stream as RawStream);
        let (mut context, mut device) = (std::ptr::null_mut(), 0);
        // SAFETY: the caller vouches for the stream.
        unsafe { call!(driver, cuStreamGetCtx(stream, &mut context)) }.map_err(|cause| {
            let cure = "for the legacy or the per-thread stream, first make its context current on this thread";
            Error::new(ErrorKind::Argument, format_args!("the stream has no context: {cause}\nhelp: {cure}"))
        })?;
        // SAFETY: the context is the live stream's.
        unsafe { with_current(driver, context, || call!(driver, cuCtxGetDevice(&mut device))) }?;
        let device = CuDevice::from_raw(driver, device)?;
        // SAFETY: the driver gave the context and its device, and the caller keeps them alive.
        let mut commands = unsafe { Commands::new(device.clone(), context, stream, Box::new(())) };
        commands.allows_graphs = true;
        Self::from_stream(device.describe(), Box::new(CuStream::new(commands)))
    }
}
