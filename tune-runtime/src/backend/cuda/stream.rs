//! A CUDA stream and its memory.

use super::device::CuDevice;
use super::driver::{Driver, check};
use super::program::CuProgram;
use crate::backend::{Handle, Memory, Program, Stream};
use crate::element::Bits;
use crate::{Error, ErrorKind, Result};
use cudarc::driver::sys::{self, CUdeviceptr, CUevent_flags, CUstream};
use cudarc::driver::{CudaSlice, CudaStream, DevicePtr, result};
use std::sync::Arc;
use std::time::Duration;
use tune_nvrtc::Image;

pub struct CuStream(Arc<Commands>);

/// What a stream shares with its programs.
pub struct Commands {
    stream: Arc<CudaStream>,
    pub device: CuDevice,
}

impl Commands {
    /// The stream, with its context made the calling thread's, as the driver's calls need.
    #[inline]
    pub fn bind(&self) -> Result<CUstream> {
        check("cuCtxSetCurrent", self.stream.context().bind_to_thread()).map(|()| self.stream.cu_stream())
    }

    pub fn finish(&self) -> Result<()> {
        check("cuStreamSynchronize", self.stream.synchronize())
    }

    /// # Safety
    /// Both ranges are live device memory, and do not overlap.
    pub unsafe fn copy(&self, to: CUdeviceptr, from: CUdeviceptr, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise is passed on.
        check("cuMemcpyDtoDAsync", unsafe { result::memcpy_dtod_async(to, from, bytes, self.bind()?) })
    }
}

/// Memory is allocated and freed in one stream's order, so only that stream can use it without further care.
/// The default stream, which has the handle 0 or 1 in every context, is told by its context.
pub fn identity(stream: &CudaStream) -> usize {
    match stream.cu_stream().addr() {
        0 | 1 => stream.context().cu_ctx().addr(),
        own => own,
    }
}

pub fn address(handle: Handle, offset: usize) -> CUdeviceptr {
    (handle.0 + offset) as CUdeviceptr
}

impl CuStream {
    pub fn new(stream: Arc<CudaStream>, device: CuDevice) -> Self {
        Self(Arc::new(Commands { stream, device }))
    }
}

impl Stream for CuStream {
    fn context(&self) -> usize {
        identity(&self.0.stream)
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>> {
        // SAFETY: the callers of `allocate` know that the memory is uninitialised.
        let slice = check("cuMemAlloc", unsafe { self.0.stream.alloc::<u8>(bytes) })
            .map_err(|cause| Error::new(cause.kind(), format_args!("cannot allocate {bytes} bytes: {cause}")))?;
        let handle = Handle(slice.device_ptr(&self.0.stream).0 as usize);
        Ok(Box::new(CuMemory { handle, _owned: Some(slice) }))
    }

    unsafe fn write(&self, to: Handle, offset: usize, from: &[u8]) -> Result<()> {
        // SAFETY: the caller vouches for the handle. `from` may be page-locked, and is then read only when the stream
        // gets to it, so we wait.
        check("cuMemcpyHtoDAsync", unsafe { result::memcpy_htod_async(address(to, offset), from, self.0.bind()?) })?;
        self.finish()
    }

    unsafe fn read(&self, from: Handle, offset: usize, to: &mut [u8]) -> Result<()> {
        // SAFETY: the caller vouches for the handle, and we wait while `to` is written.
        check("cuMemcpyDtoHAsync", unsafe { result::memcpy_dtoh_async(to, address(from, offset), self.0.bind()?) })?;
        self.finish()
    }

    unsafe fn fill(&self, to: Handle, bytes: usize, value: Bits) -> Result<()> {
        let (stream, start, value) = (self.0.bind()?, address(to, 0), value.as_bytes());
        // SAFETY: the caller vouches for the range, which holds whole values and so is aligned for one.
        let set = |at: CUdeviceptr, bytes: usize, value: &[u8]| unsafe {
            let done = match *value {
                [a] => sys::cuMemsetD8Async(at, a, bytes, stream),
                [a, b] => sys::cuMemsetD16Async(at, u16::from_ne_bytes([a, b]), bytes / 2, stream),
                [a, b, c, d, ..] => sys::cuMemsetD32Async(at, u32::from_ne_bytes([a, b, c, d]), bytes / 4, stream),
                _ => sys::CUresult::CUDA_ERROR_INVALID_VALUE,
            };
            check("cuMemsetAsync", done.result())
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
            unsafe { self.0.copy(address(to, done), start, more) }?;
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

    fn time(&self, enqueue: &mut dyn FnMut() -> Result<()>) -> Result<Duration> {
        let stream = &self.0.stream;
        // Without a flag, cudarc makes events that take no time stamp.
        let event = || check("cuEventCreate", stream.context().new_event(Some(CUevent_flags::CU_EVENT_DEFAULT)));
        let (start, end) = (event()?, event()?);
        check("cuEventRecord", start.record(stream))?;
        let enqueued = enqueue().and_then(|()| check("cuEventRecord", end.record(stream)));
        self.finish()?;
        enqueued?;
        let mut milliseconds = 0.0;
        // SAFETY: both events are live, and the stream has passed them.
        let status = unsafe { (Driver::get()?.elapsed_time)(&mut milliseconds, start.cu_event(), end.cu_event()) };
        check("cuEventElapsedTime", status.result())?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}

struct CuMemory {
    handle: Handle,
    /// Freed in its stream's order. A part owns nothing.
    _owned: Option<CudaSlice<u8>>,
}

impl Memory for CuMemory {
    fn handle(&self) -> Handle {
        self.handle
    }

    fn part(&self, offset: usize, _bytes: usize) -> Result<Box<dyn Memory>> {
        Ok(Box::new(Self { handle: Handle(self.handle.0 + offset), _owned: None }))
    }
}
