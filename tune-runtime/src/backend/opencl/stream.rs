//! OpenCL's stream and memory.

use super::commands::{Commands, Pauses};
#[cfg(target_os = "linux")]
use super::huge_pages;
use super::owned::{Buffer, Context, DeviceId};
use super::program::ClProgram;
use super::slices::{self, Watched};
use super::sys::*;
use super::transfers::Heap;
use super::{images, result};
use crate::backend::{Event, Handle, HostMemory, Memory, Part, Program, Stream, Whole};
use crate::{Error, ErrorKind, Result};
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::Arc;
use std::time::Duration;
use tune_core::Bits;
use tune_core::image::ImageShape;

/// The most bytes that one command fills. NVIDIA's driver has hung or failed on a fill of 2 GiB or more:
/// <https://github.com/inducer/pyopencl/issues/395>. Every value's size divides this.
const MOST_FILLED_BYTES: usize = 1 << 30;

pub struct ClStream(Arc<Commands>);

impl ClStream {
    pub fn open(device: DeviceId, timed: bool) -> Result<Self> {
        // SAFETY: the device and its platform are valid, and the call gives a new reference.
        let context = unsafe { Context::from_raw(result::create_context(device.platform(), device.raw())?) };
        Commands::open(context, device, timed).map(Self::new)
    }

    /// # Safety
    /// As for [`result::create_buffer`].
    unsafe fn create_buffer(&self, bytes: usize, host_flags: cl_bitfield, host: *mut u8) -> Result<Box<dyn Memory>> {
        let explain = |cause: Error| Error::new(cause.kind(), format_args!("cannot allocate {bytes} bytes: {cause}"));
        // SAFETY: the context is live, and the caller vouches for the host's memory.
        let made = unsafe { result::create_buffer(self.0.context.raw(), bytes, host_flags, host) }.map_err(explain)?;
        // SAFETY: the call gave a new reference.
        Ok(Box::new(Watched::new(unsafe { Buffer::from_raw(made) }, made as usize)))
    }

    /// `contents` has all the bytes, or none.
    fn allocate_with(&self, bytes: usize, contents: &[u8]) -> Result<Box<dyn Memory>> {
        #[cfg(target_os = "linux")]
        if let Some(buffer) = huge_pages::buffer(&self.0.context, self.0.device, bytes, contents) {
            let allocation = buffer.raw() as usize;
            return Ok(Box::new(Watched::new(buffer, allocation)));
        }
        let (flags, host) =
            if contents.is_empty() { (0, null_mut()) } else { (CL_MEM_COPY_HOST_PTR, contents.as_ptr().cast_mut()) };
        // SAFETY: the driver only reads any contents, and does so before it returns.
        unsafe { self.create_buffer(bytes, flags, host) }
    }

    pub fn new(commands: Commands) -> Self {
        Self(Arc::new(commands))
    }

    /// Fills the first `piece` bytes, and copies them over the rest. Further fills would rely on the driver's handling
    /// of a fill's offset, which may be as narrow as that of its size.
    ///
    /// # Safety
    /// As for [`Stream::fill`], and the size of `value` divides `piece`.
    unsafe fn fill_in_pieces(
        &self,
        (to, start): (Handle, usize),
        bytes: usize,
        value: Bits,
        piece: usize,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the handle.
        self.0.enqueue(|queue| unsafe { queue.fill(mem(to), start, bytes.min(piece), value.as_bytes()) })?;
        for offset in (piece..bytes).step_by(piece) {
            // SAFETY: both ranges are within `bytes`, and the first piece ends before any other begins.
            unsafe { self.copy((to, start + offset), (to, start), piece.min(bytes - offset)) }?;
        }
        Ok(())
    }
}

fn mem(handle: Handle) -> cl_mem {
    handle.0 as cl_mem
}

impl Stream for ClStream {
    fn context(&self) -> usize {
        self.0.context.raw() as usize
    }

    fn id(&self) -> usize {
        self.0.id()
    }

    fn share(&self) -> usize {
        self.0.share()
    }

    fn sibling(&self) -> Result<Box<dyn Stream>> {
        // SAFETY: the context is live.
        let context = unsafe { Context::retain(self.0.context.raw()) }?;
        Ok(Box::new(Self::new(Commands::open(context, self.0.device, false)?)))
    }

    unsafe fn adopt(&self, handle: Handle, _bytes: usize) -> Result<(Box<dyn Memory>, Whole)> {
        if handle == Handle::default() {
            return Ok((Box::new(Null), Null.whole(0)));
        }
        let refuse = |why| Err(Error::new(ErrorKind::Argument, why));
        // SAFETY: the caller vouches for the handle.
        let query = |name| unsafe { result::memory_info(mem(handle), name) };
        if query(CL_MEM_TYPE).value() != Some(CL_MEM_OBJECT_BUFFER) {
            return refuse("the driver does not know the handle as the `cl_mem` of a buffer");
        }
        if query(CL_MEM_CONTEXT).value() != Some(self.0.context.raw()) {
            return refuse("the `cl_mem` belongs to another context than the queue");
        }
        // SAFETY: the buffer is live.
        let (buffer, whole) = unsafe { (Buffer::retain(mem(handle))?, slices::locate(mem(handle))) };
        Ok((Box::new(Watched::new(buffer, whole.allocation)), whole))
    }

    unsafe fn part(&self, whole: &Whole, bytes: Range<usize>) -> Result<Part> {
        // SAFETY: the caller's promise is passed on.
        unsafe { slices::sub_buffer(whole, bytes) }
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>> {
        self.allocate_with(bytes, &[])
    }

    fn allocate_copy(&self, from: &[u8]) -> Option<Result<Box<dyn Memory>>> {
        Some(self.allocate_with(from.len(), from))
    }

    unsafe fn buffer_in_host_memory(&self, first: *mut u8, bytes: usize) -> Result<Box<dyn Memory>> {
        #[cfg(target_os = "linux")]
        huge_pages::advise(first, bytes);
        // SAFETY: the caller vouches for the host's memory.
        unsafe { self.create_buffer(bytes, CL_MEM_USE_HOST_PTR, first) }
    }

    unsafe fn write(&self, to: Handle, offset: usize, from: &[u8]) -> Result<()> {
        // SAFETY: the caller vouches for the handle, and the call waits.
        self.0.enqueue(|queue| unsafe { queue.write(mem(to), offset, from, true) })
    }

    unsafe fn read(&self, from: Handle, offset: usize, to: &mut [u8]) -> Result<()> {
        // SAFETY: the caller vouches for the handle, and the call waits.
        self.0.enqueue(|queue| unsafe { queue.read(mem(from), offset, to, true) })
    }

    fn host_memory(&self, bytes: usize) -> Result<Arc<dyn HostMemory>> {
        Ok(Arc::new(Heap::new(bytes)))
    }

    unsafe fn start_write(&self, to: Handle, offset: usize, from: *const [u8]) -> Result<()> {
        // SAFETY: the caller vouches for the handle and the host's bytes.
        self.0.enqueue(|queue| unsafe { queue.write(mem(to), offset, from, false) })?;
        self.0.flush()
    }

    unsafe fn start_read(&self, from: Handle, offset: usize, to: *mut [u8]) -> Result<()> {
        // SAFETY: the caller vouches for the handle and the host's bytes.
        self.0.enqueue(|queue| unsafe { queue.read(mem(from), offset, to, false) })
    }

    fn record_event(&self) -> Result<Event> {
        // SAFETY: the queue is live, and the call gives a new reference.
        let event =
            unsafe { Event::new(self.0.with_queue(|queue| result::create_marker(queue))? as usize, self.0.clone()) };
        // Only then may another queue wait for it.
        self.0.flush().map(|()| event)
    }

    unsafe fn wait_for(&self, event: &Event) -> Result<()> {
        // SAFETY: the queue is live, and the caller vouches that the event is of its context.
        self.0.with_queue(|queue| unsafe { result::enqueue_wait(queue, event.raw() as cl_event) })
    }

    unsafe fn fill(&self, to: (Handle, usize), bytes: usize, value: Bits) -> Result<()> {
        // SAFETY: the caller's promise is passed on, and a value's size is a small power of two.
        unsafe { self.fill_in_pieces(to, bytes, value, MOST_FILLED_BYTES) }
    }

    unsafe fn copy(&self, to: (Handle, usize), from: (Handle, usize), bytes: usize) -> Result<()> {
        let ((to, to_offset), (from, from_offset)) = (to, from);
        // SAFETY: the caller vouches for the handles and the ranges.
        self.0.enqueue(|queue| unsafe { queue.copy(mem(to), to_offset, mem(from), from_offset, bytes) })
    }

    fn allocate_image(&self, shape: ImageShape) -> Result<Box<dyn Memory>> {
        Ok(Box::new(images::allocate(&self.0, shape)?))
    }

    unsafe fn write_image(&self, to: Handle, shape: ImageShape, from: &[u8]) -> Result<()> {
        // SAFETY: the caller vouches for the handle and the size.
        self.0.enqueue(|queue| unsafe { queue.write_image(mem(to), shape.width, shape.height, from) })
    }

    unsafe fn read_image(&self, from: Handle, shape: ImageShape, to: &mut [u8]) -> Result<()> {
        // SAFETY: the caller vouches for the handle and the size.
        self.0.enqueue(|queue| unsafe { queue.read_image(mem(from), shape.width, shape.height, to) })
    }

    fn compile(&self, source: &str, options: &str, kernels: &[&str]) -> Result<Box<dyn Program>> {
        Ok(Box::new(ClProgram::compile(&self.0, source, options, kernels)?))
    }

    unsafe fn load(&self, binary: &[u8], options: &str, kernels: &[&str]) -> Result<Box<dyn Program>> {
        // SAFETY: the caller's promise is passed on.
        Ok(Box::new(unsafe { ClProgram::load(&self.0, binary, options, kernels) }?))
    }

    fn finish(&self) -> Result<()> {
        self.0.finish()
    }

    fn has_clock(&self) -> bool {
        self.0.has_clock()
    }

    fn time(&self, enqueue: &mut dyn FnMut() -> Result<()>) -> Result<Duration> {
        self.0.time(enqueue, Pauses::Counted)
    }

    fn time_commands(&self, enqueue: &mut dyn FnMut() -> Result<()>) -> Result<Duration> {
        self.0.time(enqueue, Pauses::LeftOut)
    }
}

/// The memory of an application's buffer that has no elements and no `cl_mem`.
struct Null;

impl Memory for Null {
    fn handle(&self) -> Handle {
        Handle::default()
    }

    fn part(&self, _offset: usize, _bytes: usize) -> Result<Box<dyn Memory>> {
        Ok(Box::new(Self))
    }
}

#[test]
fn a_fill_in_pieces_covers_its_bytes_and_no_others() -> Result<()> {
    use crate::device::DeviceExt;
    const { assert!(MOST_FILLED_BYTES < 1 << 31) };
    let stream = crate::Device::find("opencl")?.adapter().open(false)?;
    let stream = (&*stream as &dyn std::any::Any).downcast_ref::<ClStream>().expect("it is OpenCL's");
    let (memory, value) = (stream.allocate(256)?, [1, 2, 3, 4, 5, 6, 7, 8]);
    for bytes in [8, 64, 72, 192, 248] {
        let mut seen = [0; 256];
        // SAFETY: the memory is this stream's, and holds 256 bytes.
        unsafe {
            stream.write(memory.handle(), 0, &seen)?;
            stream.fill_in_pieces((memory.handle(), 8), bytes, Bits::new(&value), 64)?;
            stream.read(memory.handle(), 0, &mut seen)?;
        }
        assert_eq!(seen[..], [vec![0; 8], value.repeat(bytes / 8), vec![0; 248 - bytes]].concat());
    }
    Ok(())
}
