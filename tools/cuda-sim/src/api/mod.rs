//! The functions of `libcuda.so.1`, as `cuda.h` declares them: those that this project calls, and those that cudarc
//! needs for streams, events, buffers, launches and graphs.

mod contexts;
mod devices;
mod graphs;
mod memory;
mod modules;
mod pointers;
mod streams;

use crate::driver::Driver;
use crate::error::{Error, Result, Status};
use std::cell::Cell;
use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

/// `CUresult`.
type Code = u32;

/// Where a function puts a result.
type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

fn give<T>(out: Out<T>, value: T) -> Result<()> {
    out.map(|out| _ = out.write(value)).ok_or_else(|| Status::InvalidValue.because("a pointer for a result is null"))
}

thread_local! {
    static LAST_ERROR: Cell<Option<Error>> = const { Cell::new(None) };
}

fn code(result: Result<()>) -> Code {
    let Err(error) = result else { return 0 };
    let status = error.status;
    _ = LAST_ERROR.try_with(|last| last.set(Some(error)));
    status as Code
}

/// One call at a time has the driver, and with it the device.
fn driver() -> MutexGuard<'static, Driver> {
    static DRIVER: LazyLock<Mutex<Driver>> = LazyLock::new(Mutex::default);
    DRIVER.lock().unwrap_or_else(PoisonError::into_inner)
}

fn call(body: impl FnOnce(&mut Driver) -> Result<()>) -> Code {
    let mut driver = driver();
    code(
        Status::NotInitialized
            .unless(driver.is_initialised, "`cuInit` has not succeeded")
            .and_then(|()| body(&mut driver)),
    )
}

/// Exports functions that need `cuInit` first. Each body has the driver under the name given, and gives a `Result<()>`.
macro_rules! export {
    ($driver:ident; $($name:ident($($parameter:ident: $ty:ty),*) => $body:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $ty),*) -> super::Code {
            super::call(|#[allow(unused_variables)] $driver| $body)
        }
    )*};
}
use export;

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorName(status: Code, name: Out<*const c_char>) -> Code {
    let known = Status::name(status);
    let given = give(name, known.map_or(std::ptr::null(), |name| name.as_ptr()));
    code(given.and(Status::InvalidValue.unless(known.is_some(), "there is no such status")))
}

/// Describes a status. That of the thread's last error gets the error's cause, which is never freed, since the caller
/// may keep it.
#[unsafe(no_mangle)]
extern "C" fn cuGetErrorString(status: Code, text: Out<*const c_char>) -> Code {
    match LAST_ERROR.try_with(Cell::take).ok().flatten().filter(|error| error.status as Code == status) {
        Some(error) => code(give(text, CString::new(error.cause).unwrap_or_default().into_raw())),
        None => cuGetErrorName(status, text),
    }
}
