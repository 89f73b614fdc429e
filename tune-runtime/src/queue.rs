//! The queue: transfers, and the state that launches share.

use crate::backend::Stream;
use crate::buffer::{Source, View};
use crate::element::{Bits, bytes_of, bytes_of_mut};
use crate::launch::call::State;
use crate::{Buffer, Device, Element, Error, ErrorKind, Input, Output, Result};
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// An in-order, asynchronous queue of work on one device.
///
/// Clones share the queue, its buffers and its compiled kernels, and any thread may launch on one. The steps of one
/// call are enqueued together, never among another's.
#[derive(Clone)]
pub struct Queue(Arc<Inner>);

struct Inner {
    state: Mutex<State>,
    stream: Box<dyn Stream>,
    device: Device,
}

impl Queue {
    /// Opens the device that `TUNE_DEVICE` [names](Device::find), or else the best one.
    pub fn open() -> Result<Self> {
        Self::on(&Device::find(&std::env::var_os("TUNE_DEVICE").unwrap_or_default().to_string_lossy())?)
    }

    /// Opens a new queue on `device`.
    pub fn on(device: &Device) -> Result<Self> {
        Ok(Self::from_stream(device.clone(), device.adapter().open(false)?))
    }

    /// The device.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// A new buffer that holds a copy of `values`.
    pub fn upload<T: Element>(&self, values: &[T]) -> Result<Buffer<T>> {
        let mut buffer = Buffer::allocate(self, values.len())?;
        self.write(&mut buffer, values)?;
        Ok(buffer)
    }

    /// A new buffer of `len` zeros.
    pub fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        let buffer = Buffer::allocate(self, len)?;
        let view = buffer.view();
        if view.bytes > 0 {
            let zero = Bits::new(&[0; 8][..1 << view.bytes.trailing_zeros().min(3)]);
            // SAFETY: the buffer was just made on this stream, with this many bytes, a multiple of the pattern's.
            unsafe { self.stream().fill(view.handle, view.bytes, zero) }?;
        }
        Ok(buffer)
    }

    /// Waits for the work before it, and gives the buffer's elements.
    pub fn download<T: Element>(&self, buffer: &(impl Input<T> + ?Sized)) -> Result<Vec<T>> {
        // SAFETY: any bits are a value of an `Element`.
        let mut values = vec![unsafe { std::mem::zeroed() }; buffer.view().bytes / size_of::<T>().max(1)];
        self.read(buffer, &mut values)?;
        Ok(values)
    }

    /// Waits for the work before it, and fills `values` from the start of the buffer.
    pub fn read<T: Element>(&self, buffer: &(impl Input<T> + ?Sized), values: &mut [T]) -> Result<()> {
        let view = self.holding(buffer.view(), values)?;
        // SAFETY: `holding` checked the context and the size.
        view.map_or(Ok(()), |view| unsafe { self.stream().read(view.handle, 0, bytes_of_mut(values)) })
    }

    /// Copies `values` to the start of the buffer.
    pub fn write<T: Element>(&self, buffer: &mut (impl Output<T> + ?Sized), values: &[T]) -> Result<()> {
        buffer.order_write();
        let view = self.holding(Source::view(buffer), values)?;
        // SAFETY: `holding` checked the context and the size.
        view.map_or(Ok(()), |view| unsafe { self.stream().write(view.handle, 0, bytes_of(values)) })
    }

    /// Waits for all work that has been enqueued.
    pub fn finish(&self) -> Result<()> {
        self.stream().finish()
    }

    /// The view, if it is ours and has room for `values`; `None` if there is nothing to transfer.
    fn holding<T>(&self, view: View, values: &[T]) -> Result<Option<View>> {
        if view.context != self.stream().context() {
            return Err(Error::new(
                ErrorKind::Argument,
                "the buffer belongs to another queue\nhelp: clone a queue to share it",
            ));
        }
        if view.bytes < size_of_val(values) {
            let message =
                format!("the buffer has {} elements, fewer than {}", view.bytes / size_of::<T>(), values.len());
            return Err(Error::new(ErrorKind::Argument, message));
        }
        Ok((size_of_val(values) > 0).then_some(view))
    }

    #[doc(hidden)]
    pub fn from_stream(device: Device, stream: Box<dyn Stream>) -> Self {
        Self(Arc::new(Inner { state: Mutex::default(), stream, device }))
    }

    #[inline]
    pub(crate) fn stream(&self) -> &dyn Stream {
        &*self.0.stream
    }

    /// Held for a whole call. That keeps two threads from mixing one kernel's arguments, and lets all calls share
    /// scratch memory.
    #[inline]
    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Queue").field(self.device()).finish()
    }
}
