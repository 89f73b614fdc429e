//! Loads the driver, which cudarc would panic without, and words its errors.

use crate::{Error, ErrorKind, Result};
use cudarc::driver::sys::{self, CUevent, CUresult};
use cudarc::driver::{DriverError, result};
use libloading::Library;
use std::sync::OnceLock;

const LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

/// An initialised driver.
pub struct Driver {
    /// The newest CUDA that it supports.
    pub major: u32,
    pub minor: u32,
    /// cudarc may be built to call `cuEventElapsedTime_v2`, which drivers before 12.8 lack. All have the original.
    pub elapsed_time: unsafe extern "system" fn(*mut f32, CUevent, CUevent) -> CUresult,
    _library: Library,
}

impl Driver {
    pub fn get() -> Result<&'static Self> {
        static DRIVER: OnceLock<Result<Driver>> = OnceLock::new();
        DRIVER.get_or_init(Self::load).as_ref().map_err(Error::clone)
    }

    fn load() -> Result<Self> {
        let missing =
            |_| Error::new(ErrorKind::NoDevice, format_args!("NVIDIA's driver, {LIBRARY}, could not be loaded"));
        // SAFETY: the driver asks nothing of whoever loads it.
        let library = unsafe { Library::new(LIBRARY) }.map_err(missing)?;
        // SAFETY: the type is the one in `cuda.h`, and the library is kept beside the pointer.
        let elapsed_time = *unsafe { library.get("cuEventElapsedTime") }.map_err(missing)?;
        let mut version = 0;
        // SAFETY: the pointer is to a live integer. This call may come before `cuInit`.
        check("cuDriverGetVersion", unsafe { sys::cuDriverGetVersion(&mut version) }.result())?;
        let (major, minor) = (version as u32 / 1000, version as u32 % 1000 / 10);
        if major < 12 {
            let message = format!("NVIDIA's driver supports CUDA {major}.{minor}, and 12.0 or later is needed");
            return Err(Error::new(ErrorKind::NoDevice, message));
        }
        check("cuInit", result::init())?;
        Ok(Self { major, minor, elapsed_time, _library: library })
    }
}

#[inline]
pub fn check<T>(call: &str, result: Result<T, DriverError>) -> Result<T> {
    result.map_err(|error| failure(call, error))
}

#[cold]
fn failure(call: &str, error: DriverError) -> Error {
    use CUresult::*;
    // The reference says of each of these that the process must be relaunched.
    let is_sticky = matches!(
        error.0,
        CUDA_ERROR_ILLEGAL_ADDRESS
            | CUDA_ERROR_LAUNCH_TIMEOUT
            | CUDA_ERROR_ASSERT
            | CUDA_ERROR_HARDWARE_STACK_ERROR
            | CUDA_ERROR_ILLEGAL_INSTRUCTION
            | CUDA_ERROR_MISALIGNED_ADDRESS
            | CUDA_ERROR_INVALID_ADDRESS_SPACE
            | CUDA_ERROR_INVALID_PC
            | CUDA_ERROR_LAUNCH_FAILED
    );
    let help = if is_sticky { "\nhelp: a kernel has faulted, and this process cannot use the GPU again" } else { "" };
    let [name, meaning] =
        [error.error_name(), error.error_string()].map(|text| text.unwrap_or(c"unknown").to_string_lossy());
    Error::new(ErrorKind::Driver, format_args!("{call} failed with {name}: {meaning}{help}"))
}
