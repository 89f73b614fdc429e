//! Contexts.

use super::devices::check_device;
use super::{Out, export, give};
use crate::driver::{Handle, current, pop_current, push_current};
use crate::error::Status;
use std::ffi::{c_int, c_uint};

export! { driver;
    cuDevicePrimaryCtxRetain(context: Out<Handle>, device: c_int) => {
        check_device(device).and_then(|()| give(context, driver.retain_primary()?))
    };
    cuDevicePrimaryCtxRelease_v2(device: c_int) => check_device(device).and_then(|()| driver.release_primary());
    // The flags only say how the host waits.
    cuCtxCreate_v2(context: Out<Handle>, _flags: c_uint, device: c_int) => {
        check_device(device)?;
        push_current(driver.create_context()?);
        give(context, current())
    };
    cuCtxDestroy_v2(context: Handle) => {
        if current() == context {
            pop_current();
        }
        driver.destroy_context(context)
    };
    cuCtxGetCurrent(context: Out<Handle>) => give(context, current());
    cuCtxSetCurrent(context: Handle) => {
        if context != 0 {
            driver.check_context(context)?;
        }
        pop_current();
        push_current(context);
        Ok(())
    };
    cuCtxPushCurrent_v2(context: Handle) => driver.check_context(context).map(|()| push_current(context));
    cuCtxPopCurrent_v2(context: Out<Handle>) => {
        let popped = pop_current().ok_or_else(|| Status::InvalidContext.because("the thread has no context"))?;
        context.map_or(Ok(()), |context| give(Some(context), popped))
    };
    cuCtxGetDevice(device: Out<c_int>) => driver.context().and_then(|_| give(device, 0));
    cuCtxSynchronize() => {
        let context = driver.context()?;
        let captured = || Status::CaptureUnsupported.because("the host waits for a context with a captured stream");
        driver.forbid(|own, _| own == context, captured).and_then(|()| driver.finish_context(context))
    };
}
