//! Device memory, which is allocated and freed in its stream's order, and page-locked memory of the host's.

use super::api::{Address, PointerAttribute};
use super::commands::Commands;
use super::driver::call;
use crate::backend::{Handle, HostMemory, KernelAccess, Memory, Whole};
use crate::{Error, ErrorKind, Result};
use std::ffi::c_void;
use std::sync::Arc;

pub fn address(handle: Handle, offset: usize) -> Address {
    (handle.0 + offset) as Address
}

/// All of a context's memory is one address space, so any two ranges can be compared.
pub fn whole_at(handle: Handle, bytes: usize) -> Whole {
    Whole { handle, bytes, allocation: 0, offset: handle.0, access: KernelAccess::Any }
}

pub struct CuMemory {
    handle: Handle,
    /// The stream that frees it. A part, or an application's memory, frees nothing.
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

    /// An application's memory, and how many of the `bytes` at that address there are.
    pub fn adopt(commands: &Commands, handle: Handle, bytes: usize) -> Result<(Self, usize)> {
        let (memory, start) = (Self { handle, owner: None }, address(handle, 0));
        // What is allocated in a capture has an address, and no memory until the graph runs.
        if bytes == 0 || commands.is_in_graph()? {
            let room = usize::MAX - handle.0;
            return Ok((memory, bytes.min(room)));
        }
        let ask = |attribute| {
            let mut value: u64 = 0;
            // SAFETY: the driver looks any address up, and these attributes' values have 64 bits.
            let asked = commands.in_context(|| unsafe {
                call!(commands.driver, cuPointerGetAttribute((&raw mut value).cast(), attribute, start))
            });
            asked.map(|()| value)
        };
        let refuse = |why: &dyn std::fmt::Display| {
            Error::new(
                ErrorKind::Argument,
                format_args!("the queue's kernels cannot reach the address {start:#x}: {why}"),
            )
        };
        match ask(PointerAttribute::DevicePointer).map_err(|cause| refuse(&cause))? {
            same if same == start => {}
            other => return Err(refuse(&format_args!("they have that memory at {other:#x}"))),
        }
        // An allocation is a range, and so is a reservation into which several are mapped.
        let end =
            ask(PointerAttribute::RangeStartAddress).and_then(|first| Ok(first + ask(PointerAttribute::RangeSize)?));
        let room = end.ok().filter(|end| *end > start).unwrap_or(Address::MAX) - start;
        Ok((memory, bytes.min(room as usize)))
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

    fn whole(&self, bytes: usize) -> Whole {
        whole_at(self.handle, bytes)
    }
}

impl Drop for CuMemory {
    /// Freeing fails only after a fault, when the context is lost with all its memory.
    fn drop(&mut self) {
        let _ = self.free();
    }
}

/// Page-locked memory. A copy to or from any other may wait for the stream.
pub struct Pinned {
    first: *mut c_void,
    commands: Arc<Commands>,
}

// SAFETY: it owns its bytes, and hands out only a raw pointer to them.
unsafe impl Send for Pinned {}
// SAFETY: as for `Send`.
unsafe impl Sync for Pinned {}

impl Pinned {
    pub fn allocate(commands: &Arc<Commands>, bytes: usize) -> Result<Self> {
        let mut first = std::ptr::null_mut();
        // SAFETY: the context is current, and the pointer is to a live one.
        commands.in_context(|| unsafe { call!(commands.driver, cuMemHostAlloc(&mut first, bytes, 0)) })?;
        Ok(Self { first, commands: Arc::clone(commands) })
    }
}

impl HostMemory for Pinned {
    fn first(&self) -> *mut u8 {
        self.first.cast()
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: the memory is ours, and its copies are done.
        let _ = self.commands.in_context(|| unsafe { call!(self.commands.driver, cuMemFreeHost(self.first)) });
    }
}
