//! Makes a worker's storage. It keeps the patterns and the small blocks that it has made, as hundreds of small cases may
//! follow each other, and making those anew would cost more than all the rest.

use super::guarded_buffer::{Block, GuardedBuffer, MOST_SMALL_ROOM, Placement};
use super::guards::{GuardNumbers, Pattern};
use super::storage::{Storage, StorageKind};
use crate::problem::{BufferLayout, Scratch};
use std::rc::Rc;
use tune_core::Number;
use tune_core::tuning::Access;
use tune_runtime::Result;
use tune_runtime::driver::Stream;

/// The least room in a block. Above it the room doubles, so that a few sizes of block serve all small buffers.
const LEAST_ROOM: usize = 16 << 10;
/// How many spare blocks are kept, which take at most 16 MiB, and how many patterns, which take 4 MiB.
const MOST_KEPT: usize = 64;

/// All that a pattern depends on.
#[derive(Clone, Copy, PartialEq)]
struct PatternKey {
    number: Number,
    numbers: GuardNumbers,
    seed: u64,
}

/// Every method takes the worker's one stream.
pub struct Allocator {
    /// Whether new storage gets guard zones.
    pub makes_guards: bool,
    is_cpu: bool,
    /// Oldest first.
    patterns: Vec<(Rc<Pattern>, PatternKey)>,
    /// Small blocks that no case has, and whose zones are whole. Oldest first.
    spare: Vec<Block>,
    /// Room in which guard zones are read.
    pub staging: Vec<u8>,
}

impl Allocator {
    pub fn new(is_cpu: bool) -> Self {
        Self { makes_guards: true, is_cpu, patterns: Vec::new(), spare: Vec::new(), staging: Vec::new() }
    }

    /// Storage for an argument. Each buffer of a case has another `seed`.
    pub fn argument(
        &mut self,
        stream: &dyn Stream,
        layout: &BufferLayout,
        numbers: GuardNumbers,
        seed: u64,
        is_probe: bool,
    ) -> Result<Storage> {
        let is_float_input = layout.access == Access::In && layout.number.is_float();
        let numbers = if numbers == GuardNumbers::Other && is_float_input { GuardNumbers::Nan } else { numbers };
        let key = PatternKey { number: layout.number, numbers, seed };
        let Some(shape) = layout.image else {
            // A stray row of a large buffer is past its guard zones, and only a fence shows that.
            let is_in_host = layout.is_uncached || is_probe && layout.bytes() > MOST_SMALL_ROOM;
            let placement = Placement { lead: layout.offset * layout.element_bytes(), goes_whole: layout.goes_whole };
            return self.buffer(stream, layout.bytes(), placement, key, is_in_host && self.is_cpu);
        };
        let kind = StorageKind::Image(stream.allocate_image(shape)?, shape);
        Ok(Storage { kind, placement: Placement::default(), number: shape.format.number, bytes: shape.bytes() })
    }

    pub fn scratch(
        &mut self,
        stream: &dyn Stream,
        scratch: Scratch,
        numbers: GuardNumbers,
        seed: u64,
    ) -> Result<Storage> {
        let key = PatternKey { number: scratch.number, numbers, seed };
        self.buffer(stream, scratch.bytes, Placement::default(), key, false)
    }

    /// Takes back storage whose guard zones are known to be whole.
    pub fn recycle(&mut self, storage: Storage) {
        if storage.placement.lead + storage.bytes <= MOST_SMALL_ROOM
            && storage.host().is_none()
            && let StorageKind::Guarded(buffer) = storage.kind
        {
            keep(&mut self.spare, buffer.into_block());
        }
    }

    /// Frees the spare blocks.
    pub fn drop_spare(&mut self) {
        self.spare.clear();
    }

    fn buffer(
        &mut self,
        stream: &dyn Stream,
        bytes: usize,
        placement: Placement,
        key: PatternKey,
        is_in_host: bool,
    ) -> Result<Storage> {
        let storage = |kind| Storage { kind, placement, number: key.number, bytes };
        if !self.makes_guards {
            let memory = stream.allocate(placement.lead + bytes.max(1))?;
            let part = (placement.start() < placement.lead).then(|| placement.part(&*memory, 0, bytes)).transpose()?;
            return Ok(storage(StorageKind::Unguarded { part, memory }));
        }
        let end = placement.lead + bytes;
        let room = if end <= MOST_SMALL_ROOM { end.next_power_of_two().max(LEAST_ROOM) } else { end };
        let pattern = self.pattern(key);
        let block = match self.spare.iter().rposition(|block| !is_in_host && block.is_of(room, &pattern)) {
            Some(at) => self.spare.remove(at),
            None => Block::new(stream, end, room, pattern, is_in_host)?,
        };
        Ok(storage(StorageKind::Guarded(GuardedBuffer::new(stream, block, placement, bytes)?)))
    }

    fn pattern(&mut self, key: PatternKey) -> Rc<Pattern> {
        if let Some((known, _)) = self.patterns.iter().rfind(|(_, known)| *known == key) {
            return Rc::clone(known);
        }
        let pattern = Rc::new(Pattern::new(key.number, key.numbers, key.seed));
        keep(&mut self.patterns, (Rc::clone(&pattern), key));
        pattern
    }
}

/// Adds one to a list, in the place of the oldest if that is full.
fn keep<T>(kept: &mut Vec<T>, newest: T) {
    if kept.len() == MOST_KEPT {
        kept.remove(0);
    }
    kept.push(newest);
}
