//! The memory that a warp can reach. Each access is checked for its alignment, its bounds and its state space.

use super::lanes::WARP;
use super::memory::{Memory, SHARED_START, window_at};
use crate::error::{Error, Result, Status};
use crate::ptx::Space;

pub struct Spaces<'a> {
    pub global: &'a mut Memory,
    pub parameters: &'a mut [u8],
    pub shared: &'a mut [u8],
    /// Each lane's local memory in turn, all of one size.
    pub local: &'a mut [u8],
    /// The address at which a cooperative grid meets, and whether the warp has read there, as it does while it waits.
    pub meeting: u64,
    pub has_polled: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    Write,
    Atomic,
}

/// One allocation, or the whole of another state space. Most often all of a warp's lanes access one region.
pub struct Region<'a> {
    bytes: &'a mut [u8],
    /// The address of the first byte, in those bits of an address that count.
    start: u64,
    address_mask: u64,
    /// The bytes that one lane can reach, and how far apart the lanes' are. That is 0 but in local memory.
    room: usize,
    stride: usize,
}

impl Region<'_> {
    #[inline(always)]
    fn offset(&self, address: u64) -> u64 {
        (address & self.address_mask).wrapping_sub(self.start)
    }

    /// The bytes at an address, if they are aligned and all within the region.
    #[inline(always)]
    pub fn get(&mut self, address: u64, size: usize, lane: usize) -> Option<&mut [u8]> {
        let offset = self.offset(address) as usize;
        let fits = offset <= self.room.checked_sub(size)? && address & (size as u64 - 1) == 0;
        fits.then(|| &mut self.bytes[lane * self.stride + offset..][..size])
    }
}

impl Spaces<'_> {
    /// The region for an access in a space, or at a generic address. It has all of the access's bytes.
    #[inline]
    pub fn region(&mut self, space: Option<Space>, address: u64, size: usize, by: Use) -> Result<Region<'_>> {
        let fault = |status, what: std::fmt::Arguments| fault(status, by, size, what);
        if address & (size as u64 - 1) != 0 {
            return Err(fault(Status::MisalignedAddress, format_args!("at {address:#x} is misaligned")));
        }
        let (bytes, start, stride, name): (&mut [u8], _, _, _) = match space.or_else(|| window_at(address)) {
            Some(Space::Shared) => (self.shared, SHARED_START, 0, "shared memory"),
            Some(Space::Local) if by != Use::Atomic => {
                let frame = self.local.len() / WARP;
                (self.local, 0, frame, "local memory")
            }
            Some(Space::Param) if by == Use::Read => (self.parameters, 0, 0, "parameters"),
            Some(Space::Local | Space::Param) => {
                return Err(fault(Status::InvalidAddressSpace, format_args!("is in the wrong state space")));
            }
            _ => return self.allocation(space, address, size, by),
        };
        // Within a space an address has 32 bits. A generic one has its window's above them.
        let address_mask = if space.is_some() { u32::MAX.into() } else { u64::MAX };
        let (start, room) = (address & address_mask & !0 << 32 | start, if stride == 0 { bytes.len() } else { stride });
        let mut region = Region { bytes, start, address_mask, room, stride };
        if region.get(address, size, 0).is_none() {
            let offset = region.offset(address) as i32;
            return Err(fault(Status::IllegalAddress, format_args!("is at offset {offset} of {room} bytes of {name}")));
        }
        Ok(region)
    }

    #[inline]
    fn allocation(&mut self, space: Option<Space>, address: u64, size: usize, by: Use) -> Result<Region<'_>> {
        let refuse = |status, why: &str| Err(fault(status, by, size, format_args!("is {why}")));
        let Some(position) = self.global.position(address, size) else {
            return refuse(Status::IllegalAddress, &self.global.describe(address));
        };
        let allocation = self.global.at(position);
        if !allocation.is_ready {
            return refuse(
                Status::IllegalAddress,
                "in memory whose allocation its stream did not wait for, or that was freed",
            );
        }
        let is_allowed = if allocation.is_constant { by == Use::Read } else { space != Some(Space::Const) };
        if !is_allowed {
            return refuse(Status::InvalidAddressSpace, "in the wrong state space");
        }
        let (start, room) = (allocation.start, allocation.bytes.len());
        self.has_polled |= start == self.meeting && by == Use::Read;
        Ok(Region { bytes: &mut allocation.bytes, start, address_mask: u64::MAX, room, stride: 0 })
    }

    /// The number of up to 8 bytes that a lane finds at a generic address.
    pub fn number(&mut self, address: u64, size: usize, lane: usize) -> Result<u64> {
        Ok(self.region(None, address, size, Use::Read)?.get(address, size, lane).map_or(0, |bytes| read(bytes)))
    }
}

#[inline(always)]
pub fn read(bytes: &[u8]) -> u64 {
    let mut whole = [0; 8];
    whole[..bytes.len()].copy_from_slice(bytes);
    u64::from_le_bytes(whole)
}

#[cold]
fn fault(status: Status, by: Use, size: usize, what: std::fmt::Arguments) -> Error {
    let name = match by {
        Use::Read => "a read",
        Use::Write => "a write",
        Use::Atomic => "an atomic access",
    };
    status.because(format_args!("{name} of {size} bytes {what}"))
}
