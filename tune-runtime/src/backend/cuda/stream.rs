//! A CUDA stream: what a queue asks of the back end.

use super::api::{Address, EVENT_DISABLE_TIMING, RawEvent};
use super::commands::Commands;
use super::driver::call;
use super::memory::{CuMemory, Pinned, address};
use super::program::CuProgram;
use super::{event, timing};
use crate::backend::{Event, Handle, HostMemory, Memory, Part, Program, Stream, Whole};
use crate::{Error, ErrorKind, Result};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;
use tune_core::Bits;
use tune_nvrtc::Image;

pub struct CuStream(Arc<Commands>);

impl CuStream {
    pub fn new(commands: Commands) -> Self {
        Self(Arc::new(commands))
    }
}

impl Stream for CuStream {
    fn context(&self) -> usize {
        self.0.identity()
    }

    fn id(&self) -> usize {
        self.0.identity()
    }

    fn share(&self) -> usize {
        self.0.raw_stream()
    }

    fn sibling(&self) -> Result<Box<dyn Stream>> {
        Ok(Box::new(Self::new(self.0.sibling()?)))
    }

    fn is_in_graph(&self) -> Result<bool> {
        self.0.is_in_graph()
    }

    fn allows_graphs(&self) -> bool {
        self.0.allows_graphs
    }

    unsafe fn adopt(&self, handle: Handle, bytes: usize) -> Result<(Box<dyn Memory>, Whole)> {
        let (memory, bytes) = CuMemory::adopt(&self.0, handle, bytes)?;
        let whole = memory.whole(bytes);
        Ok((Box::new(memory), whole))
    }

    unsafe fn part(&self, whole: &Whole, bytes: Range<usize>) -> Result<Part> {
        Ok(Part::borrowed(Handle(whole.handle.0 + bytes.start)))
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>> {
        Ok(Box::new(CuMemory::allocate(&self.0, bytes)?))
    }

    unsafe fn write(&self, to: Handle, offset: usize, from: &[u8]) -> Result<()> {
        // SAFETY: the caller vouches for the handle. `from` may be page-locked, and is then read only when the stream
        // gets to it, so we wait.
        unsafe { self.start_write(to, offset, from) }?;
        self.finish()
    }

    unsafe fn read(&self, from: Handle, offset: usize, to: &mut [u8]) -> Result<()> {
        // SAFETY: the caller vouches for the handle, and we wait while `to` is written.
        unsafe { self.start_read(from, offset, to) }?;
        self.finish()
    }

    fn host_memory(&self, bytes: usize) -> Result<Arc<dyn HostMemory>> {
        Ok(Arc::new(Pinned::allocate(&self.0, bytes)?))
    }

    unsafe fn start_write(&self, to: Handle, offset: usize, from: *const [u8]) -> Result<()> {
        let (driver, to) = (self.0.driver, address(to, offset));
        // SAFETY: the caller vouches for the handle and the host's bytes.
        self.0.on_stream(|stream| unsafe { call!(driver, cuMemcpyHtoDAsync_v2(to, from.cast(), from.len(), stream)) })
    }

    unsafe fn start_read(&self, from: Handle, offset: usize, to: *mut [u8]) -> Result<()> {
        let (driver, from) = (self.0.driver, address(from, offset));
        // SAFETY: the caller vouches for the handle and the host's bytes.
        self.0.on_stream(|stream| unsafe { call!(driver, cuMemcpyDtoHAsync_v2(to.cast(), from, to.len(), stream)) })
    }

    fn record_event(&self) -> Result<Event> {
        let event = event::create(&self.0, EVENT_DISABLE_TIMING)?;
        // SAFETY: it was just made.
        unsafe { event::record(&self.0, &event) }.map(|()| event)
    }

    unsafe fn wait_for(&self, event: &Event) -> Result<()> {
        let (driver, event) = (self.0.driver, event.raw() as RawEvent);
        // SAFETY: the stream is live, and the caller vouches for the event.
        self.0.on_stream(|stream| unsafe { call!(driver, cuStreamWaitEvent(stream, event, 0)) })
    }

    unsafe fn fill(&self, (to, offset): (Handle, usize), bytes: usize, value: Bits) -> Result<()> {
        let (driver, start, value) = (self.0.driver, address(to, offset), value.as_bytes());
        let set = |at: Address, bytes: usize, value: &[u8]| {
            // SAFETY: the caller vouches for the range, which holds whole values and so is aligned for one.
            self.0.on_stream(|stream| unsafe {
                match *value {
                    [a] => call!(driver, cuMemsetD8Async(at, a, bytes, stream)),
                    [a, b] => call!(driver, cuMemsetD16Async(at, u16::from_ne_bytes([a, b]), bytes / 2, stream)),
                    [a, b, c, d, ..] => {
                        call!(driver, cuMemsetD32Async(at, u32::from_ne_bytes([a, b, c, d]), bytes / 4, stream))
                    }
                    _ => Err(Error::new(ErrorKind::Argument, "a fill's value has 1, 2, 4 or 8 bytes")),
                }
            })
        };
        if value.len() < 8 || value[..4] == value[4..] {
            return set(start, bytes, value);
        }
        // The driver has no 64-bit fill: set one value, then keep doubling it.
        set(start, 4, &value[..4])?;
        set(start + 4, 4, &value[4..])?;
        let mut done = 8;
        while done < bytes {
            let more = done.min(bytes - done);
            // SAFETY: both ranges are inside the caller's, and the second ends before the first begins.
            unsafe { self.0.copy(address(to, offset + done), start, more) }?;
            done += more;
        }
        Ok(())
    }

    unsafe fn copy(&self, to: (Handle, usize), from: (Handle, usize), bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for the handles and the ranges.
        unsafe { self.0.copy(address(to.0, to.1), address(from.0, from.1), bytes) }
    }

    fn compile(&self, source: &str, options: &str, kernels: &[&str]) -> Result<Box<dyn Program>> {
        let (architecture, compiler) = (self.0.device.architecture, self.0.device.compiler()?);
        let output = compiler
            .compile(source, options, kernels, compiler.code_for(architecture))
            .map_err(|log| Error::new(ErrorKind::Compile, log))?;
        Ok(Box::new(CuProgram::load(&self.0, output.image)?))
    }

    unsafe fn load(&self, binary: &[u8], _options: &str, _kernels: &[&str]) -> Result<Box<dyn Program>> {
        let image = Image::from_bytes(binary).ok_or_else(|| Error::new(ErrorKind::Compile, "it is not CUDA code"))?;
        Ok(Box::new(CuProgram::load(&self.0, image)?))
    }

    fn finish(&self) -> Result<()> {
        self.0.finish()
    }

    fn finish_from_any_thread(&self) -> Result<()> {
        self.0.finish_from_any_thread()
    }

    fn time(&self, enqueue: &mut dyn FnMut() -> Result<()>) -> Result<Duration> {
        timing::time(&self.0, enqueue)
    }
}
