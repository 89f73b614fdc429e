//! Device memory, which is allocated and freed in its stream's order.

use super::api::Address;
use super::commands::Commands;
use super::driver::call;
use crate::backend::{Handle, Memory};
use crate::{Error, Result};
use std::sync::Arc;

pub fn address(handle: Handle, offset: usize) -> Address {
    (handle.0 + offset) as Address
}

pub struct CuMemory {
    handle: Handle,
    /// The stream that frees it. A part frees nothing.
    owner: Option<Arc<Commands>>,
}

impl CuMemory {
    pub fn allocate(commands: &Arc<Commands>, bytes: usize) -> Result<Self> {
        let mut start = 0;
        // SAFETY: the stream is live, and its context is current.
        let allocated = commands.on_stream(|stream| unsafe {
            match commands.device.has_memory_pools {
                true => call!(commands.driver, cuMemAllocAsync(&mut start, bytes, stream)),
                false => call!(commands.driver, cuMemAlloc_v2(&mut start, bytes)),
            }
        });
        allocated.map_err(|cause| Error::new(cause.kind(), format_args!("cannot allocate {bytes} bytes: {cause}")))?;
        Ok(Self { handle: Handle(start as usize), owner: Some(Arc::clone(commands)) })
    }

    fn free(&mut self) -> Result<()> {
        let Some(commands) = self.owner.take() else { return Ok(()) };
        let start = address(self.handle, 0);
        if commands.device.has_memory_pools && commands.is_within_reach() {
            // SAFETY: the memory is ours, and is freed once the stream has done all that may use it.
            return commands.on_stream(|stream| unsafe { call!(commands.driver, cuMemFreeAsync(start, stream)) });
        }
        commands.finish_from_any_thread()?;
        // SAFETY: the memory is ours, and the stream has done all that may use it.
        commands.in_context(|| unsafe { call!(commands.driver, cuMemFree_v2(start)) })
    }
}

impl Memory for CuMemory {
    fn handle(&self) -> Handle {
        self.handle
    }

    fn part(&self, offset: usize, _bytes: usize) -> Result<Box<dyn Memory>> {
        Ok(Box::new(Self { handle: Handle(self.handle.0 + offset), owner: None }))
    }
}

impl Drop for CuMemory {
    /// Freeing fails only after a fault, when the context is lost with all its memory.
    fn drop(&mut self) {
        let _ = self.free();
    }
}
