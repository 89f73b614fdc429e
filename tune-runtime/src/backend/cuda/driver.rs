//! Loads the driver, calls it and words its errors.

use super::api::{Api, DriverGetVersion, OUT_OF_MEMORY, RawContext, STICKY_ERRORS, Status};
use crate::{Error, ErrorKind, Result};
use libloading::Library;
use once_cell::sync::OnceCell;
use std::borrow::Cow;
use std::ffi::{CStr, c_char};
use std::ptr::null_mut;

const LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

/// Calls one of the driver's functions, and gives a `Result<()>` whose error names it. It is as unsafe as the function.
macro_rules! call {
    ($driver:expr, $function:ident($($argument:expr),* $(,)?)) => {
        match ($driver.api.$function)($($argument),*) {
            super::api::SUCCESS => Ok(()),
            status => Err($driver.failure(stringify!($function), status)),
        }
    };
}
pub(super) use call;

/// An initialised driver.
pub struct Driver {
    /// The newest CUDA that it supports.
    pub major: u32,
    pub minor: u32,
    pub api: Api,
}

impl Driver {
    pub fn get() -> Result<&'static Self> {
        static DRIVER: OnceCell<Driver> = OnceCell::new();
        DRIVER.get_or_try_init(Self::load)
    }

    fn load() -> Result<Self> {
        let missing =
            |_| Error::new(ErrorKind::NoDevice, format_args!("NVIDIA's driver, {LIBRARY}, could not be loaded"));
        // SAFETY: the driver asks nothing of whoever loads it.
        let library = unsafe { Library::new(LIBRARY) }.map_err(missing)?;

        // The version comes first, since an old driver lacks some of the other functions.
        let mut version = 0;
        // SAFETY: the type is the one in `cuda.h`, and the pointer is to a live integer. It may come before `cuInit`.
        let status = unsafe { library.get::<DriverGetVersion>("cuDriverGetVersion").map_err(missing)?(&mut version) };
        let (major, minor) = (version as u32 / 1000, version as u32 % 1000 / 10);
        if status != super::api::SUCCESS {
            let message = format!("{LIBRARY} gives no version (error {status}), so it may be the toolkit's stub");
            return Err(Error::new(ErrorKind::NoDevice, message));
        }
        if major < 12 {
            let message = format!("NVIDIA's driver supports CUDA {major}.{minor}, and 12.0 or later is needed");
            return Err(Error::new(ErrorKind::NoDevice, message));
        }

        let driver = Self { major, minor, api: Api::load(library).map_err(missing)? };
        // SAFETY: there are no flags but zero.
        unsafe { call!(driver, cuInit(0)) }?;
        Ok(driver)
    }

    #[cold]
    pub fn failure(&self, function: &str, status: Status) -> Error {
        let function = function.trim_end_matches("_v2");
        let (name, meaning) = (text(self.api.cuGetErrorName, status), text(self.api.cuGetErrorString, status));
        let help = match STICKY_ERRORS.contains(&status) {
            true => "\nhelp: after such a fault, this process cannot use the GPU again",
            false => "",
        };
        Error::new(ErrorKind::Driver, format_args!("{function} failed with {name}: {meaning}{help}"))
            .out_of_memory(status == OUT_OF_MEMORY)
    }
}

/// Makes a context the thread's current one for `calls`, and then the one that was before, or none.
///
/// # Safety
/// The context is live.
#[inline]
pub unsafe fn with_current<T>(driver: &Driver, context: RawContext, calls: impl FnOnce() -> Result<T>) -> Result<T> {
    struct Restore<'a>(&'a Driver, RawContext);

    impl Drop for Restore<'_> {
        fn drop(&mut self) {
            // SAFETY: the thread had this context, so its program keeps it alive.
            let _ = unsafe { call!(self.0, cuCtxSetCurrent(self.1)) };
        }
    }

    let mut previous = null_mut();
    // SAFETY: the pointer is to a live handle.
    unsafe { call!(driver, cuCtxGetCurrent(&mut previous)) }?;
    if previous == context {
        return calls();
    }
    // SAFETY: the caller vouches for the context.
    unsafe { call!(driver, cuCtxSetCurrent(context)) }?;
    let _restore = Restore(driver, previous);
    calls()
}

/// What `cuGetErrorName` or `cuGetErrorString` says of `status`.
fn text(
    describe: unsafe extern "system" fn(Status, *mut *const c_char) -> Status,
    status: Status,
) -> Cow<'static, str> {
    let mut text = std::ptr::null();
    // SAFETY: both functions give a static string, or null for a status that they do not know.
    unsafe {
        describe(status, &mut text);
        if text.is_null() { "unknown".into() } else { CStr::from_ptr(text).to_string_lossy() }
    }
}
