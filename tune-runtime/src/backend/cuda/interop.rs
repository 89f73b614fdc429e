//! An application's own cudarc streams and buffers.

use super::commands::{Commands, identity};
use super::device::CuDevice;
use super::memory::whole_at;
use super::stream::CuStream;
use crate::backend::Handle;
use crate::buffer::{Sink, Source, View};
use crate::{Element, Input, Output, Queue, Result};
use cudarc::driver::{CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, DeviceSlice};
use std::sync::Arc;

impl Queue {
    /// Launches on a stream that the application made with cudarc. That stream's `CudaSlice`s and their views can
    /// then be passed to launch functions as they are. cudarc's ordering between streams also covers these launches.
    ///
    /// Keep the result: it holds the compiled kernels. One on the per-thread stream belongs to the thread that made it,
    /// and to use it on another is an error. So is a launch while the stream is captured into a graph: cudarc could replay
    /// it after its buffers are gone, so that needs [`from_raw_cuda`](Self::from_raw_cuda).
    pub fn from_cudarc(stream: &Arc<CudaStream>) -> Result<Self> {
        let device = CuDevice::get(stream.context().ordinal())?;
        let (context, owner) = (stream.context().cu_ctx().cast(), Box::new(Arc::clone(stream)));
        // SAFETY: cudarc's stream owns its handle, and holds its context.
        let commands = unsafe { Commands::new(device.clone(), context, stream.cu_stream().cast(), owner) };
        Self::from_stream(device.describe(), Box::new(CuStream::new(commands)))
    }
}

/// Asking cudarc for a pointer makes the stream wait for other streams' conflicting work, and dropping what comes
/// with it makes theirs wait for all that is on this one so far.
fn view<T>(buffer: &impl DevicePtr<T>) -> View {
    let address = buffer.device_ptr(buffer.stream()).0 as usize;
    let context = identity(buffer.stream().context().cu_ctx().cast(), buffer.stream().cu_stream().cast());
    View::of(context, whole_at(Handle(address), buffer.num_bytes()))
}

macro_rules! inputs {
    ($($buffer:ty),*) => {$(
        // SAFETY: cudarc gives the address, the size and the stream, and the borrow keeps the memory alive.
        unsafe impl<T: Element> Source<T> for $buffer {
            fn view(&self) -> View {
                view(self)
            }

            fn order_read(&self) {
                view(self);
            }
        }

        impl<T: Element> Input<T> for $buffer {}
    )*};
}

inputs!(CudaSlice<T>, CudaViewMut<'_, T>, CudaView<'_, T>);

macro_rules! outputs {
    ($($buffer:ty),*) => {$(
        // SAFETY: cudarc itself writes through a mutable borrow of this type.
        unsafe impl<T: Element> Sink<T> for $buffer {
            fn order_write(&mut self) {
                let stream = Arc::clone(DeviceSlice::stream(self));
                drop(self.device_ptr_mut(&stream));
            }
        }

        impl<T: Element> Output<T> for $buffer {}
    )*};
}

outputs!(CudaSlice<T>, CudaViewMut<'_, T>);
