//! Times work with events, leaving out how long the host takes to enqueue it.
//!
//! An idle GPU stamps the start event at once, and then waits for the host to reach each launch. So the stream is held
//! until the end event is enqueued too.

use super::api::RawEvent;
use super::commands::Commands;
use super::driver::call;
use super::event;
use crate::Result;
use std::ffi::c_void;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

/// Enqueuing may itself wait for the stream, as when the driver's queue is full or a kernel's first launch needs more
/// stack. The hold then ends after this long, and the time includes the host's.
const LONGEST_HOLD: Duration = Duration::from_millis(20);

pub fn time(commands: &Arc<Commands>, enqueue: &mut dyn FnMut() -> Result<()>) -> Result<Duration> {
    let (start, end) = (event::create(commands, 0)?, event::create(commands, 0)?);
    let hold = hold(commands)?;
    // SAFETY: both events were just made.
    let record = |event| unsafe { event::record(commands, event) };
    record(&start)?;
    let enqueued = enqueue().and_then(|()| record(&end));
    drop(hold);
    commands.finish()?;
    enqueued?;
    let (mut milliseconds, start, end) = (0.0, start.raw() as RawEvent, end.raw() as RawEvent);
    commands.in_context(|| {
        // SAFETY: both events are live, and the stream has passed them.
        unsafe { call!(commands.driver, cuEventElapsedTime(&mut milliseconds, start, end)) }
    })?;
    Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
}

/// Keeps the stream from starting later work until the result is dropped.
fn hold(commands: &Commands) -> Result<Sender<()>> {
    unsafe extern "system" fn wait(receiver: *mut c_void) {
        // SAFETY: the pointer is the box below, and the driver calls this at most once.
        let receiver = unsafe { Box::from_raw(receiver.cast::<Receiver<()>>()) };
        let _ = receiver.recv_timeout(LONGEST_HOLD);
    }
    let (sender, receiver) = channel::<()>();
    // SAFETY: `wait` calls nothing of CUDA's. After a fault it is never called, and the box is only leaked.
    commands.on_stream(|stream| unsafe {
        call!(commands.driver, cuLaunchHostFunc(stream, wait, Box::into_raw(Box::new(receiver)).cast()))
    })?;
    Ok(sender)
}
