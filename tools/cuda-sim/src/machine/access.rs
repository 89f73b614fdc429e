//! Loads, stores and atomics.

use super::code::{Access, Instruction};
use super::lanes::{Lanes, WARP, each};
use super::spaces::{Spaces, Use, read};
use crate::error::Error;
use crate::ptx::Space;

/// Global memory is moved in pieces of this many bytes, and the clock counts each.
const SECTOR: u64 = 32;

#[inline(always)]
fn write(bytes: &mut [u8], value: u64) {
    bytes.copy_from_slice(&value.to_le_bytes()[..bytes.len()]);
}

/// Evaluates `$body` with an element's size as the constant `$SIZE`, so that the loops in it are made for that size.
macro_rules! with_size {
    ($access:expr, $SIZE:ident => $body:expr) => {
        with_size!($access, $SIZE => $body, 8 1, 16 2, 32 4, _ 8)
    };
    ($access:expr, $SIZE:ident => $body:expr, $($bits:tt $bytes:literal),*) => {
        match $access.element.bits {
            $($bits => {
                const $SIZE: usize = $bytes;
                $body
            })*
        }
    };
}

/// One memory instruction of one warp. Each method gives the cycles that its traffic takes, or else the lane that
/// faulted and why.
pub struct Transfer<'a, 'b> {
    pub spaces: &'a mut Spaces<'b>,
    pub registers: &'a mut [Lanes],
    pub instruction: &'a Instruction,
    pub mask: u32,
}

pub type Outcome = Result<u64, (usize, Error)>;

impl Transfer<'_, '_> {
    pub fn load(mut self, access: Access) -> Outcome {
        let (to, addresses) = (self.instruction.to, &self.registers[self.instruction.from[0]]);
        // Parameters, constants and one side of a matrix product are read at one address by the whole warp.
        let is_uniform = self.mask == u32::MAX
            && matches!(access.space, Some(Space::Param | Space::Const | Space::Shared | Space::Global))
            && addresses.iter().fold(0, |differing, address| differing | address ^ addresses[0]) == 0;
        if is_uniform {
            self.mask = 1;
        }
        let traffic = with_size!(access, SIZE => match access.count {
            1 => self.each_lane(access, SIZE, Use::Read, |registers, lane, bytes| registers[to[0]][lane] = read(bytes)),
            count => self.each_lane(access, SIZE * count, Use::Read, |registers, lane, bytes| {
                to.iter().zip(bytes.as_chunks::<SIZE>().0).for_each(|(to, element)| registers[*to][lane] = read(element));
            }),
        });
        for to in &to[..access.count] {
            let values = &mut self.registers[*to];
            if access.element.is_signed {
                each(self.mask).for_each(|lane| values[lane] = access.element.extend(values[lane]));
            }
            if is_uniform {
                *values = [values[0]; WARP];
            }
        }
        traffic
    }

    pub fn store(mut self, access: Access) -> Outcome {
        let from = &self.instruction.from[1..];
        with_size!(access, SIZE => self.each_lane(access, SIZE * access.count, Use::Write, |registers, lane, bytes| {
            from.iter().zip(bytes.as_chunks_mut::<SIZE>().0).for_each(|(from, element)| write(element, registers[*from][lane]));
        }))
    }

    pub fn atomic(mut self, access: Access, function: &dyn Fn(u64, u64, u64) -> u64) -> Outcome {
        let (Instruction { to, from, .. }, size) = (self.instruction, access.element.bits as usize / 8);
        let traffic = self.each_lane(access, size, Use::Atomic, |registers, lane, bytes| {
            let old = read(bytes);
            write(bytes, function(old, registers[from[1]][lane], registers[from[2]][lane]));
            registers[to[0]][lane] = old;
        });
        Ok(traffic? + u64::from(self.mask.count_ones()))
    }

    #[inline(always)]
    fn each_lane(
        &mut self,
        access: Access,
        size: usize,
        by: Use,
        mut act: impl FnMut(&mut [Lanes], usize, &mut [u8]),
    ) -> Outcome {
        let addresses = self.registers[self.instruction.from[0]].map(|base| base.wrapping_add(access.offset));
        let (mut waiting, mut sectors, mut last_sector) = (self.mask, 0, 0);
        while let Some(first) = each(waiting).next() {
            let mut region =
                self.spaces.region(access.space, addresses[first], size, by).map_err(|error| (first, error))?;
            for lane in each(waiting) {
                let Some(bytes) = region.get(addresses[lane], size, lane) else { break };
                act(self.registers, lane, bytes);
                sectors += u64::from(addresses[lane] / SECTOR != last_sector);
                (waiting, last_sector) = (waiting & (waiting - 1), addresses[lane] / SECTOR);
            }
        }
        Ok(if matches!(access.space, None | Some(Space::Global)) { sectors } else { 0 })
    }
}
