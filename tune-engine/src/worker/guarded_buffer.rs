//! A buffer on the device between two guard zones.

use super::guards::{GUARD, Pattern};
use super::host_block::HostBlock;
use std::ops::Range;
use std::rc::Rc;
use tune_runtime::Result;
use tune_runtime::driver::{Bits, Handle, Memory, Stream};

/// The most room in a *small* block, which is read back whole by one command. For those, a command costs more than a copy.
pub const MOST_SMALL_ROOM: usize = 128 << 10;

/// Where a buffer lies after the aligned address that ends the first zone of a block.
#[derive(Clone, Copy, Default)]
pub struct Placement {
    /// The bytes before it, which make that zone longer.
    pub lead: usize,
    /// Whether kernels are given that address, and not the buffer's own.
    pub goes_whole: bool,
}

impl Placement {
    /// The bytes from the address that kernels are given to the buffer.
    pub fn start(self) -> usize {
        if self.goes_whole { self.lead } else { 0 }
    }

    /// What kernels are given for a buffer of `bytes`, if the aligned address is at `origin` in `memory`.
    pub fn part(self, memory: &dyn Memory, origin: usize, bytes: usize) -> Result<Box<dyn Memory>> {
        memory.part(origin + self.lead - self.start(), self.start() + bytes.max(1))
    }
}

/// Memory for a buffer and its zones. All but the buffer holds the pattern, so the second zone begins where that ends.
///
/// Every method here takes the stream that made the block.
pub struct Block {
    whole: Box<dyn Memory>,
    /// What `whole` lies in, if that is the worker's own. It is dropped after `whole`.
    host: Option<HostBlock>,
    pattern: Rc<Pattern>,
    /// The most bytes that its buffer can have.
    room: usize,
    /// How many bytes of the room may hold something other than the pattern.
    used: usize,
}

impl Block {
    /// One for `bytes`, which can later hold any buffer of up to `room`. If it `is_in_host`, the device is a CPU.
    pub fn new(stream: &dyn Stream, bytes: usize, room: usize, pattern: Rc<Pattern>, is_in_host: bool) -> Result<Self> {
        let size = room.saturating_add(2 * GUARD);
        let in_host = is_in_host.then(|| HostBlock::zeroed(size)).flatten().and_then(|host| {
            // SAFETY: the block keeps these bytes until after the memory, and the worker waits for each command.
            Some((unsafe { stream.buffer_in_host_memory(host.address(0), size) }.ok()?, Some(host)))
        });
        let (whole, host) = in_host.map_or_else(|| stream.allocate(size).map(|whole| (whole, None)), Ok)?;
        let block = Self { whole, host, pattern, room, used: bytes };
        block.zones(0..bytes).into_iter().try_for_each(|zone| block.write_before_pattern(stream, &[], zone))?;
        Ok(block)
    }

    /// Whether it has this room and this very pattern.
    pub fn is_of(&self, room: usize, pattern: &Rc<Pattern>) -> bool {
        self.room == room && Rc::ptr_eq(&self.pattern, pattern)
    }

    /// Where the zones of a buffer in this part of the room are. The one after it is first, as the likelier to be hit.
    fn zones(&self, buffer: Range<usize>) -> [Range<usize>; 2] {
        [GUARD + buffer.end..self.room + 2 * GUARD, 0..GUARD + buffer.start]
    }

    /// Writes the pattern over `zone`, and `contents` just before it, with one command. They are not both empty.
    fn write_before_pattern(&self, stream: &dyn Stream, contents: &[u8], zone: Range<usize>) -> Result<()> {
        let (start, mut joined) = (zone.start - contents.len(), contents.to_vec());
        self.pattern.append(zone, &mut joined);
        // SAFETY: the range is inside the memory, which is this stream's.
        unsafe { stream.write(self.whole.handle(), start, &joined) }
    }
}

pub struct GuardedBuffer {
    /// First, since a part is dropped before its whole.
    part: Box<dyn Memory>,
    block: Block,
    placement: Placement,
    bytes: usize,
}

impl GuardedBuffer {
    /// The block has room for `bytes` so placed.
    pub fn new(stream: &dyn Stream, block: Block, placement: Placement, bytes: usize) -> Result<Self> {
        if placement.lead > 0 {
            block.write_before_pattern(stream, &[], GUARD..GUARD + placement.lead)?;
        }
        Ok(Self {
            part: placement.part(&*block.whole, GUARD, bytes)?,
            block: Block { used: block.used.max(placement.lead + bytes), ..block },
            placement,
            bytes,
        })
    }

    pub fn into_block(self) -> Block {
        self.block
    }

    pub fn handle(&self) -> Handle {
        self.part.handle()
    }

    pub fn host(&self) -> Option<&HostBlock> {
        self.block.host.as_ref()
    }

    /// Where it lies in the block's room.
    fn in_room(&self) -> Range<usize> {
        self.placement.lead..self.placement.lead + self.bytes
    }

    /// Whether the block's last buffer was longer, and its end is still where this one's zone begins.
    fn has_leftover(&self) -> bool {
        self.block.used > self.in_room().end
    }

    /// Writes all its bytes, and the pattern over any leftover. This or [`fill`](Self::fill) comes before a checked run.
    pub fn write(&mut self, stream: &dyn Stream, contents: &[u8]) -> Result<()> {
        assert_eq!(contents.len(), self.bytes);
        if self.has_leftover() {
            self.block.write_before_pattern(stream, contents, GUARD + self.in_room().end..GUARD + self.block.used)?;
            self.block.used = self.in_room().end;
        } else if !contents.is_empty() {
            // SAFETY: the memory is this stream's, and holds this many bytes.
            unsafe { stream.write(self.handle(), self.placement.start(), contents) }?;
        }
        Ok(())
    }

    pub fn fill(&mut self, stream: &dyn Stream, value: Bits) -> Result<()> {
        if self.has_leftover() || self.bytes == 0 {
            return self.write(stream, &value.as_bytes().repeat(self.bytes / value.as_bytes().len()));
        }
        // SAFETY: the memory is this stream's, and holds whole numbers of the value's type.
        unsafe { stream.fill((self.handle(), self.placement.start()), self.bytes, value) }
    }

    /// Reads it `into` all its bytes or none, and repairs its zones. Gives the position of a byte in them that was
    /// written, which is negative before the start. `staging` is room to work in.
    pub fn read_back(&self, stream: &dyn Stream, into: &mut [u8], staging: &mut Vec<u8>) -> Result<Option<i64>> {
        let Block { whole, pattern, room, .. } = &self.block;
        // SAFETY: each range below is inside the memory, which is this stream's.
        let read = |offset, into: &mut [u8]| unsafe { stream.read(whole.handle(), offset, into) };
        let first_byte = GUARD + self.placement.lead;
        staging.resize(first_byte.max(MOST_SMALL_ROOM + 2 * GUARD), 0);
        let is_small = *room <= MOST_SMALL_ROOM;
        if is_small {
            read(0, &mut staging[..room + 2 * GUARD])?;
            into.copy_from_slice(&staging[first_byte..][..into.len()]);
        } else if !into.is_empty() {
            read(first_byte, into)?;
        }
        let mut first = None;
        for zone in self.block.zones(self.in_room()) {
            let seen = &mut staging[if is_small { zone.start } else { 0 }..][..zone.len()];
            if !is_small {
                read(zone.start, seen)?;
            }
            if let Some(offset) = pattern.repair(zone.start, seen) {
                first.get_or_insert(offset as i64 - first_byte as i64);
                self.block.write_before_pattern(stream, &[], zone)?;
            }
        }
        Ok(first)
    }
}
