//! Streams and events.

use super::{Out, export, give};
use crate::driver::{Driver, Handle, Work};
use std::ffi::c_uint;

/// `CU_STREAM_NON_BLOCKING` and `CU_EVENT_DISABLE_TIMING`.
const NON_BLOCKING: c_uint = 1;
const DISABLE_TIMING: c_uint = 2;

export! { driver;
    cuStreamCreate(stream: Out<Handle>, flags: c_uint) => give(stream, driver.create_stream(flags & NON_BLOCKING != 0)?);
    cuStreamDestroy_v2(stream: Handle) => driver.destroy_stream(stream);
    cuStreamSynchronize(stream: Handle) => driver.finish_stream(stream);
    cuStreamQuery(stream: Handle) => driver.end_of(stream).and_then(|end| driver.poll(end));
    cuStreamWaitEvent(stream: Handle, event: Handle, _flags: c_uint) => {
        driver.at_event(event, |driver, mark| driver.enqueue(stream, Work::Wait(mark)))
    };
    cuLaunchHostFunc(stream: Handle, function: unsafe extern "C" fn(usize), data: usize) => {
        // SAFETY: the caller keeps the function and its data alive until the stream gets to them.
        driver.enqueue(stream, Work::Host(Box::new(move || unsafe { function(data) }))).map(drop)
    };

    cuEventCreate(event: Out<Handle>, flags: c_uint) => give(event, driver.create_event(flags & DISABLE_TIMING == 0)?);
    cuEventDestroy_v2(event: Handle) => driver.destroy_event(event);
    cuEventRecord(event: Handle, stream: Handle) => driver.record(event, stream);
    cuEventSynchronize(event: Handle) => driver.at_event(event, Driver::reach);
    cuEventQuery(event: Handle) => driver.at_event(event, Driver::poll);
    cuEventElapsedTime(time: Out<f32>, start: Handle, end: Handle) => give(time, driver.milliseconds_between(start, end)?);
    cuEventElapsedTime_v2(time: Out<f32>, start: Handle, end: Handle) => give(time, driver.milliseconds_between(start, end)?);
}
