//! The sub-buffers that stand for parts of buffers.
//!
//! A sub-buffer keeps its buffer's memory alive. So it is kept for its next use only where we see the buffer dropped,
//! which is when a [`Watched`] holds it. One of any other buffer is made for each use.

use super::owned::Buffer;
use super::result;
use super::sys::*;
use crate::Result;
use crate::backend::{Handle, KernelAccess, Memory, Part, Whole};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The sub-buffers that are kept of one buffer. Calls of ever new sizes should not add up without end.
const MOST_KEPT: usize = 1024;

/// What is kept of each watched allocation, by its handle.
static KEPT: Mutex<BTreeMap<usize, Kept>> = Mutex::new(BTreeMap::new());

#[derive(Default)]
struct Kept {
    watchers: usize,
    /// By their first byte and their size.
    sub_buffers: BTreeMap<(usize, usize), Buffer>,
}

fn kept() -> MutexGuard<'static, BTreeMap<usize, Kept>> {
    KEPT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What the driver says of a buffer or an image.
///
/// # Safety
/// It is live.
pub unsafe fn locate(memory: cl_mem) -> Whole {
    // SAFETY: the object is live.
    let query = |name| unsafe { result::memory_info(memory, name) };
    let ask = |name| query(name).value::<usize>().unwrap_or(0);
    let access = match query(CL_MEM_FLAGS).value::<cl_bitfield>().unwrap_or(0) & (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY)
    {
        CL_MEM_READ_ONLY => KernelAccess::ReadOnly,
        CL_MEM_WRITE_ONLY => KernelAccess::WriteOnly,
        _ => KernelAccess::Any,
    };
    let (allocation, offset) = match ask(CL_MEM_ASSOCIATED_MEMOBJECT) {
        0 => (memory as usize, 0),
        parent => (parent, ask(CL_MEM_OFFSET)),
    };
    Whole { handle: Handle(memory as usize), bytes: ask(CL_MEM_SIZE), allocation, offset, access }
}

/// The sub-buffer for some bytes of a buffer, or null if there are none.
///
/// # Safety
/// The buffer is live, and has these bytes.
pub unsafe fn sub_buffer(whole: &Whole, bytes: Range<usize>) -> Result<Part> {
    if bytes.is_empty() {
        return Ok(Part::borrowed(Handle::default()));
    }
    // A sub-buffer can have none of its own.
    let place = (whole.offset + bytes.start, bytes.len());
    let mut all = kept();
    let kept = all.get_mut(&whole.allocation).map(|kept| &mut kept.sub_buffers);
    // SAFETY: the allocation lives as long as the buffer, what is kept is live, and each call gives a new reference.
    unsafe {
        if let Some(known) = kept.as_ref().and_then(|kept| kept.get(&place)) {
            return Buffer::retain(known.raw()).map(into_part);
        }
        let made = Buffer::from_raw(result::create_sub_buffer(whole.allocation as cl_mem, place.0, place.1)?);
        if let Some(kept) = kept {
            if kept.len() == MOST_KEPT {
                kept.clear();
            }
            kept.insert(place, Buffer::retain(made.raw())?);
        }
        Ok(into_part(made))
    }
}

fn into_part(buffer: Buffer) -> Part {
    let handle = std::mem::ManuallyDrop::new(buffer).handle();
    // SAFETY: the part takes over the buffer's reference.
    unsafe { Part::owned(handle, |handle| drop(Buffer::from_raw(handle.0 as cl_mem))) }
}

/// A buffer whose allocation's sub-buffers are kept until it is dropped.
pub struct Watched {
    buffer: Buffer,
    allocation: usize,
}

impl Watched {
    /// `allocation` is the buffer's handle, or its parent's.
    pub fn new(buffer: Buffer, allocation: usize) -> Self {
        kept().entry(allocation).or_default().watchers += 1;
        Self { buffer, allocation }
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        let mut all = kept();
        let watchers = all.get_mut(&self.allocation).map(|kept| {
            kept.watchers -= 1;
            kept.watchers
        });
        if watchers == Some(0) {
            all.remove(&self.allocation);
        }
    }
}

impl Memory for Watched {
    fn handle(&self) -> Handle {
        self.buffer.handle()
    }

    fn part(&self, offset: usize, bytes: usize) -> Result<Box<dyn Memory>> {
        self.buffer.part(offset, bytes)
    }
}

impl Memory for Buffer {
    fn handle(&self) -> Handle {
        Handle(self.raw() as usize)
    }

    fn part(&self, offset: usize, bytes: usize) -> Result<Box<dyn Memory>> {
        // SAFETY: the buffer is live, and the call gives a new reference.
        Ok(Box::new(unsafe { Self::from_raw(result::create_sub_buffer(self.raw(), offset, bytes)?) }))
    }
}
