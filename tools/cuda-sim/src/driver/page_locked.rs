//! Page-locked memory on the host, which a copy uses only when its turn comes.

use super::work::{Need, Work};
use super::{Driver, Handle};
use crate::error::{Result, Status};
use crate::machine::MEMORY_BYTES;
use std::ops::Range;

pub struct PageLocked {
    _pages: Vec<Page>,
    addresses: Range<usize>,
}

#[derive(Clone)]
#[repr(align(4096))]
struct Page(#[allow(dead_code, reason = "only the program reads it")] [u8; 4096]);

impl Driver {
    pub fn allocate_page_locked(&mut self, bytes: usize) -> Result<*mut u8> {
        let context = self.context()?;
        self.forbid_beside_capture("page-locked memory is allocated")?;
        Status::OutOfMemory.unless(bytes <= MEMORY_BYTES, "out of page-locked memory")?;
        let mut pages = vec![Page([0xff; _]); bytes.div_ceil(size_of::<Page>()).max(1)];
        let start = pages.as_mut_ptr().cast::<u8>();
        let addresses = start.expose_provenance()..start.addr() + bytes.max(1);
        self.page_locked.add(context, PageLocked { _pages: pages, addresses });
        Ok(start)
    }

    /// NVIDIA does not promise that this waits for a copy, so to have one pending is a fault.
    pub fn free_page_locked(&mut self, start: usize) -> Result<()> {
        self.context()?;
        self.forbid_beside_capture("page-locked memory is freed")?;
        let found = self.page_locked_at(start).filter(|(_, _, addresses)| addresses.start == start);
        let (_, handle, _) = found.ok_or_else(|| Status::InvalidValue.because("no page-locked memory starts there"))?;
        if self.pending().any(|work| matches!(work, Work::Device(_, Some(Need::PageLocked(it))) if *it == handle)) {
            self.fault = Some(Status::IllegalAddress.because("page-locked memory was freed with a copy pending"));
        }
        self.page_locked.remove(handle).and(self.health())
    }

    /// The context, the handle and the addresses of the page-locked memory that an address is in.
    pub(super) fn page_locked_at(&self, address: usize) -> Option<(Handle, Handle, Range<usize>)> {
        let found = self.page_locked.0.iter().find(|(_, (_, memory))| memory.addresses.contains(&address));
        found.map(|(handle, (context, memory))| (*context, *handle, memory.addresses.clone()))
    }
}
