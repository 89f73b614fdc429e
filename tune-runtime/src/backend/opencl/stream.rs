//! OpenCL's stream and memory.

use super::commands::{Commands, Profiling};
use super::owned::{Buffer, CommandQueue, Context, DeviceId};
use super::program::ClProgram;
use super::slices::Slices;
use super::sys::*;
use super::{images, result};
use crate::backend::{Handle, Memory, Program, Stream};
use crate::{Error, Result};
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
        let flags = if timed { CL_QUEUE_PROFILING_ENABLE } else { 0 };
        // SAFETY: the device and its platform are valid, and the call gives a new reference.
        let context = unsafe { Context::from_raw(result::create_context(device.platform(), device.raw())?) };
        // SAFETY: the context is live, and the call gives a new reference.
        let queue = unsafe { CommandQueue::from_raw(result::create_queue(context.raw(), device.raw(), flags)?) };
        let profiling = if timed { Profiling::On } else { Profiling::WhileTiming };
        Ok(Self::new(Commands::new(context, queue, device, profiling)))
    }

    pub fn new(commands: Commands) -> Self {
        Self(Arc::new(commands))
    }

    /// Fills the first `piece` bytes, and copies them over the rest. Further fills would rely on the driver's handling
    /// of a fill's offset, which may be as narrow as that of its size.
    ///
    /// # Safety
    /// As for [`Stream::fill`], and the size of `value` divides `piece`.
    unsafe fn fill_in_pieces(&self, to: Handle, bytes: usize, value: Bits, piece: usize) -> Result<()> {
        // SAFETY: the caller vouches for the handle.
        self.0.enqueue(|queue| unsafe { queue.fill(mem(to), bytes.min(piece), value.as_bytes()) })?;
        for offset in (piece..bytes).step_by(piece) {
            // SAFETY: both ranges are within `bytes`, and the first piece ends before any other begins.
            unsafe { self.copy((to, offset), (to, 0), piece.min(bytes - offset)) }?;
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

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>> {
        // SAFETY: no host memory is named.
        unsafe { self.buffer_in_host_memory(null_mut(), bytes) }
    }

    /// With a null pointer, the driver allocates the bytes.
    unsafe fn buffer_in_host_memory(&self, first: *mut u8, bytes: usize) -> Result<Box<dyn Memory>> {
        let explain = |cause: Error| Error::new(cause.kind(), format_args!("cannot allocate {bytes} bytes: {cause}"));
        // SAFETY: the context is live, the caller vouches for the host's memory, and the call gives a new reference.
        let buffer =
            unsafe { Buffer::from_raw(result::create_buffer(self.0.context.raw(), bytes, first).map_err(explain)?) };
        self.0.slices.watch(&buffer);
        Ok(Box::new(Allocation { buffer, slices: Arc::clone(&self.0.slices) }))
    }

    unsafe fn write(&self, to: Handle, offset: usize, from: &[u8]) -> Result<()> {
        // SAFETY: the caller vouches for the handle.
        self.0.enqueue(|queue| unsafe { queue.write(mem(to), offset, from) })
    }

    unsafe fn read(&self, from: Handle, offset: usize, to: &mut [u8]) -> Result<()> {
        // SAFETY: the caller vouches for the handle.
        self.0.enqueue(|queue| unsafe { queue.read(mem(from), offset, to) })
    }

    unsafe fn fill(&self, to: Handle, bytes: usize, value: Bits) -> Result<()> {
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

    fn time(&self, enqueue: &mut dyn FnMut() -> Result<()>) -> Result<Duration> {
        self.0.time(enqueue)
    }
}

/// A buffer whose slices are kept until it is dropped.
struct Allocation {
    buffer: Buffer,
    slices: Arc<Slices>,
}

impl Memory for Allocation {
    fn handle(&self) -> Handle {
        self.buffer.handle()
    }

    fn part(&self, offset: usize, bytes: usize) -> Result<Box<dyn Memory>> {
        self.buffer.part(offset, bytes)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.slices.forget(&self.buffer);
    }
}

impl Memory for Buffer {
    fn handle(&self) -> Handle {
        Handle(self.raw() as usize)
    }

    fn part(&self, offset: usize, bytes: usize) -> Result<Box<dyn Memory>> {
        // SAFETY: the buffer is live, and the call gives a new reference.
        Ok(Box::new(unsafe { Self::from_raw(result::create_sub_buffer(self.raw(), offset, bytes)?) }))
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
            stream.fill_in_pieces(memory.handle(), bytes, Bits::new(&value), 64)?;
            stream.read(memory.handle(), 0, &mut seen)?;
        }
        assert_eq!(seen[..], [value.repeat(bytes / 8), vec![0; 256 - bytes]].concat());
    }
    Ok(())
}
