//! An application's own `ocl` queues, buffers and images.

use super::images::format_codes;
use super::result::{self, Query};
use super::slices::locate;
use crate::backend::Whole;
use crate::buffer::{Sink, Source, View};
use crate::image::{ImageSink, ImageSource, ImageView};
use crate::{Element, Input, InputImage, Output, OutputImage, Pixel, Queue, Result};
use ocl::ffi::*;
use tune_core::image::{ImageShape, PixelFormat};

impl Queue {
    /// Launches on a queue that the application made with `ocl`. Its context's `ocl::Buffer`s can then be passed to
    /// launch functions as they are. The queue must be in order, and its `ocl::Context` must not have been dropped yet.
    ///
    /// Queues of one context are [siblings](Self::sibling).
    ///
    /// Keep the result: it holds the compiled kernels.
    pub fn from_ocl(queue: &ocl::Queue) -> Result<Self> {
        // SAFETY: the queue is live.
        unsafe { Self::from_raw_opencl(queue.as_ptr() as usize) }
    }
}

/// What the driver says of a buffer or an image.
fn view_of(memory: &ocl::core::Mem) -> View {
    let raw = memory.as_ptr();
    // SAFETY: the object is live.
    unsafe { View::of(result::memory_info(raw, CL_MEM_CONTEXT).value().unwrap_or(0), locate(raw)) }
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
        // SAFETY: the image is live.
        let kind = unsafe { result::memory_info(raw, CL_MEM_TYPE) };
        let is_2d = kind.value::<cl_uint>() == Some(CL_MEM_OBJECT_IMAGE2D);
        let format = query(CL_IMAGE_FORMAT).value().and_then(pixel_format).filter(|_| is_2d);
        let [width, height] = [CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT].map(|name| query(name).value::<usize>().unwrap_or(0));
        let (shape, memory) = (format.map(|format| ImageShape { format, width, height }), view_of(self.as_core()));
        // A driver may pad an image or keep it in a form of its own, so its size says little.
        let whole = Whole { bytes: memory.bytes.max(shape.map_or(0, ImageShape::bytes)), ..memory.whole };
        ImageView { memory: View::of(memory.owner, whole), shape }
    }
}

/// The type of an `ocl::Image` says nothing sure of its format, so that is checked when it is used.
impl<P: Pixel, T: ocl::OclPrm> InputImage<P> for ocl::Image<T> {}
impl<T: ocl::OclPrm> ImageSink for ocl::Image<T> {}
impl<P: Pixel, T: ocl::OclPrm> OutputImage<P> for ocl::Image<T> {}
