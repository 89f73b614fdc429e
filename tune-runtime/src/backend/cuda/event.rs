//! CUDA's events.

use super::api::{NOT_READY, RawEvent};
use super::commands::Commands;
use super::driver::call;
use crate::Result;
use crate::backend::{Event, Events};
use std::ffi::c_uint;
use std::sync::Arc;

/// An event that is not recorded yet. With no flags, it takes a time stamp.
pub fn create(commands: &Arc<Commands>, flags: c_uint) -> Result<Event> {
    let mut raw = std::ptr::null_mut();
    // SAFETY: the context is current.
    commands.in_context(|| unsafe { call!(commands.driver, cuEventCreate(&mut raw, flags)) })?;
    // SAFETY: the event was just made in that context.
    Ok(unsafe { Event::new(raw as usize, commands.clone()) })
}

/// Puts an event after the stream's work.
///
/// # Safety
/// [`create`] made it, with these commands.
pub unsafe fn record(commands: &Commands, event: &Event) -> Result<()> {
    // SAFETY: the event and the stream are live, and of one context.
    commands.on_stream(|stream| unsafe { call!(commands.driver, cuEventRecord(event.raw() as RawEvent, stream)) })
}

impl Events for Commands {
    unsafe fn is_done(&self, event: usize) -> bool {
        // SAFETY: the event is live.
        let status = self.in_context(|| Ok(unsafe { (self.driver.api.cuEventQuery)(event as RawEvent) }));
        !matches!(status, Ok(NOT_READY))
    }

    unsafe fn wait(&self, event: usize) -> Result<()> {
        // SAFETY: the event is live.
        self.in_context(|| unsafe { call!(self.driver, cuEventSynchronize(event as RawEvent)) })
    }

    unsafe fn release(&self, event: usize) {
        // SAFETY: the event is not used again. The driver frees it once the stream has passed it.
        let _ = self.in_context(|| unsafe { call!(self.driver, cuEventDestroy_v2(event as RawEvent)) });
    }
}
