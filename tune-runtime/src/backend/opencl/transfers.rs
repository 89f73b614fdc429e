//! What copies need that do not wait: events, and memory of the host's that stays where it is.

use super::commands::Commands;
use super::sys::*;
use super::{owned, result};
use crate::Result;
use crate::backend::{Events, HostMemory};

impl Events for Commands {
    unsafe fn is_done(&self, event: usize) -> bool {
        // SAFETY: the event is live.
        let status = unsafe { result::event_info(event as cl_event, CL_EVENT_COMMAND_EXECUTION_STATUS) };
        // A failure is negative.
        status.value::<cl_int>().is_none_or(|status| status <= CL_COMPLETE)
    }

    unsafe fn wait(&self, event: usize) -> Result<()> {
        // SAFETY: the event is live.
        unsafe { result::wait_for_event(event as cl_event) }
    }

    unsafe fn release(&self, event: usize) {
        // SAFETY: the caller gives its reference up.
        drop(unsafe { owned::Event::from_raw(event as cl_event) });
    }
}

/// Ordinary memory. A driver pins only what it maps, and to map is to wait for a queue.
pub struct Heap(*mut [u8]);

// SAFETY: it owns its bytes, and hands out only a raw pointer to them.
unsafe impl Send for Heap {}
// SAFETY: as for `Send`.
unsafe impl Sync for Heap {}

impl Heap {
    pub fn new(bytes: usize) -> Self {
        Self(Box::into_raw(vec![0; bytes].into_boxed_slice()))
    }
}

impl HostMemory for Heap {
    fn first(&self) -> *mut u8 {
        self.0.cast()
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        // SAFETY: this is the box that `new` made.
        drop(unsafe { Box::from_raw(self.0) });
    }
}
