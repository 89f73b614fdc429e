//! What the driver knows of an address.

use super::{Driver, Handle};
use std::ops::Range;

/// The allocation that an address is in.
pub struct Pointer {
    /// 0 for memory from a pool, which belongs to the device.
    pub context: Handle,
    pub is_on_host: bool,
    pub range: Range<u64>,
}

impl Driver {
    /// `None` also for memory that a stream has been asked to free.
    pub fn pointer(&mut self, address: u64) -> Option<Pointer> {
        if let Some((context, _, range)) = self.page_locked_at(address as usize) {
            return Some(Pointer { context, is_on_host: true, range: range.start as u64..range.end as u64 });
        }
        let allocation = self.memory.position(address, 1).map(|position| self.memory.at(position))?;
        let range = allocation.start..allocation.start + allocation.bytes.len() as u64;
        let context = match self.owners.get(&range.start) {
            Some(owner) if owner.is_pooled => 0,
            Some(owner) => owner.context,
            None => self.modules.0.values().find(|(_, module)| module.variables().any(|it| it == range.start))?.0,
        };
        Some(Pointer { context, is_on_host: false, range })
    }
}
