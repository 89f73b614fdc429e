//! A point in a stream's work.

use crate::Result;
use std::sync::Arc;

/// What a back end does with its events. In each method, the handle is live and is one of its own.
#[allow(clippy::missing_safety_doc)]
pub trait Events: Send + Sync {
    /// Whether the work before it has ended, in any way.
    unsafe fn is_done(&self, event: usize) -> bool;
    /// Waits for that work.
    unsafe fn wait(&self, event: usize) -> Result<()>;
    /// Gives the handle up.
    unsafe fn release(&self, event: usize);
}

/// An event of a driver's. To make one allocates nothing, since a queue with siblings makes one for each launch.
pub struct Event {
    raw: usize,
    owner: Arc<dyn Events>,
}

impl Event {
    /// # Safety
    /// `raw` is an event of `owner`'s, and the caller gives it up.
    pub unsafe fn new(raw: usize, owner: Arc<dyn Events>) -> Self {
        Self { raw, owner }
    }

    /// The handle, which is live while `self` is.
    pub fn raw(&self) -> usize {
        self.raw
    }

    /// Whether the work before it has ended, in any way.
    pub fn is_done(&self) -> bool {
        // SAFETY: the event is live.
        unsafe { self.owner.is_done(self.raw) }
    }

    /// Waits for that work.
    pub fn wait(&self) -> Result<()> {
        // SAFETY: the event is live.
        unsafe { self.owner.wait(self.raw) }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is not used again.
        unsafe { self.owner.release(self.raw) }
    }
}
