//! The sub-buffers that stand for slices in a launch.
//!
//! A sub-buffer keeps its buffer's memory alive. So it is kept for the next launch only where we see the buffer dropped,
//! which is when this stream allocated it. One of any other buffer is made for each launch.

use super::owned::Buffer;
use super::result;
use super::sys::*;
use crate::Result;
use crate::backend::Handle;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The sub-buffers that are kept of one buffer. Calls of ever new sizes should not add up without end.
const MOST_KEPT: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    offset: usize,
    bytes: usize,
}

type Kept = BTreeMap<Place, Buffer>;

/// The sub-buffers of each live buffer of one stream, by its handle.
#[derive(Default)]
pub struct Slices(Mutex<BTreeMap<usize, Kept>>);

impl Slices {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<usize, Kept>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Keeps the sub-buffers of `buffer` from now on.
    pub fn watch(&self, buffer: &Buffer) {
        self.lock().insert(buffer.raw() as usize, Kept::new());
    }

    /// Releases the sub-buffers of `buffer`.
    pub fn forget(&self, buffer: &Buffer) {
        self.lock().remove(&(buffer.raw() as usize));
    }

    /// What a kernel is given for these `bytes` of `whole`. Whatever is put in `spent` must live until the kernel is enqueued.
    ///
    /// # Safety
    /// The buffer is live, and the slice has passed a dry run.
    pub unsafe fn get(&self, whole: Handle, bytes: Range<usize>, spent: &mut Vec<Buffer>) -> Result<cl_mem> {
        let given = whole.0 as cl_mem;
        if bytes.is_empty() {
            return Ok(given);
        }
        // SAFETY: the buffer is live.
        let ask = |name| unsafe { result::memory_info(given, name) }.value::<usize>().unwrap_or(0);
        // A sub-buffer can have none of its own.
        let (root, before) = match ask(CL_MEM_ASSOCIATED_MEMOBJECT) {
            0 => (given as usize, 0),
            parent => (parent, ask(CL_MEM_OFFSET)),
        };
        let place = Place { offset: before + bytes.start, bytes: bytes.len() };
        let mut all = self.lock();
        let kept = all.get_mut(&root);
        if let Some(known) = kept.as_ref().and_then(|kept| kept.get(&place)) {
            return Ok(known.raw());
        }
        // SAFETY: the root lives as long as the buffer that was given, and the call gives a new reference.
        let made = unsafe { Buffer::from_raw(result::create_sub_buffer(root as cl_mem, place.offset, place.bytes)?) };
        let raw = made.raw();
        match kept {
            Some(kept) => {
                if kept.len() == MOST_KEPT {
                    spent.extend(std::mem::take(kept).into_values());
                }
                kept.insert(place, made);
            }
            None => spent.push(made),
        }
        Ok(raw)
    }
}
