//! A program's memory: allocating, copying, filling and freeing it.

use super::streams::{Mark, Work};
use super::{Driver, Handle};
use crate::error::{Result, Status};
use crate::machine::{MEMORY_BYTES, Memory};
use crate::settings::{SETTINGS, log};
use std::ptr::copy_nonoverlapping;

/// What a copy or a fill takes: this long to start, and then a nanosecond for so many bytes.
const START_NS: u64 = 1000;
const BYTES_PER_NS: usize = 8;

/// Memory on the host that copies use only when their turn comes.
pub type PageLocked = Vec<Page>;

#[derive(Clone)]
#[repr(align(4096))]
pub struct Page(#[allow(dead_code, reason = "only the program reads it")] [u8; 4096]);

fn transfer(bytes: usize, work: impl FnOnce(&mut Memory) -> Result<()> + Send + 'static) -> Work {
    Work::Device(Box::new(move |memory| match bytes {
        0 => Ok(0),
        _ => work(memory).map(|()| START_NS + (bytes / BYTES_PER_NS) as u64),
    }))
}

impl Driver {
    pub fn allocate(&mut self, bytes: usize) -> Result<u64> {
        let context = self.context()?;
        Status::InvalidValue.unless(bytes > 0, "an allocation has no bytes")?;
        if bytes > self.memory.free_bytes() {
            // A stream may have memory yet to free.
            self.finish_context(context)?;
        }
        let start = self.memory.allocate(bytes)?.start;
        self.owners.insert(start, context);
        Ok(start)
    }

    /// The memory can be used only once the stream has got this far.
    pub fn allocate_in_order(&mut self, bytes: usize, stream: Handle) -> Result<u64> {
        Status::NotSupported.unless(SETTINGS.has_pools, "the device has no memory pools")?;
        self.end_of(stream)?;
        if bytes == 0 {
            return Ok(0);
        }
        let start = self.allocate(bytes)?;
        self.memory.set_ready(start, false);
        let work = move |memory: &mut Memory| {
            memory.set_ready(start, true);
            Ok(0)
        };
        self.enqueue(stream, Work::Device(Box::new(work))).map(|_| start)
    }

    fn disown(&mut self, start: u64) -> Result<()> {
        log(|| "free".into());
        Status::InvalidValue.unless(self.owners.remove(&start).is_some(), "no live allocation starts there")
    }

    /// Waits for all of the context's work first.
    pub fn free(&mut self, start: u64) -> Result<()> {
        self.finish_context(self.context()?)?;
        if start == 0 { Ok(()) } else { self.disown(start).and_then(|()| self.memory.free(start)) }
    }

    pub fn free_in_order(&mut self, start: u64, stream: Handle) -> Result<()> {
        Status::NotSupported.unless(SETTINGS.has_pools, "the device has no memory pools")?;
        self.end_of(stream)?;
        if start != 0 {
            self.disown(start)?;
            self.enqueue(stream, Work::Device(Box::new(move |memory| memory.free(start).map(|()| 0))))?;
        }
        Ok(())
    }

    pub fn allocate_page_locked(&mut self, bytes: usize) -> Result<*mut u8> {
        self.context()?;
        Status::OutOfMemory.unless(bytes <= MEMORY_BYTES, "out of page-locked memory")?;
        let mut pages = vec![Page([0xff; _]); bytes.div_ceil(size_of::<Page>()).max(1)];
        let start = pages.as_mut_ptr().cast::<u8>();
        self.page_locked.insert(start.expose_provenance(), pages);
        Ok(start)
    }

    pub fn free_page_locked(&mut self, start: usize) -> Result<()> {
        self.finish_context(self.context()?)?;
        Status::InvalidValue.unless(self.page_locked.remove(&start).is_some(), "no page-locked memory starts there")
    }

    fn is_page_locked(&self, address: usize) -> bool {
        let before = self.page_locked.range(..=address).next_back();
        before.is_some_and(|(start, pages)| address - start < size_of_val(&pages[..]))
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
    pub unsafe fn upload(&mut self, to: u64, from: usize, bytes: usize, stream: Handle) -> Result<Mark> {
        self.check_range(to, bytes)?;
        // SAFETY: it is called when the caller says that the bytes can be read, and only if there are some.
        let read = move || unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance::<u8>(from), bytes) };
        let staged = (bytes > 0 && !self.is_page_locked(from)).then(|| read().to_vec());
        let work = move |memory: &mut Memory| {
            memory.bytes(to, bytes).map(|to| to.copy_from_slice(staged.as_deref().unwrap_or_else(|| read())))
        };
        self.enqueue(stream, transfer(bytes, work))
    }

    /// Waits for the copy, unless the host's bytes are page-locked.
    ///
    /// # Safety
    /// The host's bytes can be written until the copy is done.
    pub unsafe fn download(&mut self, to: usize, from: u64, bytes: usize, stream: Handle) -> Result<Mark> {
        self.check_range(from, bytes)?;
        let work = move |memory: &mut Memory| {
            let (from, to) = (memory.bytes(from, bytes)?, std::ptr::with_exposed_provenance_mut(to));
            // SAFETY: the caller vouches for the host's bytes, which the device's are not among.
            unsafe { copy_nonoverlapping(from.as_ptr(), to, bytes) };
            Ok(())
        };
        let mark = self.enqueue(stream, transfer(bytes, work))?;
        if self.is_page_locked(to) { Ok(mark) } else { self.reach(mark).map(|_| mark) }
    }

    pub fn copy(&mut self, to: u64, from: u64, bytes: usize, stream: Handle) -> Result<()> {
        self.check_range(to, bytes).and(self.check_range(from, bytes))?;
        Status::InvalidValue.unless(to.abs_diff(from) >= bytes as u64, "a copy's ranges overlap")?;
        let work = move |memory: &mut Memory| {
            let copied = memory.bytes(from, bytes)?.to_vec();
            memory.bytes(to, bytes).map(|to| to.copy_from_slice(&copied))
        };
        self.enqueue(stream, transfer(bytes, work)).map(drop)
    }

    pub fn fill<const N: usize>(&mut self, to: u64, value: [u8; N], count: usize, stream: Handle) -> Result<()> {
        let bytes = count.saturating_mul(N);
        self.check_range(to, bytes)?;
        Status::InvalidValue.unless(to.is_multiple_of(N as u64), "a fill is misaligned")?;
        let work = move |memory: &mut Memory| memory.bytes(to, bytes).map(|to| to.as_chunks_mut().0.fill(value));
        self.enqueue(stream, transfer(bytes, work)).map(drop)
    }
}
