//! Device memory, and the traits through which launch functions take it.

use crate::backend::{Handle, Memory, Use};
use crate::device::DeviceExt;
use crate::{Element, Error, ErrorKind, Queue, Result};
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};

/// What a launch function takes where its signature says `&Buffer<T>`: a [`Buffer`], a slice of one, or a buffer of
/// the back end's own crate. Other crates cannot implement it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a buffer of `{T}` on a device",
    note = "`Queue::upload` makes one"
)]
pub trait Input<T>: Source<T> {}

/// What a launch function takes where its signature says `&mut Buffer<T>`. Other crates cannot implement it.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a writable buffer of `{T}` on a device")]
pub trait Output<T>: Input<T> + Sink<T> {}

/// Seals [`Input`].
///
/// # Safety
/// The view is true, and stays so while `self` is borrowed.
pub unsafe trait Source<T> {
    /// Where the elements are.
    fn view(&self) -> View;

    /// Called after work that reads the elements is enqueued, for a buffer whose owner orders its uses across streams.
    #[inline]
    fn order_read(&self) {}
}

/// Seals [`Output`].
///
/// # Safety
/// A mutable borrow of `self` excludes every other borrow of its elements, unless the back end's own crate lets its
/// buffers share them.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a writable buffer of `{T}` on a device")]
pub unsafe trait Sink<T>: Source<T> {
    /// Called before and after work that writes the elements is enqueued, for a buffer whose owner orders its uses
    /// across streams.
    #[inline]
    fn order_write(&mut self) {}
}

/// A borrowed range of device memory.
#[derive(Clone, Copy, Debug)]
pub struct View {
    /// The `Stream::context` that can use it.
    pub context: usize,
    /// What a kernel is given.
    pub handle: Handle,
    /// Its size.
    pub bytes: usize,
    /// Tells allocations apart. Two views can overlap only if they are of one allocation.
    pub allocation: usize,
    /// Where it begins in the allocation.
    pub offset: usize,
    /// What kernels may do with it. The host may always do both.
    pub access: KernelAccess,
}

/// What the flags of a buffer let kernels do.
#[derive(Clone, Copy, Debug)]
pub enum KernelAccess {
    /// Read and write.
    Any,
    /// `CL_MEM_READ_ONLY`.
    ReadOnly,
    /// `CL_MEM_WRITE_ONLY`.
    WriteOnly,
}

/// The view of an optional buffer. That of `None` is a null pointer.
#[inline]
pub fn view_or_null<T>(queue: &Queue, buffer: Option<&(impl Source<T> + ?Sized)>) -> View {
    buffer.map_or_else(|| View::null(queue), Source::view)
}

impl View {
    #[inline]
    pub(crate) fn null(queue: &Queue) -> Self {
        let (context, handle) = (queue.stream().context(), Handle::default());
        Self { context, handle, bytes: 0, allocation: 0, offset: 0, access: KernelAccess::Any }
    }

    #[inline]
    pub(crate) fn used(&self, writes: bool) -> Use {
        Use { allocation: self.allocation, writes }
    }

    #[inline]
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.allocation == other.allocation
            && self.offset.max(other.offset) < (self.offset + self.bytes).min(other.offset + other.bytes)
    }
}

/// Elements on a device, made by a [`Queue`] and used with it and its clones.
///
/// The queues that `Queue::from_ocl` makes for one context also take each other's buffers, and order their uses.
pub struct Buffer<T> {
    memory: Box<dyn Memory>,
    view: View,
    len: usize,
    queue: Queue,
    element: PhantomData<T>,
}

impl<T: Element> Buffer<T> {
    /// Allocates without initialising: the caller must write every element.
    pub(crate) fn allocate(queue: &Queue, len: usize) -> Result<Self> {
        let too_large = || Error::new(ErrorKind::Argument, format_args!("a buffer of {len} elements is too large"));
        let bytes = len.checked_mul(size_of::<T>()).ok_or_else(too_large)?;
        let memory = queue.stream().allocate(bytes.max(1))?;
        let handle = memory.handle();
        let view = View {
            context: queue.stream().context(),
            handle,
            bytes,
            allocation: handle.0,
            offset: 0,
            access: KernelAccess::Any,
        };
        Ok(Self { memory, view, len, queue: queue.clone(), element: PhantomData })
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Some of the elements, with no copy.
    ///
    /// OpenCL lets a slice begin only at a multiple of the device's alignment, commonly 128 to 512 bytes; on CUDA
    /// it is 16. The error for any other start gives the number.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Slice<'_, T>> {
        let refuse = |why: fmt::Arguments| Err(Error::new(ErrorKind::Argument, why));
        let start = match range.start_bound() {
            Bound::Included(start) => *start,
            Bound::Excluded(start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(end) => end.saturating_add(1),
            Bound::Excluded(end) => *end,
            Bound::Unbounded => self.len,
        };
        if start > end || end > self.len {
            return refuse(format_args!("{start}..{end} is not inside a buffer of {} elements", self.len));
        }
        let (offset, bytes) = (start * size_of::<T>(), (end - start) * size_of::<T>());
        let alignment = self.queue.device().info().alignment;
        if bytes > 0 && offset % alignment != 0 {
            return refuse(format_args!(
                "a slice begins at byte {offset}, and this device needs a multiple of {alignment}"
            ));
        }
        let part = (offset > 0 && bytes > 0).then(|| self.memory.part(offset, bytes)).transpose()?;
        let handle = part.as_ref().map_or(self.view.handle, |part| part.handle());
        Ok(Slice { _part: part, view: View { handle, bytes, offset, ..self.view }, whole: PhantomData })
    }

    /// Some of the elements, to be written. The start is restricted as for [`Buffer::slice`].
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<SliceMut<'_, T>> {
        self.slice(range).map(SliceMut)
    }
}

/// Part of a [`Buffer`].
pub struct Slice<'a, T> {
    _part: Option<Box<dyn Memory>>,
    view: View,
    whole: PhantomData<&'a Buffer<T>>,
}

/// Part of a [`Buffer`] that can be written.
pub struct SliceMut<'a, T>(Slice<'a, T>);

macro_rules! inputs {
    ($($name:ident $(<$life:lifetime>)? => $($field:tt).+;)*) => {$(
        // SAFETY: the view was made from memory that `self` owns or borrows.
        unsafe impl<T: Element> Source<T> for $name<$($life,)? T> {
            #[inline]
            fn view(&self) -> View {
                self.$($field).+
            }
        }

        impl<T: Element> Input<T> for $name<$($life,)? T> {}

        impl<T> fmt::Debug for $name<$($life,)? T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).field("bytes", &self.$($field).+.bytes).finish()
            }
        }
    )*};
}

inputs! {
    Buffer => view;
    Slice<'_> => view;
    SliceMut<'_> => 0.view;
}

// SAFETY: a buffer owns its memory, and its slices borrow it.
unsafe impl<T: Element> Sink<T> for Buffer<T> {}
impl<T: Element> Output<T> for Buffer<T> {}

// SAFETY: it holds the mutable borrow of its buffer.
unsafe impl<T: Element> Sink<T> for SliceMut<'_, T> {}
impl<T: Element> Output<T> for SliceMut<'_, T> {}

/// A signature that says `&Buffer<T>` leads callers to expect deref coercion, which a trait bound does not give.
macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        // SAFETY: borrowing the pointer borrows what it points to.
        unsafe impl<T, B: Input<T> + ?Sized> Source<T> for $pointer {
            #[inline]
            fn view(&self) -> View {
                B::view(self)
            }

            #[inline]
            fn order_read(&self) {
                B::order_read(self);
            }
        }

        impl<T, B: Input<T> + ?Sized> Input<T> for $pointer {}
    )*};
}

pointers!(&B, &mut B, Box<B>, std::rc::Rc<B>, std::sync::Arc<B>);

macro_rules! unique_pointers {
    ($($pointer:ty),*) => {$(
        // SAFETY: borrowing the pointer mutably borrows what it points to mutably.
        unsafe impl<T, B: Output<T> + ?Sized> Sink<T> for $pointer {
            #[inline]
            fn order_write(&mut self) {
                B::order_write(self);
            }
        }

        impl<T, B: Output<T> + ?Sized> Output<T> for $pointer {}
    )*};
}

unique_pointers!(&mut B, Box<B>);
