//! Streams and events.

use super::{Out, export, give};
use crate::driver::{Handle, Work};
use crate::error::Error;
use std::ffi::c_uint;
use std::sync::Arc;

/// `CU_STREAM_NON_BLOCKING` and `CU_EVENT_DISABLE_TIMING`.
const NON_BLOCKING: c_uint = 1;
const DISABLE_TIMING: c_uint = 2;

export! { driver;
    cuStreamCreate(stream: Out<Handle>, flags: c_uint) => give(stream, driver.create_stream(flags & NON_BLOCKING != 0)?);
    cuStreamDestroy_v2(stream: Handle) => driver.destroy_stream(stream);
    cuStreamSynchronize(stream: Handle) => driver.finish_stream(stream);
    cuStreamQuery(stream: Handle) => driver.query_stream(stream);
    cuStreamGetCtx(stream: Handle, context: Out<Handle>) => give(context, driver.context_of(stream)?);
    cuStreamWaitEvent(stream: Handle, event: Handle, flags: c_uint) => match flags {
        0 => driver.wait_for_event(stream, event),
        _ => Err(Error::lacks("nodes that wait for an external event")),
    };
    cuLaunchHostFunc(stream: Handle, function: unsafe extern "C" fn(usize), data: usize) => {
        // SAFETY: the caller keeps the function and its data alive until the stream gets to them.
        driver.submit(stream, Work::Host(Arc::new(move || unsafe { function(data) })))
    };

    cuEventCreate(event: Out<Handle>, flags: c_uint) => give(event, driver.create_event(flags & DISABLE_TIMING == 0)?);
    cuEventDestroy_v2(event: Handle) => driver.destroy_event(event);
    cuEventRecord(event: Handle, stream: Handle) => driver.record(event, stream);
    cuEventSynchronize(event: Handle) => driver.finish_event(event);
    cuEventQuery(event: Handle) => driver.query_event(event);
    cuEventElapsedTime(time: Out<f32>, start: Handle, end: Handle) => give(time, driver.milliseconds_between(start, end)?);
    cuEventElapsedTime_v2(time: Out<f32>, start: Handle, end: Handle) => give(time, driver.milliseconds_between(start, end)?);
}
