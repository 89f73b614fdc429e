//! A program's memory: allocating, copying, filling and freeing it.

use super::work::{Need, Work};
use super::{Driver, Handle};
use crate::error::{Error, Result, Status};
use crate::machine::Memory;
use crate::settings::{SETTINGS, log};
use std::ptr::copy_nonoverlapping;

/// What a copy or a fill takes: this long to start, and then a nanosecond for so many bytes.
const START_NS: u64 = 1000;
const BYTES_PER_NS: usize = 8;

pub struct Owner {
    pub context: Handle,
    pub is_pooled: bool,
}

fn transfer(
    bytes: usize,
    need: Option<Need>,
    work: impl Fn(&mut Memory) -> Result<()> + Send + Sync + 'static,
) -> Work {
    Work::device(need, move |memory| match bytes {
        0 => Ok(0),
        _ => work(memory).map(|()| START_NS + (bytes / BYTES_PER_NS) as u64),
    })
}

impl Driver {
    pub fn allocate(&mut self, bytes: usize) -> Result<u64> {
        self.allocate_for(Owner { context: self.context()?, is_pooled: false }, bytes)
    }

    fn allocate_for(&mut self, owner: Owner, bytes: usize) -> Result<u64> {
        self.forbid_beside_capture("memory is allocated")?;
        Status::InvalidValue.unless(bytes > 0, "an allocation has no bytes")?;
        if bytes > self.memory.free_bytes() {
            // A stream may have memory yet to free.
            self.finish_context(owner.context)?;
        }
        let start = self.memory.allocate(bytes)?.start;
        self.owners.insert(start, owner);
        Ok(start)
    }

    /// The memory can be used only once the stream has got this far.
    pub fn allocate_in_order(&mut self, bytes: usize, stream: Handle) -> Result<u64> {
        Status::NotSupported.unless(SETTINGS.has_pools, "the device has no memory pools")?;
        self.refuse_capture(stream, || Error::lacks("a graph's allocation nodes"))?;
        if bytes == 0 {
            return Ok(0);
        }
        let start = self.allocate_for(Owner { context: self.context()?, is_pooled: true }, bytes)?;
        self.memory.set_ready(start, false);
        let work = move |memory: &mut Memory| {
            memory.set_ready(start, true);
            Ok(0)
        };
        self.enqueue(stream, Work::device(None, work)).map(|_| start)
    }

    fn disown(&mut self, start: u64) -> Result<Owner> {
        self.forbid_beside_capture("memory is freed")?;
        log(|| "free".into());
        self.owners.remove(&start).ok_or_else(|| Status::InvalidValue.because("no live allocation starts there"))
    }

    /// Waits for all of the context's work first, unless the memory is from a pool.
    pub fn free(&mut self, start: u64) -> Result<()> {
        let context = self.context()?;
        if start == 0 {
            return Ok(());
        }
        if !self.disown(start)?.is_pooled {
            self.finish_context(context)?;
        }
        self.memory.free(start)
    }

    /// From now on the memory is there only for the work that the stream waits for.
    pub fn free_in_order(&mut self, start: u64, stream: Handle) -> Result<()> {
        Status::NotSupported.unless(SETTINGS.has_pools, "the device has no memory pools")?;
        let outside = || Status::InvalidValue.because("a captured stream frees memory that is not the graph's");
        self.refuse_capture(stream, outside)?;
        if start != 0 {
            self.disown(start)?;
            let freed = self.enqueue(stream, Work::Free(start))?;
            self.doomed.insert(start, self.progress_at(freed));
        }
        Ok(())
    }

    /// The page-locked memory that the host's side of a copy is in, if any.
    fn host_side(&mut self, start: usize, bytes: usize, stream: Handle) -> Result<Option<Need>> {
        let Some((_, handle, addresses)) = self.page_locked_at(start) else {
            let lacking = || Error::lacks("a graph's copies of host memory that is not page-locked");
            return self.refuse_capture(stream, lacking).map(|()| None);
        };
        Status::InvalidValue
            .unless(bytes <= addresses.end - start, "a copy goes past the end of page-locked memory")?;
        Ok(Some(Need::PageLocked(handle)))
    }

    fn check_range(&mut self, start: u64, bytes: usize) -> Result<()> {
        self.context()?;
        match bytes == 0 || self.memory.position(start, bytes).is_some() {
            true => Ok(()),
            false => {
                Err(Status::InvalidValue
                    .because(format_args!("{bytes} bytes do not fit {}", self.memory.describe(start))))
            }
        }
    }

    /// # Safety
    /// The host's bytes can be read: now, or if they are page-locked, when the stream gets to them.
    pub unsafe fn upload(&mut self, to: u64, from: usize, bytes: usize, stream: Handle) -> Result<()> {
        self.check_range(to, bytes)?;
        let need = self.host_side(from, bytes, stream)?;
        // SAFETY: it is called when the caller says that the bytes can be read, and only if there are some.
        let read = move || unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance::<u8>(from), bytes) };
        let staged = (bytes > 0 && need.is_none()).then(|| read().to_vec());
        let work = move |memory: &mut Memory| {
            memory.bytes(to, bytes).map(|to| to.copy_from_slice(staged.as_deref().unwrap_or_else(|| read())))
        };
        self.submit(stream, transfer(bytes, need, work))
    }

    /// Waits for the copy, unless the host's bytes are page-locked.
    ///
    /// # Safety
    /// The host's bytes can be written until the copy is done.
    pub unsafe fn download(&mut self, to: usize, from: u64, bytes: usize, stream: Handle) -> Result<()> {
        self.check_range(from, bytes)?;
        let need = self.host_side(to, bytes, stream)?;
        let work = move |memory: &mut Memory| {
            let (from, to) = (memory.bytes(from, bytes)?, std::ptr::with_exposed_provenance_mut(to));
            // SAFETY: the caller vouches for the host's bytes, which the device's are not among.
            unsafe { copy_nonoverlapping(from.as_ptr(), to, bytes) };
            Ok(())
        };
        self.submit(stream, transfer(bytes, need, work))?;
        if need.is_some() { Ok(()) } else { self.drain(stream) }
    }

    pub fn copy(&mut self, to: u64, from: u64, bytes: usize, stream: Handle) -> Result<()> {
        self.check_range(to, bytes).and(self.check_range(from, bytes))?;
        Status::InvalidValue.unless(to.abs_diff(from) >= bytes as u64, "a copy's ranges overlap")?;
        let work = move |memory: &mut Memory| {
            let copied = memory.bytes(from, bytes)?.to_vec();
            memory.bytes(to, bytes).map(|to| to.copy_from_slice(&copied))
        };
        self.submit(stream, transfer(bytes, None, work))
    }

    pub fn fill<const N: usize>(&mut self, to: u64, value: [u8; N], count: usize, stream: Handle) -> Result<()> {
        let bytes = count.saturating_mul(N);
        self.check_range(to, bytes)?;
        Status::InvalidValue.unless(to.is_multiple_of(N as u64), "a fill is misaligned")?;
        let work = move |memory: &mut Memory| memory.bytes(to, bytes).map(|to| to.as_chunks_mut().0.fill(value));
        self.submit(stream, transfer(bytes, None, work))
    }
}
