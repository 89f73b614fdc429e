//! An application's own `ocl` queues and buffers.

use super::device::ClDevice;
use super::status::{self, Owned};
use super::stream::ClStream;
use crate::backend::Handle;
use crate::buffer::{Source, View};
use crate::{Element, Error, ErrorKind, Input, Output, Queue, Result};
use ocl::ffi::*;

impl Queue {
    /// Launches on a queue that the application made with `ocl`. Its context's `ocl::Buffer`s can then be passed to
    /// launch functions as they are. The queue must be in order.
    ///
    /// Keep the result: it holds the compiled kernels.
    pub fn from_ocl(queue: &ocl::Queue) -> Result<Self> {
        let raw = queue.as_ptr();
        // SAFETY: the queue is live, and `value` passes room for as many bytes as it names.
        let query = |name| move |room, out, size| unsafe { clGetCommandQueueInfo(raw, name, room, out, size) };
        let found = (
            status::value::<cl_context>(query(CL_QUEUE_CONTEXT)),
            status::value(query(CL_QUEUE_DEVICE)).map(ClDevice),
            status::value::<cl_command_queue_properties>(query(CL_QUEUE_PROPERTIES)),
        );
        let (Some(context), Some(device), Some(flags)) = found else {
            return Err(Error::new(ErrorKind::Driver, "clGetCommandQueueInfo failed"));
        };
        if flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
            return Err(Error::new(
                ErrorKind::Argument,
                "the queue is out of order\nhelp: launch functions need one that is in order",
            ));
        }
        // SAFETY: both objects are live, and retaining one gives a reference of our own.
        let (context, queue) = unsafe {
            let context = Owned::create("clRetainContext", clReleaseContext, |code| {
                *code = clRetainContext(context);
                context
            })?;
            let queue = Owned::create("clRetainCommandQueue", clReleaseCommandQueue, |code| {
                *code = clRetainCommandQueue(raw);
                raw
            })?;
            (context, queue)
        };
        Ok(Self::from_stream(device.describe(), Box::new(ClStream::new(context, queue, device, false))))
    }
}

// SAFETY: the driver itself gives the context, the size and the parent, and the borrow keeps the buffer alive.
unsafe impl<T: Element + ocl::OclPrm> Source<T> for ocl::Buffer<T> {
    fn view(&self) -> View {
        let raw = self.as_core().as_ptr();
        let ask = |name| {
            // SAFETY: the buffer is live, and `value` passes room for as many bytes as it names.
            status::value::<usize>(|room, out, size| unsafe { clGetMemObjectInfo(raw, name, room, out, size) })
                .unwrap_or(0)
        };
        let parent = ask(CL_MEM_ASSOCIATED_MEMOBJECT);
        View {
            context: ask(CL_MEM_CONTEXT),
            handle: Handle(raw as usize),
            bytes: ask(CL_MEM_SIZE),
            allocation: if parent == 0 { raw as usize } else { parent },
            offset: ask(CL_MEM_OFFSET),
        }
    }
}

impl<T: Element + ocl::OclPrm> Input<T> for ocl::Buffer<T> {}
impl<T: Element + ocl::OclPrm> Output<T> for ocl::Buffer<T> {}
