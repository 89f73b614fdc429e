//! What a stream or a graph has to do.

use super::Handle;
use crate::error::Result;
use crate::machine::Memory;
use std::sync::{Arc, OnceLock};

/// The point at which a stream has done this many commands.
#[derive(Clone, Copy)]
pub struct Mark {
    pub stream: Handle,
    pub count: usize,
}

/// A launch, a copy or the like. It gives the nanoseconds that it took.
type DeviceWork = Arc<dyn Fn(&mut Memory) -> Result<u64> + Send + Sync>;

/// What must still be there when the work's turn comes, apart from the device's memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Function(Handle),
    PageLocked(Handle),
}

#[derive(Clone)]
pub enum Work {
    Device(DeviceWork, Option<Need>),
    Host(Arc<dyn Fn() + Send + Sync>),
    /// Frees the allocation that starts here.
    Free(u64),
    /// Notes the stream's clock.
    Stamp(Arc<OnceLock<u64>>),
    Wait(Mark),
}

impl Work {
    pub fn device(need: Option<Need>, work: impl Fn(&mut Memory) -> Result<u64> + Send + Sync + 'static) -> Self {
        Self::Device(Arc::new(work), need)
    }
}
