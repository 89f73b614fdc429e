//! An application's own command queue, by its handle.

use super::commands::{Commands, Profiling};
use super::loader::load;
use super::owned::{CommandQueue, Context, DeviceId};
use super::result;
use super::stream::ClStream;
use super::sys::*;
use crate::device::DeviceExt;
use crate::{Device, Error, ErrorKind, Queue, Result};

impl Queue {
    /// Launches on a `cl_command_queue` that someone else made, with any crate or in any language. Wrap that context's
    /// memory with [`Buffer::from_raw`](crate::Buffer::from_raw). Queues of one context are [siblings](Self::sibling).
    ///
    /// It is an `Err` if the handle is null, if the driver does not know it, or if the queue is out of order.
    ///
    /// Keep the result: it holds the compiled kernels.
    ///
    /// # Safety
    /// `queue` is null or a live `cl_command_queue`, and the application has not yet released its context. The result takes
    /// references of its own to both.
    pub unsafe fn from_raw_opencl(queue: usize) -> Result<Self> {
        let refuse = |why| Err(Error::new(ErrorKind::Argument, why));
        if queue == 0 {
            return refuse("the handle of the queue is null");
        }
        load()?;
        let raw = queue as cl_command_queue;
        // SAFETY: the caller vouches for the queue.
        let query = |name| unsafe { result::queue_info(raw, name) };
        let found =
            (query(CL_QUEUE_CONTEXT).value(), query(CL_QUEUE_DEVICE).value(), query(CL_QUEUE_PROPERTIES).value());
        let (Some(context), Some(device), Some::<cl_bitfield>(flags)) = found else {
            return refuse("the driver does not know the handle as a `cl_command_queue`");
        };
        if flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
            return refuse("the queue is out of order\nhelp: launch functions need one that is in order");
        }
        // SAFETY: both are live, and the device's id came from the driver.
        let (context, queue, id) =
            unsafe { (Context::retain(context)?, CommandQueue::retain(raw)?, DeviceId::from_raw(device)) };
        let profiling = if flags & CL_QUEUE_PROFILING_ENABLE != 0 { Profiling::On } else { Profiling::Off };
        let stream = ClStream::new(Commands::new(context, queue, id, profiling));
        Self::from_stream(Device::new(id.info(), Box::new(id)), Box::new(stream))
    }
}
