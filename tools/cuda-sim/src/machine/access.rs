//! Loads, stores and atomics. Each lane's access is checked for its alignment, its bounds and its state space.

use super::code::{Access, Instruction};
use super::lanes::{Lanes, WARP, each};
use super::memory::{Memory, SHARED_START, window_at};
use crate::error::{Error, Result, Status};
use crate::ptx::Space;

/// Global memory is moved in pieces of this many bytes, and the clock counts each.
const SECTOR: u64 = 32;

/// The memory that a warp can reach.
pub struct Spaces<'a> {
    pub global: &'a mut Memory,
    pub parameters: &'a mut [u8],
    pub shared: &'a mut [u8],
    /// The same number of bytes for each lane in turn.
    pub local: &'a mut [u8],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    Write,
    Atomic,
}

impl Spaces<'_> {
    /// The bytes that a lane finds at an address in a space, or at a generic one.
    #[inline(always)]
    pub fn bytes(
        &mut self,
        space: Option<Space>,
        address: u64,
        size: usize,
        lane: usize,
        by: Use,
    ) -> Result<&mut [u8]> {
        let actual = space.or_else(|| window_at(address));
        if address & (size as u64 - 1) != 0 {
            return Err(fault(Status::MisalignedAddress, by, size, format_args!("at {address:#x} is misaligned")));
        }
        let (whole, start, name): (&mut [u8], u64, &str) = match actual {
            Some(Space::Shared) => (self.shared, SHARED_START, "shared memory"),
            Some(Space::Local) if by != Use::Atomic => {
                let frame = self.local.len() / WARP;
                (&mut self.local[lane * frame..][..frame], 0, "local memory")
            }
            Some(Space::Param) if by == Use::Read => (self.parameters, 0, "parameters"),
            Some(Space::Local | Space::Param) => {
                return Err(fault(Status::InvalidAddressSpace, by, size, format_args!("is in the wrong state space")));
            }
            _ => return self.global_bytes(space, address, size, by),
        };
        let (offset, room) = ((address as u32).wrapping_sub(start as u32), whole.len());
        whole.get_mut(offset as usize..offset as usize + size).ok_or_else(|| {
            let place = format_args!("is at offset {} of {room} bytes of {name}", offset as i32);
            fault(Status::IllegalAddress, by, size, place)
        })
    }

    #[inline(always)]
    fn global_bytes(&mut self, space: Option<Space>, address: u64, size: usize, by: Use) -> Result<&mut [u8]> {
        let refuse = |status, why| Err(fault(status, by, size, format_args!("{why}")));
        let Some(allocation) = self.global.holding(address, size) else {
            return Err(fault(Status::IllegalAddress, by, size, format_args!("is {}", self.global.describe(address))));
        };
        if !allocation.is_ready {
            return refuse(Status::IllegalAddress, "is in memory whose allocation its stream did not wait for");
        }
        let is_allowed = if allocation.is_constant { by == Use::Read } else { space != Some(Space::Const) };
        if !is_allowed {
            return refuse(Status::InvalidAddressSpace, "is in the wrong state space");
        }
        Ok(self.global.last_used(address, size))
    }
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

#[inline(always)]
pub fn read(bytes: &[u8]) -> u64 {
    match *bytes {
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        [a, b, c, d, e, f, g, h] => u64::from_le_bytes([a, b, c, d, e, f, g, h]),
        _ => bytes.iter().rfold(0, |value, byte| value << 8 | u64::from(*byte)),
    }
}

#[inline(always)]
fn write(bytes: &mut [u8], value: u64) {
    match bytes.len() {
        4 => bytes.copy_from_slice(&(value as u32).to_le_bytes()),
        8 => bytes.copy_from_slice(&value.to_le_bytes()),
        _ => bytes.iter_mut().zip(value.to_le_bytes()).for_each(|(byte, value)| *byte = value),
    }
}

/// One memory instruction of one warp. Each method gives the cycles that its traffic takes, or else the lane that
/// faulted and why.
pub struct Transfer<'a, 'b> {
    pub spaces: &'a mut Spaces<'b>,
    pub registers: &'a mut [Lanes],
    pub instruction: &'a Instruction,
    pub mask: u32,
}

pub type Outcome = std::result::Result<u64, (usize, Error)>;

impl Transfer<'_, '_> {
    pub fn load(mut self, access: Access) -> Outcome {
        let (to, mask, size) = (self.instruction.to, self.mask, access.element.bits as usize / 8);
        let addresses = &self.registers[self.instruction.from[0]];
        // Parameters and constants are mostly read at one address by the whole warp.
        let is_uniform = matches!(access.space, Some(Space::Param | Space::Const))
            && mask == u32::MAX
            && addresses.iter().all(|address| *address == addresses[0]);
        if is_uniform {
            self.mask = 1;
        }
        self.each_lane(access, Use::Read, |registers, lane, bytes| {
            for (position, to) in to[..access.count].iter().enumerate() {
                let value = access.element.extend(read(&bytes[position * size..][..size]));
                if is_uniform { registers[*to] = [value; WARP] } else { registers[*to][lane] = value }
            }
        })
    }

    pub fn store(self, access: Access) -> Outcome {
        let (from, size) = (self.instruction.from, access.element.bits as usize / 8);
        self.each_lane(access, Use::Write, |registers, lane, bytes| {
            for (position, from) in from[1..=access.count].iter().enumerate() {
                write(&mut bytes[position * size..][..size], registers[*from][lane]);
            }
        })
    }

    pub fn atomic(self, access: Access, function: &dyn Fn(u64, u64, u64) -> u64) -> Outcome {
        let (Instruction { to, from, .. }, lanes) = (self.instruction, self.mask.count_ones());
        let traffic = self.each_lane(access, Use::Atomic, |registers, lane, bytes| {
            let old = read(bytes);
            write(bytes, function(old, registers[from[1]][lane], registers[from[2]][lane]));
            registers[to[0]][lane] = old;
        });
        Ok(traffic? + u64::from(lanes))
    }

    #[inline(always)]
    fn each_lane(self, access: Access, by: Use, mut act: impl FnMut(&mut [Lanes], usize, &mut [u8])) -> Outcome {
        let size = access.element.bits as usize / 8 * access.count;
        let (mut sectors, mut last_sector) = (0, 0);
        for lane in each(self.mask) {
            let address = self.registers[self.instruction.from[0]][lane].wrapping_add(access.offset);
            let bytes = self.spaces.bytes(access.space, address, size, lane, by).map_err(|error| (lane, error))?;
            act(self.registers, lane, bytes);
            sectors += u64::from(address / SECTOR != last_sector);
            last_sector = address / SECTOR;
        }
        Ok(if matches!(access.space, None | Some(Space::Global)) { sectors } else { 0 })
    }
}
