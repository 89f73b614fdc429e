//! Global memory, and how the other state spaces appear among generic addresses.

use crate::error::{Error, Result, Status};
use crate::ptx::Space;

pub const MEMORY_BYTES: usize = 4 << 30;

/// A block's shared memory: what a kernel can declare, and with a launch's own if it asks first. Both are sm_90's.
pub const STATIC_SHARED_BYTES: usize = 48 << 10;
pub const SHARED_BYTES: usize = 227 << 10;

/// Every byte of fresh memory. It makes a NaN of any float, and -1 of any integer.
pub const FRESH: u8 = 0xff;

/// The first address in a block's shared memory. Those below are reserved, as on sm_90, so null is not among them.
pub const SHARED_START: u64 = 1024;

/// The host cannot use an address this high, and one that is cut to 32 bits is nobody's.
const FIRST_ADDRESS: u64 = 1 << 48;
/// Allocations lie at least this far apart, so that no likely stray access lands in a neighbour.
const GAP: u64 = 1 << 36;
/// The alignment that the driver promises. An allocation has no more.
const ALIGNMENT: u64 = 256;

/// The generic address of a space's address 0. Each of those spaces has 32-bit addresses. Global and constant addresses
/// are generic already.
pub const fn window(space: Space) -> u64 {
    match space {
        Space::Global | Space::Const => 0,
        Space::Shared => 0x7100 << 32,
        Space::Local => 0x7200 << 32,
        Space::Param => 0x7300 << 32,
    }
}

/// The space whose window a generic address is in.
#[inline(always)]
pub fn window_at(address: u64) -> Option<Space> {
    [Space::Shared, Space::Local, Space::Param].into_iter().find(|space| address >> 32 == window(*space) >> 32)
}

pub struct Allocation {
    pub start: u64,
    pub bytes: Vec<u8>,
    /// False until its stream gets to the command that allocates it, and for work that is not ordered before its free.
    pub is_ready: bool,
    /// Whether it is a `__constant__` variable, which kernels cannot write.
    pub is_constant: bool,
}

/// The live allocations, by address. No address is used twice, so freed memory stays out of reach.
#[derive(Default)]
pub struct Memory {
    allocations: Vec<Allocation>,
    /// The addresses given out so far, with their gaps.
    spent: u64,
}

impl Memory {
    pub fn free_bytes(&self) -> usize {
        MEMORY_BYTES - self.allocations.iter().map(|allocation| allocation.bytes.len()).sum::<usize>()
    }

    pub fn allocate(&mut self, bytes: usize) -> Result<&mut Allocation> {
        Status::OutOfMemory.unless(bytes <= self.free_bytes(), "out of memory")?;
        let start = FIRST_ADDRESS + self.spent + ALIGNMENT;
        // The gaps differ, so that no fixed distance leads from each allocation to the next.
        let spent = self.spent.checked_add(GAP + (self.spent / GAP % 61 + 1) * MEMORY_BYTES as u64);
        let spent = spent.filter(|spent| *spent < u64::MAX - 2 * FIRST_ADDRESS);
        self.spent = spent.ok_or_else(|| Error::lacks("addresses for so many allocations"))?;
        self.allocations.push(Allocation { start, bytes: vec![FRESH; bytes], is_ready: true, is_constant: false });
        Ok(self.at(self.allocations.len() - 1))
    }

    pub fn free(&mut self, start: u64) -> Result<()> {
        let found = self.allocations.binary_search_by_key(&start, |allocation| allocation.start);
        self.allocations.remove(found.map_err(|_| Status::InvalidValue.because("no allocation starts there"))?);
        Ok(())
    }

    /// Gives whether it was ready.
    pub fn set_ready(&mut self, start: u64, is_ready: bool) -> bool {
        self.position(start, 0).is_some_and(|position| std::mem::replace(&mut self.at(position).is_ready, is_ready))
    }

    /// Which allocation has all of these bytes.
    #[inline]
    pub fn position(&self, address: u64, bytes: usize) -> Option<usize> {
        let position = self.allocations.partition_point(|allocation| allocation.start <= address).checked_sub(1)?;
        let Allocation { start, bytes: whole, .. } = &self.allocations[position];
        (address - start <= whole.len().checked_sub(bytes)? as u64).then_some(position)
    }

    pub fn at(&mut self, position: usize) -> &mut Allocation {
        &mut self.allocations[position]
    }

    /// The bytes at an address, as a copy or a fill finds them when its turn comes.
    pub fn bytes(&mut self, address: u64, bytes: usize) -> Result<&mut [u8]> {
        let cause = "a copy or a fill reached memory that its stream did not wait for, or that was freed";
        let found = self.position(address, bytes).map(|position| self.at(position)).filter(|it| it.is_ready);
        let allocation = found.ok_or_else(|| Status::IllegalAddress.because(cause))?;
        Ok(&mut allocation.bytes[(address - allocation.start) as usize..][..bytes])
    }

    /// Says where an address lies that no allocation has.
    pub fn describe(&self, address: u64) -> String {
        let near = self.allocations.iter().find(|allocation| allocation.start.abs_diff(address) < GAP / 2);
        near.map_or_else(
            || format!("at {address:#x}, which is in no allocation"),
            |it| {
                format!(
                    "at offset {} of an allocation of {} bytes",
                    address.wrapping_sub(it.start) as i64,
                    it.bytes.len()
                )
            },
        )
    }
}
