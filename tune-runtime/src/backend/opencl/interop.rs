//! An application's own `ocl` queues, buffers and images.

use super::commands::{Commands, Profiling};
use super::images::format_codes;
use super::order::ClOrder;
use super::owned::{CommandQueue, Context, DeviceId};
use super::result::{Query, check};
use super::stream::ClStream;
use crate::backend::Handle;
use crate::buffer::{KernelAccess, Sink, Source, View};
use crate::device::DeviceExt;
use crate::image::{ImageSink, ImageSource, ImageView};
use crate::{Device, Element, Error, ErrorKind, Input, InputImage, Output, OutputImage, Pixel, Queue, Result};
use ocl::ffi::*;
use tune_core::image::{ImageShape, PixelFormat};

impl Queue {
    /// Launches on a queue that the application made with `ocl`. Its context's `ocl::Buffer`s can then be passed to
    /// launch functions as they are. The queue must be in order, and its `ocl::Context` must not have been dropped yet.
    ///
    /// A buffer may go from one such queue to another of its context: each call waits for the calls that it depends on.
    ///
    /// Keep the result: it holds the compiled kernels.
    pub fn from_ocl(queue: &ocl::Queue) -> Result<Self> {
        let raw = queue.as_ptr();
        // SAFETY: the queue is live, and a query passes room for as many bytes as it names.
        let query =
            |name| Query::new(move |room, out, size| unsafe { clGetCommandQueueInfo(raw, name, room, out, size) });
        let found = (
            query(CL_QUEUE_CONTEXT).value::<cl_context>(),
            query(CL_QUEUE_DEVICE).value::<cl_device_id>(),
            query(CL_QUEUE_PROPERTIES).value::<cl_command_queue_properties>(),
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
        let order = Box::new(ClOrder::new(queue, context as usize)?);
        // SAFETY: the context is live, and retaining it gives a reference of our own.
        let context =
            unsafe { check("clRetainContext", clRetainContext(context)).map(|()| Context::from_raw(context)) }?;
        // SAFETY: as for the context.
        let queue =
            unsafe { check("clRetainCommandQueue", clRetainCommandQueue(raw)).map(|()| CommandQueue::from_raw(raw)) }?;
        // SAFETY: the id came from the loader.
        let id = unsafe { DeviceId::from_raw(device) };
        let profiling = if flags & CL_QUEUE_PROFILING_ENABLE != 0 { Profiling::On } else { Profiling::Off };
        let stream = ClStream::new(Commands::new(context, queue, id, profiling));
        Ok(Self::from_stream(Device::new(id.info(), Box::new(id)), Box::new(stream), Some(order)))
    }
}

/// What the driver says of a buffer or an image.
fn view_of(memory: &ocl::core::Mem) -> View {
    let raw = memory.as_ptr();
    // SAFETY: the object is live, and a query passes room for as many bytes as it names.
    let query = |name| Query::new(move |room, out, size| unsafe { clGetMemObjectInfo(raw, name, room, out, size) });
    let ask = |name| query(name).value::<usize>().unwrap_or(0);
    let parent = ask(CL_MEM_ASSOCIATED_MEMOBJECT);
    let flags = query(CL_MEM_FLAGS).value::<cl_mem_flags>().unwrap_or(0);
    let access = match flags & (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY) {
        CL_MEM_READ_ONLY => KernelAccess::ReadOnly,
        CL_MEM_WRITE_ONLY => KernelAccess::WriteOnly,
        _ => KernelAccess::Any,
    };
    View {
        context: ask(CL_MEM_CONTEXT),
        handle: Handle(raw as usize),
        bytes: ask(CL_MEM_SIZE),
        allocation: if parent == 0 { raw as usize } else { parent },
        offset: if parent == 0 { 0 } else { ask(CL_MEM_OFFSET) },
        access,
    }
}

// SAFETY: the driver itself gives the context, the size, the flags and the parent, and the borrow keeps the buffer alive.
unsafe impl<T: Element + ocl::OclPrm> Source<T> for ocl::Buffer<T> {
    fn view(&self) -> View {
        view_of(self.as_core())
    }
}

impl<T: Element + ocl::OclPrm> Input<T> for ocl::Buffer<T> {}

// SAFETY: `ocl` lets its buffers share memory, so each call checks that what it writes overlaps no other argument.
unsafe impl<T: Element + ocl::OclPrm> Sink<T> for ocl::Buffer<T> {}
impl<T: Element + ocl::OclPrm> Output<T> for ocl::Buffer<T> {}

/// The format that has these codes, if a pixel type has it.
fn pixel_format([order, channel]: [cl_uint; 2]) -> Option<PixelFormat> {
    PixelFormat::all().find(|format| {
        let codes = format_codes(*format);
        codes.image_channel_order == order && codes.image_channel_data_type == channel
    })
}

// SAFETY: the driver itself gives all that is in the view, and the borrow keeps the image alive.
unsafe impl<T: ocl::OclPrm> ImageSource for ocl::Image<T> {
    fn image_view(&self) -> ImageView {
        let raw = self.as_core().as_ptr();
        // SAFETY: the image is live, and a query passes room for as many bytes as it names.
        let query = |name| Query::new(move |room, out, size| unsafe { clGetImageInfo(raw, name, room, out, size) });
        // SAFETY: as above.
        let kind = Query::new(|room, out, size| unsafe { clGetMemObjectInfo(raw, CL_MEM_TYPE, room, out, size) });
        let is_2d = kind.value::<cl_uint>() == Some(CL_MEM_OBJECT_IMAGE2D);
        let format = query(CL_IMAGE_FORMAT).value().and_then(pixel_format).filter(|_| is_2d);
        let [width, height] = [CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT].map(|name| query(name).value::<usize>().unwrap_or(0));
        let (shape, memory) = (format.map(|format| ImageShape { format, width, height }), view_of(self.as_core()));
        // A driver may pad an image or keep it in a form of its own, so its size says little.
        ImageView { memory: View { bytes: memory.bytes.max(shape.map_or(0, ImageShape::bytes)), ..memory }, shape }
    }
}

/// The type of an `ocl::Image` says nothing sure of its format, so that is checked when it is used.
impl<P: Pixel, T: ocl::OclPrm> InputImage<P> for ocl::Image<T> {}
impl<T: ocl::OclPrm> ImageSink for ocl::Image<T> {}
impl<P: Pixel, T: ocl::OclPrm> OutputImage<P> for ocl::Image<T> {}
